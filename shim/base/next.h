#pragma once

#include <atomic>
#include <link.h>

namespace cudashim::shim {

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
