#include "base/process.h"

#include "base/files.h"
#include "shim/shared/logging.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr size_t output_limit = size_t{256} << 20;
constexpr std::chrono::milliseconds longest_gap{250};

struct Pipe {
  Pipe() {
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) == 0) {
      reader = Fd(ends[0]);
      writer = Fd(ends[1]);
      fcntl(ends[0], F_SETFL, O_NONBLOCK);
    }
  }

  void drain_into(std::string& text) {
    char block[16384];
    for (int round = 0; reader && round < 256; ++round) {
      ssize_t got = read(reader.get(), block, sizeof block);
      if (got == 0)
        reader = Fd();
      if (got <= 0)
        return;
      if (text.size() < output_limit)
        text.append(block, got);
    }
  }

  Fd reader, writer;
};

[[noreturn]] void become(const Command& command, pid_t parent, int out, int err, int report) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The parent may have died before that. One outside our PID namespace shows as 0.
  if (pid_t now = getppid(); now != parent && now != 0)
    _exit(127);
  signal(SIGPIPE, SIG_DFL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(command.is_shown ? STDERR_FILENO : out, STDOUT_FILENO);
  dup2(command.is_shown ? STDERR_FILENO : err, STDERR_FILENO);
  Strings entries = environment_entries(command.environment);
  if (command.folder.empty() || chdir(command.folder.c_str()) == 0)
    execve(command.arguments[0].c_str(), c_array(command.arguments).data(),
           c_array(entries).data());
  write_all(report, cat(errno));
  _exit(127);
}

} // namespace

Environment parse_environment(const Strings& entries) {
  Environment environment;
  for (const std::string& entry : entries)
    if (size_t equals = entry.find('='); equals != std::string::npos)
      environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  return environment;
}

Environment current_environment() {
  Strings entries;
  for (char** entry = environ; entry && *entry; ++entry)
    entries.emplace_back(*entry);
  return parse_environment(entries);
}

Strings environment_entries(const Environment& environment) {
  Strings entries;
  for (const auto& [name, value] : environment)
    entries.push_back(cat(name, '=', value));
  return entries;
}

std::string value_of(const Environment& environment, std::string_view name) {
  auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

Strings split_preloads(std::string list) {
  ranges::replace(list, ' ', ':');
  Strings preloads = split(list, ':');
  std::erase(preloads, "");
  return preloads;
}

Strings other_preloads(const Environment& environment) {
  Strings preloads = split_preloads(value_of(environment, "LD_PRELOAD"));
  std::erase_if(preloads,
                [](const std::string& path) { return base_name(path) == "libcudashim.so"; });
  return preloads;
}

Strings temporary_folders(const Environment& environment) {
  Strings folders{value_of(environment, "TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  return folders;
}

ProcessStatus status_of(long pid) {
  std::string text = text_in(cat("/proc/", pid, "/stat"), 4096);
  // The program's name, in brackets, may hold anything. The fields follow it.
  Strings fields = split(text.substr(text.rfind(')') + 1), ' ');
  return fields.size() > 20 ? ProcessStatus{parse_number(fields[2]).value_or(0), fields[20]}
                            : ProcessStatus{};
}

Environment environment_of(long pid) {
  return parse_environment(split(text_in(cat("/proc/", pid, "/environ"), 4 << 20), '\0'));
}

std::string host_name() {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  return host;
}

std::string rank_in(const Environment& environment) {
  for (const char* name : rank_variables)
    if (std::string rank = value_of(environment, name); !rank.empty())
      return rank;
  return "";
}

std::vector<char*> c_array(const Strings& strings) {
  std::vector<char*> array;
  for (const std::string& text : strings)
    array.push_back(const_cast<char*>(text.c_str()));
  array.push_back(nullptr);
  return array;
}

std::chrono::milliseconds Stopwatch::read() {
  using Clock = std::chrono::steady_clock;
  Clock::time_point now = Clock::now();
  total_ += std::min<Clock::duration>(now - std::exchange(last_, now), longest_gap);
  return std::chrono::duration_cast<std::chrono::milliseconds>(total_);
}

bool is_crash(int signal) {
  return ranges::count(crash_signals, signal) > 0;
}

Outcome run_to_end(const Command& command) {
  Outcome outcome;
  Pipe out, err, report;
  pid_t parent = getpid();
  pid_t child = out.reader && err.reader && report.reader ? fork() : -1;
  if (child < 0) {
    outcome.start_error = errno;
    return outcome;
  }
  if (child == 0)
    become(command, parent, out.writer.get(), err.writer.get(), report.writer.get());
  for (Pipe* pipe : {&out, &err, &report})
    pipe->writer = Fd();

  // The end of the process decides, not the end of its pipes: a descendant may keep those open.
  Stopwatch watch;
  auto deadline = command.time_limit;
  for (bool ended = false; !ended;) {
    pollfd pipes[] = {{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}};
    poll(pipes, 2, out.reader || err.reader ? 100 : command.is_shown ? 20 : 1);
    int status = 0;
    ended = waitpid(child, &status, WNOHANG) != 0;
    if (ended) {
      outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
      outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    } else if (watch.read() > deadline || (!outcome.timed_out && command.stop && command.stop())) {
      kill(child, SIGKILL);
      // A process stuck inside a driver may outlive SIGKILL, so the wait for it is bounded too.
      ended = std::exchange(outcome.timed_out, true);
      deadline = watch.read() + std::chrono::seconds(2);
    }
    out.drain_into(outcome.out);
    err.drain_into(outcome.err);
    if (!ended && command.while_waiting)
      command.while_waiting();
    if (!ended && command.watch_output)
      command.watch_output(outcome.out);
  }
  // Such a descendant gets a moment for its last words.
  for (deadline = watch.read() + std::chrono::seconds(3);
       (out.reader || err.reader) && !outcome.timed_out && watch.read() < deadline;) {
    pollfd pipes[] = {{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}};
    poll(pipes, 2, 100);
    out.drain_into(outcome.out);
    err.drain_into(outcome.err);
  }
  std::string start_error;
  report.drain_into(start_error);
  outcome.start_error = parse_number(start_error).value_or(0);
  return outcome;
}

} // namespace cudashim
