// `cudashim run` becomes the command by exec, so the pid, the signals and the exit status are the
// command's own, and nothing that happens to the collector can touch the job. The collector must
// not show up in the job's wait(): it is an orphan that watches the job through a pidfd. Where that
// cannot work (an old kernel, or a job that adopts orphans) it is a child without an exit signal
// instead.
#include "commands/commands.h"

#include "base/files.h"
#include "helper/gpu_code.h"
#include "helper/trails.h"
#include "shim/shared/protocol.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr long pidfd_open_call = 434;

// Keeps the standard descriptors free, since the job may have been started without them.
Fd above_stderr(int fd) {
  Fd low(fd);
  return Fd(fcntl(low.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

Fd listen_in(const std::string& folder) {
  sockaddr_un address{AF_UNIX, {}};
  cat(folder, protocol::collector_socket).copy(address.sun_path, sizeof address.sun_path - 1);
  Fd listener = above_stderr(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0));
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    return Fd();
  return listener;
}

// Whoever reads the job's pipes waits until every copy of them is closed.
void close_all_but(int first, int second) {
  Strings open = list_folder("/proc/self/fd");
  for (int fd = 0; open.empty() && fd < 4096; ++fd)
    close(fd == STDERR_FILENO || fd == first || fd == second ? -1 : fd);
  for (const std::string& name : open)
    if (int fd = static_cast<int>(parse_number(name).value_or(-1));
        fd != STDERR_FILENO && fd != first && fd != second)
      close(fd);
}

// The collector's child that checks the job's GPU code, so that a slow driver holds up no record.
// It starts when it is first needed, holds none of the job's descriptors, and dies with the
// collector.
class GpuChecker {
public:
  explicit GpuChecker(Environment environment) : environment_(std::move(environment)) {}

  void wake() {
    if (child_ == 0)
      start();
    send(wakes_.get(), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  }

  // The job has gone, but whoever reads its stderr still waits for the collector.
  void finish() {
    constexpr int patience_ms = 1000;
    pollfd ended{wakes_.get(), POLLIN, 0};
    if (child_ > 0 && shutdown(wakes_.get(), SHUT_WR) == 0 && poll(&ended, 1, patience_ms) > 0)
      waitpid(child_, nullptr, 0);
  }

private:
  void start() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
      return;
    wakes_ = above_stderr(ends[0]);
    Fd its_end = above_stderr(ends[1]);
    pid_t collector = getpid();
    if (child_ = fork(); child_ != 0)
      return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "cudashim-gpu");
    signal(SIGCHLD, SIG_DFL);
    close_all_but(its_end.get(), -1);
    close(STDERR_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; ++fd)
      open("/dev/null", O_RDWR);
    if (getppid() == collector)
      serve_gpu_checks(environment_, its_end.get());
    _exit(0);
  }

  Environment environment_;
  Fd wakes_;
  pid_t child_ = 0;
};

void relay_waiting(int listener, GpuChecker& checker) {
  std::string record(protocol::answer_limit, '\0');
  while (Fd client = above_stderr(accept(listener, nullptr, nullptr))) {
    pollfd ready{client.get(), POLLIN, 0};
    ssize_t size =
        poll(&ready, 1, 1000) > 0 ? recv(client.get(), record.data(), record.size(), 0) : 0;
    std::string_view message(record.data(), std::max<ssize_t>(size, 0));
    if (message == gpu_check_wanted)
      checker.wake();
    else
      write_all(STDERR_FILENO, message);
  }
}

[[noreturn]] void collect(const std::string& folder, int listener, pid_t job, Fd job_end,
                          Environment environment, const AtEnd& at_end) {
  setsid();
  prctl(PR_SET_NAME, "cudashim-log");
  close_all_but(listener, job_end.get());
  sigset_t blocked;
  sigemptyset(&blocked);
  for (int number : {SIGTERM, SIGINT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGHUP})
    sigaddset(&blocked, number);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  environment[protocol::session_variable] = folder;
  GpuChecker checker(std::move(environment));
  bool is_child = !job_end;
  if (is_child) {
    job_end = above_stderr(signalfd(-1, &blocked, 0));
    prctl(PR_SET_PDEATHSIG, SIGHUP);
  }
  constexpr std::chrono::milliseconds sweep_period{10000};
  Stopwatch since_sweep;
  for (bool ended = is_child && getppid() != job; !ended && job_end;) {
    pollfd events[] = {{listener, POLLIN, 0}, {job_end.get(), POLLIN, 0}};
    poll(events, 2, static_cast<int>(sweep_period.count()));
    if (since_sweep.read() >= sweep_period) {
      remove_surplus_trails(folder, job);
      since_sweep = {};
    }
    signalfd_siginfo signal;
    if (events[1].revents)
      ended = !is_child || read(job_end.get(), &signal, sizeof signal) < 0 || getppid() != job;
    relay_waiting(listener, checker);
  }
  // Descendants that outlive the job log by themselves from here on.
  unlink(cat(folder, protocol::collector_socket).c_str());
  relay_waiting(listener, checker);
  close(listener);
  checker.finish();
  at_end(folder, is_child ? -1 : job_end.get());
  // They may still be adding files, which would keep the folder from going.
  std::string closed = folder + "-ended";
  remove_tree(rename(folder.c_str(), closed.c_str()) == 0 ? closed : folder);
  _exit(0);
}

} // namespace

std::string start_collector(const Environment& environment, const AtEnd& at_end) {
  std::string folder;
  Fd listener;
  // A socket's path has about 100 characters at most.
  for (const std::string& base : temporary_folders(environment)) {
    folder = base + "/cudashim-run-XXXXXX";
    if (base.size() > 70 || !mkdtemp(folder.data()))
      continue;
    listener = listen_in(folder);
    if (listener)
      break;
    remove_tree(folder);
  }
  if (!listener)
    return "";

  pid_t job = getpid();
  int adopts_orphans = job == 1;
  if (!adopts_orphans)
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);
  Fd job_end =
      adopts_orphans ? Fd() : above_stderr(static_cast<int>(syscall(pidfd_open_call, job, 0)));
  long child = job_end ? fork() : syscall(SYS_clone, 0, nullptr, nullptr, nullptr, 0);
  if (child == 0) {
    if (pid_t orphan = job_end ? fork() : 0; orphan != 0)
      _exit(orphan < 0);
    collect(folder, listener.get(), job, std::move(job_end), environment, at_end);
  }
  int status = 0;
  if (child > 0 && job_end)
    waitpid(static_cast<pid_t>(child), &status, 0);
  if (child > 0 && status == 0)
    return folder;
  remove_tree(folder);
  errno = EAGAIN;
  return "";
}

} // namespace cudashim
