// What the readers know about x86-64. The rest is in loader/processor.cc.
#pragma once

#include <elf.h>

namespace cudashim::elf {

inline constexpr Elf64_Half machine = EM_X86_64;
inline constexpr char default_interpreter[] = "/lib64/ld-linux-x86-64.so.2";
// How ldconfig marks this machine's libraries in the loader's cache.
inline constexpr uint32_t cache_flags = 0x303;
// For a file without PT_GNU_STACK.
inline constexpr bool stack_is_executable_by_default = true;

} // namespace cudashim::elf
