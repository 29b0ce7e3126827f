// A library with no cubin for the GPU has the driver compile its PTX, which can take minutes. From
// outside, that looks like a hang: a wait for a kernel that never ends also keeps the CPU busy, and
// the driver may load its compiler without using it. So this works like a profiler. A timer that
// counts CPU time notes the address of the running code, and a thread looks up whose code that is.
#include "smoke/runner/signals.h"

#include "base/files.h"
#include "smoke/runner/library.h"

#include <atomic>
#include <csignal>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

namespace cudashim::smoke {
namespace {

constexpr timeval sample_interval{0, 20'000};
constexpr int samples_per_line = 10;

std::atomic<uintptr_t> sampled_address;
sem_t sample_taken;
std::mutex printing;

void take_sample(int, siginfo_t*, void* context) {
  const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  sampled_address = registers.gregs[REG_RIP];
#else
  sampled_address = registers.pc;
#endif
  sem_post(&sample_taken);
}

bool is_drivers_compiler(const std::string& path) {
  std::string name = base_name(path);
  return name.starts_with("libnvidia-ptxjitcompiler.so") ||
         name.starts_with("libnvidia-gpucomp.so") || name.starts_with("libnvidia-nvvm");
}

void* read_samples(void*) {
  for (long hits = 0;;) {
    if (sem_wait(&sample_taken) == 0 && is_drivers_compiler(library_at(sampled_address)) &&
        ++hits % samples_per_line == 0) {
      std::scoped_lock lock(printing);
      write_all(STDOUT_FILENO, compiling_line);
    }
  }
}

} // namespace

void start_ptx_watch() {
  // The thread starts with the timer's signal blocked, so that it never samples itself.
  sigset_t timer_signal;
  sigemptyset(&timer_signal);
  sigaddset(&timer_signal, SIGVTALRM);
  pthread_sigmask(SIG_BLOCK, &timer_signal, nullptr);
  pthread_t thread;
  if (sem_init(&sample_taken, 0, 0) != 0 ||
      pthread_create(&thread, nullptr, read_samples, nullptr) != 0)
    return;
  struct sigaction action {};
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGVTALRM, &action, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &timer_signal, nullptr);
  // This timer does not run during a system call, so it hardly ever interrupts one.
  itimerval timer{sample_interval, sample_interval};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void stop_ptx_watch() {
  printing.lock();
}

} // namespace cudashim::smoke
