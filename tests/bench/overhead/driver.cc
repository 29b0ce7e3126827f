// Times the same work under each tool, in rounds of shuffled order. A figure is the median of the
// ratios within a round, so that a change in the machine's load hits both of its sides.
//
//   overhead_driver SHIM EMPTY_LIBRARY OPENER [start|dlopen|loads|launch|torch|memory]
#include "base/files.h"
#include "base/process.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fcntl.h>
#include <numeric>
#include <random>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using namespace cudashim;
using Clock = std::chrono::steady_clock;

struct Tool {
  std::string name;
  Environment variables;
  Strings prefix;
};
enum { none, empty, shim };

[[noreturn]] void fail(const std::string& message) {
  fprintf(stderr, "overhead: %s\n", message.c_str());
  exit(1);
}

double nanoseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// A command under a tool, ready to be started many times.
class Job {
public:
  Job(const Tool& tool, const Strings& command) : words_(tool.prefix) {
    words_.insert(words_.end(), command.begin(), command.end());
    Environment environment = current_environment();
    std::erase_if(environment, [](const auto& entry) {
      return entry.first.starts_with("CUDASHIM_") || entry.first == "LD_PRELOAD";
    });
    environment.insert(tool.variables.begin(), tool.variables.end());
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

Median median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  size_t last = values.size() - 1;
  auto low = static_cast<size_t>(std::max(0.0, last / 2.0 - 0.98 * std::sqrt(values.size())));
  return {(values[last / 2] + values[values.size() / 2]) / 2,
          (values[last - low] - values[low]) / 2};
}

// The times of each of `jobs`, round by round.
std::vector<std::vector<double>> race(const std::vector<Job*>& jobs, bool stays, double seconds) {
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

Median ratio(std::vector<double> times, const std::vector<double>& against) {
  for (size_t round = 0; round < times.size(); ++round)
    times[round] /= against[round];
  return median(times);
}

// The shim and the empty library get most of the time, since their difference is the smallest.
void measure(const char* work, double target, const std::vector<Tool>& tools,
             const Strings& command, bool stays, double seconds) {
  std::vector<Job> jobs;
  jobs.reserve(tools.size());
  std::vector<Job*> all;
  all.reserve(tools.size());
  for (const Tool& tool : tools)
    all.push_back(&jobs.emplace_back(tool, command));
  race({all[shim]}, stays, 0); // Fills the file cache.
  auto wide = race(all, stays, seconds * 0.2);
  auto close = race({all[empty], all[shim]}, stays, seconds * 0.8);
  Median cost = ratio(close[1], close[0]);
  printf("%s: %.1f us\n  shim against the empty library  %.3fx +-%.3f (target %.2fx, %zu rounds)\n",
         work, median(close[0]).value / 1000, cost.value, cost.doubt, target, close[0].size());
  printf("  against no tool (%zu rounds)  ", wide[none].size());
  for (size_t index = empty; index < tools.size(); ++index)
    printf("  %s %.2fx", tools[index].name.c_str(), ratio(wide[index], wide[none]).value);
  printf("\n");
  fflush(stdout);
}

// CPU time would leave out the work of a tracer, so `cudashim run` takes the other tools' place.
void measure_many_loads(std::vector<Tool> tools, const std::string& opener) {
  std::string prefix = dir_name(dir_name(tools[shim].variables["LD_PRELOAD"]));
  std::string library = text_in(tools[empty].variables["LD_PRELOAD"], 1 << 20);
  tools.resize(shim + 1);
  tools.push_back({"cudashim run", {}, {prefix + "/bin/cudashim", "run", "--"}});
  std::string folder = dir_name(opener) + "/overhead_copies";
  make_folders(folder, 0755);
  // The loader would take links for one file.
  for (int number = 0; number < 10000; ++number) {
    std::string path = cat(folder, '/', number, ".so");
    Fd copy(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (!copy || !write_all(copy.get(), library))
      fail(cat(path, ": ", error_text(errno)));
  }
  measure("3,000 loads, in CPU time", 1.05, tools, {opener, folder, "3000"}, true, 20);
  measure("10,000 loads, in CPU time", 1.05, tools, {opener, folder, "10000"}, true, 60);
  remove_tree(folder);
}

constexpr char launches[] = R"(
import os, subprocess, time
while os.read(0, 1):
    start = time.perf_counter_ns()
    subprocess.run(["true"], check=True)
    os.write(1, b"%d\n" % (time.perf_counter_ns() - start))
)";

// Memory that no file backs, after loads and a launch.
constexpr char memory[] = R"(
import ctypes, os, subprocess
ctypes.CDLL("libm.so.6")
subprocess.run(["true"], check=True)
rows = [line.split() for line in open("/proc/self/smaps_rollup")]
os.read(0, 1)
os.write(1, b"%d\n" % sum(int(row[1]) for row in rows if row[0] in ("Anonymous:", "Pss_Shmem:")))
)";

} // namespace

int main(int argc, char** argv) {
  if (argc < 4)
    fail("usage: overhead_driver SHIM EMPTY_LIBRARY OPENER [WORK]");
  auto wanted = [&](std::string_view work) { return argc == 4 || work == argv[4]; };
  std::vector<Tool> tools{{"no tool"},
                          {"empty library", {{"LD_PRELOAD", argv[2]}}},
                          {"shim", {{"LD_PRELOAD", argv[1]}}},
                          {"LD_DEBUG=libs", {{"LD_DEBUG", "libs"}}}};
  if (is_executable("/usr/bin/strace"))
    tools.push_back(
        {"strace",
         {},
         {"/usr/bin/strace", "-f", "-Z", "--seccomp-bpf", "-e", "trace=%file,%process"}});
  std::string python = value_of(current_environment(), "PYTHON");
  python = python.empty() ? "/usr/bin/python3" : python;
  // Moves between cores would add more noise than there is to measure.
  cpu_set_t core;
  CPU_ZERO(&core);
  CPU_SET(sched_getcpu(), &core);
  sched_setaffinity(0, sizeof core, &core);

  if (wanted("start"))
    measure("Start of /bin/true", 1.03, tools, {"/bin/true"}, false, 8);
  if (wanted("dlopen"))
    measure("dlopen and dlclose through RUNPATH", 1.05, tools, {argv[3]}, true, 5);
  if (wanted("loads"))
    measure_many_loads(tools, argv[3]);
  if (wanted("launch"))
    measure("A launch from Python", 1.03, tools, {python, "-c", launches}, true, 8);
  if (wanted("memory")) {
    std::vector<double> more(15);
    for (double& kib : more)
      kib = Job(tools[shim], {python, "-c", memory}).ask() -
            Job(tools[empty], {python, "-c", memory}).ask();
    printf("Private memory of Python\n  shim against the empty library  %+.0f KiB (target +32)\n",
           median(more).value);
  }
  if (!wanted("torch"))
    return 0;
  if (run_to_end({{python, "-c", "import importlib.util as u; assert u.find_spec('torch')"},
                  current_environment()})
          .status == 0)
    measure("import torch", 1.01, tools, {python, "-c", "import torch"}, false, 75);
  else
    printf("import torch: not measured; set PYTHON to the path of a python that has torch\n");
}
