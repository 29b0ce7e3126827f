// System calls made directly. They leave errno alone, are no cancellation points, pass no other
// interposer and need no symbol lookup at start. A failure returns the negated errno value.
#pragma once

#include "shim/arch/arch.h"

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// An exported function.
#define HOOK extern "C" __attribute__((visibility("default")))
// Unlike the default model, this one never allocates.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

namespace cudashim::shim {

template <typename... Arguments>
long sys(long number, Arguments... arguments) {
  return raw_syscall(number, (long)arguments...);
}

// `sharing` is MAP_PRIVATE or MAP_SHARED. Null on failure.
inline char* map_memory(size_t size, int sharing) {
  long address = sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                     sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address < 0 ? nullptr : reinterpret_cast<char*>(address);
}

inline long now_ms() {
  timespec now{};
  sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// False if `fd` is still not ready after `limit_ms`.
inline bool wait_until_ready(long fd, short events, long limit_ms) {
  pollfd entry{static_cast<int>(fd), events, 0};
  timespec left{limit_ms / 1000, limit_ms % 1000 * 1000000};
  long ready = 0;
  do
    ready = sys(SYS_ppoll, &entry, 1, &left, 0, 0);
  while (ready == -EINTR);
  return ready != 0;
}

constexpr uint64_t signal_bit(int number) {
  return uint64_t{1} << (number - 1);
}

class BlockedSignals {
public:
  explicit BlockedSignals(uint64_t signals) {
    sys(SYS_rt_sigprocmask, SIG_BLOCK, &signals, &before_, sizeof signals);
  }
  ~BlockedSignals() { sys(SYS_rt_sigprocmask, SIG_SETMASK, &before_, 0, sizeof before_); }

private:
  uint64_t before_ = 0;
};

} // namespace cudashim::shim
