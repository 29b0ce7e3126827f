// The processor that this build is for, and the names that others give it.
#pragma once

#include <elf.h>

#if defined(__x86_64__)
#define CUDASHIM_ARCH "x86_64"
#elif defined(__aarch64__)
#define CUDASHIM_ARCH "aarch64"
#else
#error "cudashim runs on x86-64 and aarch64"
#endif

// Debian's name for its library folders.
#define CUDASHIM_TRIPLET CUDASHIM_ARCH "-linux-gnu"

namespace cudashim::arch {

#ifdef __x86_64__
inline constexpr char name[] = "x86-64";
inline constexpr Elf64_Half elf_machine = EM_X86_64;
inline constexpr char interpreter[] = "/lib64/ld-linux-x86-64.so.2";
// How ldconfig marks its libraries in the loader's cache.
inline constexpr uint32_t cache_flags = 0x303;
inline constexpr uint64_t largest_page = 4 << 10;
// The library folders of a toolkit's own targets, and others that only this processor has.
inline constexpr const char* library_folders[] = {"targets/x86_64-linux*/lib"};
#else
inline constexpr char name[] = "aarch64";
inline constexpr Elf64_Half elf_machine = EM_AARCH64;
inline constexpr char interpreter[] = "/lib/ld-linux-aarch64.so.1";
inline constexpr uint32_t cache_flags = 0xa03;
// Kernels for Grace use this size, and those for Jetson 4 KiB.
inline constexpr uint64_t largest_page = 64 << 10;
// Servers are "sbsa", and Jetson boards "aarch64".
inline constexpr const char* library_folders[] = {"targets/sbsa-linux/lib",
                                                  "targets/aarch64-linux/lib"};
#endif

} // namespace cudashim::arch
