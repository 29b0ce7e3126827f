// What the shim costs healthy programs.
//
//   overhead_driver SHIM EMPTY_LIBRARY OPENER [start|dlopen|loads|launch|memory|build|torch]
#include "timing.h"

#include <sched.h>

namespace {

using namespace cudashim;
using namespace cudashim::bench;

enum { none, empty, shim };

Tool under_run(const Tool& preloaded) {
  std::string prefix = dir_name(dir_name(preloaded.variables.at("LD_PRELOAD")));
  return {"cudashim run", {}, {prefix + "/bin/cudashim", "run", "--"}};
}

void write(const std::string& path, std::string_view content) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!file || !write_all(file.get(), content))
    fail(cat(path, ": ", error_text(errno)));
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

// Each of `tools` after the first is compared with the first.
void measure_cpu_time(const std::string& work, double target, const std::vector<Tool>& tools,
                      const Strings& command, size_t rounds) {
  std::vector<Job> jobs;
  jobs.reserve(tools.size());
  for (const Tool& tool : tools)
    jobs.emplace_back(tool, command);
  jobs.back().run(); // Fills the file cache.
  auto times = side_by_side(jobs, rounds);
  printf("%s: %.2f s of CPU time (target %.3fx, %zu rounds)\n", work.c_str(),
         median(times[0]).value / 1e9, target, rounds);
  for (size_t index = 1; index < tools.size(); ++index) {
    Median cost = ratio(times[index], times[0]);
    printf("  %s against the %s  %.4fx +-%.4f\n", tools[index].name.c_str(), tools[0].name.c_str(),
           cost.value, cost.doubt);
  }
  fflush(stdout);
}

void measure_many_loads(const std::vector<Tool>& all, const std::string& opener) {
  std::string library = text_in(all[empty].variables.at("LD_PRELOAD"), 1 << 20);
  std::string folder = dir_name(opener) + "/overhead_copies";
  make_folders(folder, 0755);
  // The loader would take links for one file.
  for (int number = 0; number < 10000; ++number)
    write(cat(folder, '/', number, ".so"), library);
  std::vector<Tool> tools{all[empty], all[shim], under_run(all[shim])};
  measure_cpu_time("3,000 loads", 1.05, tools, {opener, folder, "3000"}, 15);
  measure_cpu_time("10,000 loads", 1.05, tools, {opener, folder, "10000"}, 5);
  remove_tree(folder);
}

// For each file make starts a shell, cc, the compiler and the assembler. The files are as small as
// can be, so that the starts weigh more than in any real build.
void measure_build(const std::vector<Tool>& tools, const std::string& opener) {
  std::string folder = dir_name(opener) + "/overhead_build", makefile = "all:";
  make_folders(folder, 0755);
  for (int number = 0; number < 500; ++number) {
    write(cat(folder, '/', number, ".c"), cat("int f", number, "(int x) { return x + 1; }\n"));
    makefile += cat(' ', number, ".o");
  }
  write(folder + "/Makefile", makefile + "\n%.o: %.c\n\tcc -c $< -o /dev/null && true\n");
  measure_cpu_time("A build of 2,000 processes", 1.02, {tools[empty], under_run(tools[shim])},
                   {"make", "-s", "-C", folder}, 7);
  remove_tree(folder);
}

void measure_torch(const std::vector<Tool>& all, const std::string& python) {
  auto works = [&](const char* code, const Environment& variables) {
    return run_to_end({{python, "-c", code}, variables}).status == 0;
  };
  Environment environment = current_environment();
  if (!works("import importlib.util as u; assert u.find_spec('torch')", environment)) {
    printf("import torch: not measured; set PYTHON to the path of a python that has torch\n");
    return;
  }
  std::vector<Tool> tools{all[empty], all[shim]};
  auto measure_as_it_is = [&] {
    for (const auto& [name, value] : tools[0].variables)
      if (name != "LD_PRELOAD")
        environment[name] = value;
    bool has_driver = works("import ctypes; ctypes.CDLL('libcuda.so.1')", environment);
    measure_cpu_time(cat("import torch, ", has_driver ? "with" : "without", " a driver"), 1.005,
                     tools, {python, "-c", "import torch"}, 15);
  };
  measure_as_it_is();
  if (std::string driver = value_of(environment, "DRIVER"); !driver.empty()) {
    for (Tool& tool : tools)
      tool.variables["LD_LIBRARY_PATH"] = driver;
    measure_as_it_is();
  }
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
  if (wanted("build"))
    measure_build(tools, argv[3]);
  if (wanted("torch"))
    measure_torch(tools, python);
}
