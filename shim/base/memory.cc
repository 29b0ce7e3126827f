// The compiler and std::string_view call these. Private copies spare every process five symbol
// lookups at start, and keep sanitizers' interceptors out of the launch paths.
#include "shim/arch/arch.h"

extern "C" {

void* memcpy(void* to, const void* from, size_t size) {
  cudashim::shim::copy_bytes(to, from, size);
  return to;
}

void* memset(void* to, int byte, size_t size) {
  cudashim::shim::fill_bytes(to, byte, size);
  return to;
}

int memcmp(const void* first, const void* second, size_t size) {
  const auto* a = static_cast<const unsigned char*>(first);
  const auto* b = static_cast<const unsigned char*>(second);
  for (size_t at = 0; at < size; ++at)
    if (a[at] != b[at])
      return a[at] - b[at];
  return 0;
}

const void* memchr(const void* bytes, int wanted, size_t size) {
  const auto* text = static_cast<const char*>(bytes);
  for (size_t at = 0; at < size; ++at)
    if (text[at] == static_cast<char>(wanted))
      return text + at;
  return nullptr;
}

// Without optimisation, std::string_view refers to this for a bound that is never broken here.
[[noreturn]] void out_of_range(const char*, ...) asm("_ZSt24__throw_out_of_range_fmtPKcz");
void out_of_range(const char*, ...) {
  __builtin_trap();
}

size_t strlen(const char* text) {
  size_t size = 0;
  while (text[size])
    ++size;
  return size;
}
}
