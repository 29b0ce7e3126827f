// Part of arch/arch.h.
#pragma once

#include <cerrno>
#include <sys/syscall.h>

namespace cudashim::shim {

inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
}

// Volatile stores keep these loops from becoming calls of memcpy and memset.
using LooseWord [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;

inline void copy_bytes(void* to, const void* from, size_t size) {
  auto* out = static_cast<volatile char*>(to);
  const auto* in = static_cast<const char*>(from);
  for (; size >= 8; size -= 8, out += 8, in += 8)
    *reinterpret_cast<volatile LooseWord*>(out) = *reinterpret_cast<const LooseWord*>(in);
  while (size-- > 0)
    *out++ = *in++;
}

inline void fill_bytes(void* to, int byte, size_t size) {
  auto* out = static_cast<volatile char*>(to);
  for (; size >= 8; size -= 8, out += 8)
    *reinterpret_cast<volatile LooseWord*>(out) = 0x0101010101010101UL * (byte & 0xff);
  while (size-- > 0)
    *out++ = static_cast<char>(byte);
}

inline bool shadow_stack_is_on() {
  register uint64_t features asm("x16") = 1;
  // chkfeat x16, which clears this bit under a guarded control stack, and elsewhere does nothing.
  asm volatile("hint 40" : "+r"(features));
  return features == 0;
}

// Container images for aarch64 are often built under emulation. A kernel answers EINVAL.
inline bool vfork_is_fork() {
  return raw_syscall(SYS_set_robust_list, 0, 0) == -ENOSYS;
}

// ldp x29, x30, [sp], 16; ret. A runtime that signs return addresses has an autiasp between them.
inline constexpr Epilogue runtime_epilogues[] = {
    {"\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6", 0},
    {"\xfd\x7b\xc1\xa8\xbf\x23\x03\xd5\xc0\x03\x5f\xd6", 0}};
// A `ret` takes its address from a register, and would return to itself.
inline constexpr std::string_view lone_return;

} // namespace cudashim::shim
