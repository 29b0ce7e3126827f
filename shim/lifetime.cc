// The little that the shim does when a process starts and ends.
#include "shim/ask/courier.h"
#include "shim/ask/failure.h"
#include "shim/ask/settings.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/build_steps.h"
#include "shim/launch/shell.h"
#include "shim/load/arrivals.h"
#include "shim/log/shared_state.h"
#include "shim/log/trail.h"

#include <csignal>
#include <cstdlib>
#include <sys/wait.h>

namespace cudashim::shim {
namespace {

// The collector also asks, in case the job ends some other way. But by then the prompt is back.
void ask_for_summary(int status, bool may_lock) {
  Call call;
  Question question(call, "summary");
  question.add("status", status);
  if (may_lock)
    add_loaded_objects(question);
  log_answer(call, ask(call, question));
}

void after_exit(int status, void*) {
  status &= 255;
  end_own_trail(W_EXITCODE(status, 0));
  if (is_the_job() && logs(Level::warn))
    ask_for_summary(status, true);
}

// The folder has a link for each thread, and two more.
bool has_one_thread() {
  struct stat status {};
  return sys(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 && status.st_nlink == 3;
}

// A signal handler may call _exit on a stack of a few kilobytes.
bool is_on_signal_stack() {
  stack_t stack{};
  return sys(SYS_sigaltstack, 0, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}

// _exit promises that nothing more of the program runs. So no signal handler may run while the
// summary is made, and a process with other threads leaves the summary to the collector.
__attribute__((noinline)) void before_quick_exit(int status) {
  uint64_t all = ~uint64_t{0};
  sys(SYS_rt_sigprocmask, SIG_BLOCK, &all, 0, sizeof all);
  end_own_trail(W_EXITCODE(status, 0));
  if (is_the_job() && has_one_thread() && !children_get_other_pids())
    ask_for_summary(status, false);
}

// A forked child may be in a sandbox that allows hardly any system call. It has no trail.
[[noreturn]] void exit_now(int status, void (*real)(int)) {
  if (seems_to_have_trail() && sys(SYS_getpid) == process.pid && !is_on_signal_stack())
    before_quick_exit(status & 255);
  if (real)
    real(status);
  for (;;)
    sys(SYS_exit_group, status);
}

__attribute__((constructor)) void at_start(int argc, char** argv) {
  if (!active())
    return;
  check_settings();
  // This is registered before the loader registers the destructors, and so runs after them.
  if (auto* register_handler = process.session ? NEXT(on_exit) : nullptr) {
    register_handler(after_exit, nullptr);
    Call call;
    trail_start(call);
  }
  // Its handler is registered later, so a failed step is known before the summary is made.
  watch_build_step(argv, is_the_job());
  if (argc >= 3)
    check_own_shell_command(argv);
}

__attribute__((destructor)) void at_exit() {
  if (!existing_shared_state() && !process.session)
    return;
  write_pending_records();
  report_late_arrivals();
  Call call;
  log_unlogged_counts(call, true);
}

} // namespace
} // namespace cudashim::shim

HOOK void _exit(int status) {
  cudashim::shim::exit_now(status, NEXT_AS(void(int), "_exit", nullptr));
}

HOOK void _Exit(int status) noexcept {
  cudashim::shim::exit_now(status, NEXT_AS(void(int), "_Exit", nullptr));
}

// AddressSanitizer's shared runtime ends any program in which it is not the first library. Its
// reason is interposers that take calls away from it, and every hook here passes them on.
HOOK const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
