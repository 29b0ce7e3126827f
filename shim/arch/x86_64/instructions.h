// Part of arch/arch.h.
#pragma once

namespace cudashim::shim {

inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

inline void copy_bytes(void* to, const void* from, size_t size) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

inline void fill_bytes(void* to, int byte, size_t size) {
  asm volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}

inline bool shadow_stack_is_on() {
  uint64_t pointer = 0;
  // rdsspq %rax, which does nothing where shadow stacks are off or unknown.
  asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
  return pointer != 0;
}

// Emulation is too rare here to be worth a system call at every spawn.
inline bool vfork_is_fork() {
  return false;
}

inline constexpr Epilogue runtime_epilogues[] = {{"\x48\x83\xc4\x08\xc3", 4}}; // add $8, %rsp; ret
// An instruction that returns through the stack by itself, or "".
inline constexpr std::string_view lone_return = "\xc3";

} // namespace cudashim::shim
