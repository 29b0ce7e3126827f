// Times the same work under several tools. A figure is the median of the ratios within a round, so
// that a change in the machine's load hits both of its sides.
#pragma once

#include "base/files.h"
#include "base/process.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fcntl.h>
#include <numeric>
#include <random>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cudashim::bench {

using Clock = std::chrono::steady_clock;

struct Tool {
  std::string name;
  Environment variables;
  Strings prefix;
};

[[noreturn]] inline void fail(const std::string& message) {
  fprintf(stderr, "overhead: %s\n", message.c_str());
  exit(1);
}

inline double nanoseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// A command under a tool, ready to be started many times.
class Job {
public:
  Job(const Tool& tool, const Strings& command) : words_(tool.prefix) {
    words_.insert(words_.end(), command.begin(), command.end());
    Environment environment = current_environment();
    std::erase_if(environment, [](const auto& entry) {
      // Without its bytecode an import takes several times as long, which would hide the cost.
      return entry.first.starts_with("CUDASHIM_") ||
             has({"LD_PRELOAD", "PYTHONDONTWRITEBYTECODE"}, entry.first);
    });
    for (const auto& [name, value] : tool.variables)
      environment[name] = value;
    entries_ = environment_entries(environment);
  }

  // Returns the nanoseconds from start to end.
  double run() const {
    std::vector<char*> argv = c_array(words_), envp = c_array(entries_);
    Clock::time_point start = Clock::now();
    int status = -1;
    waitpid(spawn(argv, envp, -1, -1), &status, 0);
    double time = nanoseconds_since(start);
    if (status != 0)
      fail(join(words_, " ") + " failed");
    return time;
  }

  // Starts a process that runs the command, and waits for all that this leaves behind. So that
  // process's CPU time has the helper's and the collector's in it.
  pid_t start_counted() const {
    pid_t counter = fork();
    if (counter != 0)
      return counter;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run();
    while (waitpid(-1, nullptr, __WALL) > 0)
      continue;
    _exit(0);
  }

  // Keeps the command running, and returns the number that it prints for a byte of input.
  // It is started afresh now and then, since a process's address layout colours all of its times.
  double ask() {
    if (asked_++ % 25 == 0) {
      stop();
      int in[2], out[2];
      if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
        fail(error_text(errno));
      Fd its_input(in[0]), its_output(out[1]);
      requests_ = Fd(in[1]);
      replies_ = Fd(out[0]);
      running_ = spawn(c_array(words_), c_array(entries_), in[0], out[1]);
    }
    char reply[64] = "";
    if (!write_all(requests_.get(), "x") || read(replies_.get(), reply, sizeof reply - 1) <= 0)
      fail(join(words_, " ") + " gave no answer");
    return strtod(reply, nullptr);
  }

  void stop() {
    requests_ = Fd();
    if (running_)
      waitpid(std::exchange(running_, 0), nullptr, 0);
  }

private:
  static pid_t spawn(const std::vector<char*>& argv, const std::vector<char*>& envp, int input,
                     int output) {
    static Fd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, nowhere.get(), STDERR_FILENO);
    if (input >= 0) {
      posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    }
    pid_t pid = 0;
    if (int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), envp.data()))
      fail(cat(argv[0], ": ", error_text(error)));
    posix_spawn_file_actions_destroy(&actions);
    return pid;
  }

  Strings words_, entries_;
  Fd requests_, replies_;
  pid_t running_ = 0;
  long asked_ = 0;
};

struct Median {
  double value, doubt; // Half the width of its 95% confidence interval.
};

inline Median median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  size_t last = values.size() - 1;
  auto low = static_cast<size_t>(std::max(0.0, last / 2.0 - 0.98 * std::sqrt(values.size())));
  return {(values[last / 2] + values[values.size() / 2]) / 2,
          (values[last - low] - values[low]) / 2};
}

// The times of each of `jobs`, round by round.
inline std::vector<std::vector<double>> race(const std::vector<Job*>& jobs, bool stays,
                                             double seconds) {
  static std::mt19937 random(std::random_device{}());
  std::vector<std::vector<double>> times(jobs.size());
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto start = Clock::now(); times[0].empty() || nanoseconds_since(start) < seconds * 1e9;) {
    std::shuffle(order.begin(), order.end(), random);
    for (size_t index : order)
      times[index].push_back(stays ? jobs[index]->ask() : jobs[index]->run());
  }
  return times;
}

inline Median ratio(std::vector<double> times, const std::vector<double>& against) {
  for (size_t round = 0; round < times.size(); ++round)
    times[round] /= against[round];
  return median(times);
}

// The CPU times of `jobs`, round by round. They run at the same time and take turns on one core, so
// that a slow second hits them all alike. That shows a difference which the clock cannot.
inline std::vector<std::vector<double>> side_by_side(const std::vector<Job>& jobs, size_t rounds) {
  std::vector<std::vector<double>> times(jobs.size());
  for (size_t round = 0; round < rounds; ++round) {
    std::vector<pid_t> counters(jobs.size());
    for (size_t turn = round; turn < round + jobs.size(); ++turn)
      counters[turn % jobs.size()] = jobs[turn % jobs.size()].start_counted();
    for (size_t index = 0; index < jobs.size(); ++index) {
      int status = -1;
      rusage used{};
      if (wait4(counters[index], &status, 0, &used) < 0 || status != 0)
        fail("a round failed");
      times[index].push_back(1e9 * (used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                             1e3 * (used.ru_utime.tv_usec + used.ru_stime.tv_usec));
    }
  }
  return times;
}

} // namespace cudashim::bench
