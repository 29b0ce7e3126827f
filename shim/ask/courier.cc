// The program must not notice the helper: no SIGCHLD, no child for wait(-1), no new descriptor.
//
// A child cloned with no exit signal is that quiet, but only until it calls exec. So such a child,
// the courier, starts the helper as its own child, talks to it and reaps it. The courier shares the
// caller's memory, which makes it cheap in a large process, and the calling thread sleeps
// meanwhile. It runs with the caller's thread pointer, so it may make raw system calls only.
#include "shim/ask/courier.h"

#include "shim/base/sys.h"
#include "shim/shared/protocol.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

// In clone.S. Runs `function(argument)` in a new process on `stack_top`, and returns its pid.
extern "C" long cudashim_clone(long flags, char* stack_top, void (*function)(void*),
                               void* argument);

namespace cudashim::shim {
namespace {

constexpr size_t stack_size = 32 << 10;
constexpr rlim_t descriptors_needed = 32;
constexpr long close_range_call = 436;
constexpr long wait_slice_ms = 250;

// Mapped shared, because valgrind and qemu-user turn the clone into a fork.
struct Errand {
  Call* call;
  const char* helper;
  View question;
  long silence_ms;
  char* helper_stack;
  int ends[2];
  Reply reply;
  size_t size;
  char answer[protocol::answer_limit];
};

// The courier's copies would hold the program's pipes open, and may leave no free descriptor.
// Stderr stays, for the helper's notices.
void close_all_but_stderr() {
  sys(SYS_close, STDIN_FILENO);
  sys(SYS_close, STDOUT_FILENO);
  if (sys(close_range_call, STDERR_FILENO + 1, ~0U, 0) == 0)
    return;
  rlimit limit{};
  sys(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  for (rlim_t fd = STDERR_FILENO + 1; fd < limit.rlim_cur && fd < 4096; ++fd)
    sys(SYS_close, fd);
}

// A helper that can open no file would take every library for missing.
bool make_room_for_files() {
  rlimit limit{};
  sys(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur >= descriptors_needed)
    return true;
  limit.rlim_cur = descriptors_needed;
  return limit.rlim_max >= descriptors_needed && sys(SYS_setrlimit, RLIMIT_NOFILE, &limit) == 0;
}

void become_helper(void* argument) {
  Errand& errand = *static_cast<Errand*>(argument);
  sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  // The socket pair is 0 and 1. This replaces the courier's end.
  sys(SYS_dup3, errand.ends[1], errand.ends[0], 0);
  sys(SYS_close, STDERR_FILENO);
  const char* arguments[] = {protocol::helper_name, protocol::option, nullptr};
  errand.reply.start_error = -sys(SYS_execve, errand.helper, arguments, environ);
}

// Slices are counted and no clock is read, so a suspended job loses at most one of them.
bool wait_for_helper(const Errand& errand, short events) {
  for (long left_ms = errand.silence_ms; left_ms > 0; left_ms -= wait_slice_ms)
    if (wait_until_ready(errand.ends[0], events, wait_slice_ms))
      return true;
  return false;
}

// The answer begins at the first field that is neither empty nor a notice.
void take_byte(Errand& errand, char byte) {
  if (View field(errand.answer, errand.size); byte == '\0' && field.starts_with(protocol::notice)) {
    field.remove_prefix(sizeof protocol::notice - 1);
    deliver(*errand.call, field);
    errand.size = 0;
  } else if (byte != '\0' || errand.size > 0) {
    errand.answer[errand.size++] = byte;
  }
}

// False if the helper fell silent.
bool converse(Errand& errand) {
  int socket = errand.ends[0];
  for (View rest = errand.question; !rest.empty();) {
    if (!wait_for_helper(errand, POLLOUT))
      return false;
    long sent =
        sys(SYS_sendto, socket, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT, 0, 0);
    if (sent < 0 && sent != -EAGAIN)
      break;
    rest.remove_prefix(sent > 0 ? sent : 0);
  }
  sys(SYS_shutdown, socket, SHUT_WR);
  while (wait_for_helper(errand, POLLIN)) {
    char* start = errand.answer + errand.size;
    long got = sys(SYS_read, socket, start, sizeof errand.answer - errand.size);
    if (got <= 0)
      return true;
    for (long at = 0; at < got; ++at)
      take_byte(errand, start[at]);
  }
  return false;
}

void run_courier(void* argument) {
  Errand& errand = *static_cast<Errand*>(argument);
  sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  close_all_but_stderr();
  long helper =
      make_room_for_files() ? sys(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, errand.ends) : -EMFILE;
  if (helper == 0)
    helper = cudashim_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, errand.helper_stack, become_helper,
                            argument);
  if (helper < 0) {
    errand.reply.start_error = -helper;
    return;
  }
  sys(SYS_close, errand.ends[1]);
  errand.reply.timed_out = !converse(errand);
  // It has finished, died or hung. One that is stuck in the kernel may outlive even this.
  sys(SYS_kill, helper, SIGKILL);
  int status = 0;
  timespec nap{0, 100000};
  for (int naps = 0; naps < 10000 && sys(SYS_wait4, helper, &status, WNOHANG, 0) == 0; ++naps)
    sys(SYS_nanosleep, &nap, 0);
  errand.reply.signal =
      WIFSIGNALED(status) && errand.size < sizeof errand.answer ? WTERMSIG(status) : 0;
}

// No handler of the program's may run in the courier. A signal that would end the job stays
// unblocked, so that it still does at once. Ctrl-Z has to wait: the calling thread cannot stop
// before the courier has ended, so a stopped courier would leave the terminal stuck.
uint64_t signals_to_block() {
  constexpr uint64_t harmless = signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) |
                                signal_bit(SIGWINCH) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) |
                                signal_bit(SIGTTOU);
  // A write of the helper's can raise these, and glibc keeps 32 and 33 for itself.
  constexpr uint64_t internal =
      signal_bit(SIGPIPE) | signal_bit(SIGXFSZ) | signal_bit(32) | signal_bit(33);
  uint64_t signals = ~uint64_t{0};
  for (int number = 1; number <= 64; ++number) {
    struct {
      void (*handler)(int);
      uint64_t rest[3];
    } action{};
    if (sys(SYS_rt_sigaction, number, 0, &action, sizeof signals) == 0 && action.handler == SIG_DFL)
      signals &= ~signal_bit(number);
  }
  return signals | harmless | internal;
}

// qemu-user knows no child without an exit signal. The signal is taken back, unless another child
// has something to tell.
long run_courier_aloud(char* stack, Errand* errand) {
  uint64_t pending = 0, child_signal = signal_bit(SIGCHLD);
  sys(SYS_rt_sigpending, &pending, sizeof pending);
  long courier = cudashim_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, stack, run_courier, errand);
  if (courier < 0)
    return courier;
  sys(SYS_wait4, courier, 0, 0, 0);
  if (pending & child_signal)
    return courier;
  timespec at_once{};
  siginfo_t taken{}, other{};
  sys(SYS_rt_sigtimedwait, &child_signal, &taken, &at_once, sizeof child_signal);
  sys(SYS_waitid, P_ALL, 0, &other, WEXITED | WNOHANG | WNOWAIT, 0);
  if (other.si_pid != 0 || (taken.si_pid != 0 && taken.si_pid != courier))
    sys(SYS_kill, sys(SYS_getpid), SIGCHLD);
  return courier;
}

} // namespace

// After unshare(CLONE_NEWPID) the next child is the namespace's init, and once that has ended every
// fork fails. Until there is an init, older kernels show the link but cannot follow it.
bool children_get_other_pids() {
  constexpr const char* link = "/proc/thread-self/ns/pid_for_children";
  struct stat own, theirs;
  return sys(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &own, 0) == 0 &&
         sys(SYS_newfstatat, AT_FDCWD, link, &theirs, AT_SYMLINK_NOFOLLOW) == 0 &&
         (sys(SYS_newfstatat, AT_FDCWD, link, &theirs, 0) != 0 || theirs.st_ino != own.st_ino);
}

Reply exchange(Call& call, const char* helper, View question, long silence_ms) {
  Scratch& scratch = call.scratch;
  if (children_get_other_pids())
    return {.other_namespace = true};
  char* stacks = scratch.bytes(2 * stack_size);
  auto* errand = stacks && !question.empty()
                     ? reinterpret_cast<Errand*>(map_memory(sizeof(Errand), MAP_SHARED))
                     : nullptr;
  if (!errand)
    return {.start_error = ENOMEM};
  call.owner = owner_of(call);
  errand->call = &call;
  errand->helper = helper;
  errand->question = question;
  errand->silence_ms = silence_ms;
  errand->helper_stack = stacks + stack_size;
  {
    BlockedSignals blocked(signals_to_block());
    char* stack = stacks + 2 * stack_size;
    long courier = cudashim_clone(CLONE_VM | CLONE_VFORK, stack, run_courier, errand);
    bool is_emulated = courier == -EINVAL;
    if (is_emulated)
      courier = run_courier_aloud(stack, errand);
    if (courier < 0)
      errand->reply.start_error = -courier;
    else if (!is_emulated)
      sys(SYS_wait4, courier, 0, __WALL, 0);
  }
  call.owner = 0;
  Reply reply = errand->reply;
  reply.text = (scratch.text(errand->size + 1) << View(errand->answer, errand->size)).str();
  sys(SYS_munmap, errand, sizeof(Errand));
  return reply;
}

} // namespace cudashim::shim
