#pragma once

#include <atomic>
#include <link.h>

// Weak, so that the shim does not need glibc's loader by name: musl would stop at that.
#pragma weak _r_debug

namespace cudashim::shim {

// False in a musl program, which has only inherited LD_PRELOAD.
inline bool runs_on_glibc() {
  return &_r_debug != nullptr;
}

// glibc relocates some dynamic entries in place, and leaves others as they are in the file.
inline ElfW(Addr) address_in(const ElfW(Dyn) & entry, ElfW(Addr) base) {
  return entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
}

// The 36 of glibc 2.36.
long glibc_minor();
const link_map* program_link_map();
const link_map* own_link_map();

// What dlsym(RTLD_NEXT) or dlvsym would find, or null. It takes no lock and leaves dlerror() alone.
void* find_next(const char* name, const char* version);

template <typename Function>
Function* cached_next(std::atomic<void*>& cache, const char* name, const char* version) {
  void* found = cache.load(std::memory_order_relaxed);
  if (!found)
    cache.store(found = find_next(name, version), std::memory_order_relaxed);
  return reinterpret_cast<Function*>(found);
}

} // namespace cudashim::shim

// The function that the program would have reached without the shim.
#define NEXT_AS(Function, name, version)                                                           \
  [] {                                                                                             \
    static std::atomic<void*> cache;                                                               \
    return cudashim::shim::cached_next<Function>(cache, name, version);                            \
  }()
#define NEXT(function) NEXT_AS(decltype(::function), #function, nullptr)
