// All of the shim that depends on the processor is in this folder. Each subfolder has the same
// assembly files, and an instructions.h that defines what is declared here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cudashim::shim {

inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0,
                        long f = 0);

// These call nothing and touch no vector register.
inline void copy_bytes(void* to, const void* from, size_t size);
inline void fill_bytes(void* to, int byte, size_t size);

// Whether the processor checks each return against its call.
inline bool shadow_stack_is_on();

// True under qemu-user, where posix_spawn therefore cannot learn that its exec failed.
inline bool vfork_is_fork();

// The last instructions of the C runtime's _init and _fini, and where in them cudashim_call_from
// can have a function return to.
struct Epilogue {
  std::string_view code;
  size_t entry;
};

} // namespace cudashim::shim

#ifdef __aarch64__
#include "aarch64/instructions.h"
#else
#include "x86_64/instructions.h"
#endif
