// How long a warm `doctor` takes in virtual environments of 300 packages and of ten times that.
// With PYTHON and ENV_DOCTOR set, also in the environment of that interpreter, beside `env-doctor
// check`.
#include "tests/support/sandbox.h"

#include <cstdio>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace cudashim;

namespace {

constexpr int few = 300, many = 3000;
constexpr double least_lead = 40, most_mib = 32;

// Every fifth package has an extension, and every twentieth is linked to the CUDA runtime.
std::string install(const test::Sandbox& box, int count) {
  std::string prefix = cat("env", count), packages = prefix + "/lib/python3.12/site-packages/";
  std::string runtime = box.library(packages + "nvidia/cuda_runtime/lib/libcudart.so.12",
                                    "int cudaFree(void) { return 0; }");
  std::string plain = box.library("plain/ext.so", "int filler;");
  std::string linked =
      box.library("linked/ext.so", "int cudaFree(); void* f = cudaFree;", {runtime});
  for (int index = 0; index < count; ++index) {
    std::string name = cat("package", index),
                file = name + (index % 5 ? "/__init__.py" : "/ext.so");
    box.write(cat(packages, name, "-1.0.dist-info/RECORD"), file + ",,\n");
    box.write(cat(packages, name, "-1.0.dist-info/METADATA"),
              cat("Metadata-Version: 2.1\nRequires-Dist: package", index / 2, ">=1\n",
                  index % 20 ? "" : "Requires-Dist: nvidia-cuda-runtime-cu12\n"));
    if (index % 5)
      box.write(packages + file, "");
    else
      box.copy(index % 20 ? plain : linked, packages + file);
  }
  box.write(prefix + "/pyvenv.cfg", "home = /nowhere/bin\n");
  return box.copy("/bin/sh", prefix + "/bin/python");
}

struct Cost {
  double wall_ms, processor_ms, mib;
};

// Only wait4 gives the peak memory of one child.
Cost measure(const Strings& command) {
  std::vector<char*> words;
  for (const std::string& word : command)
    words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  auto start = std::chrono::steady_clock::now();
  pid_t child = fork();
  if (child == 0) {
    for (int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      dup2(open("/dev/null", O_RDWR), fd);
    execv(words[0], words.data());
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
    throw std::runtime_error(join(command, " ") + " has failed");
  auto in_ms = [](timeval time) {
    return static_cast<double>(time.tv_sec * 1000000 + time.tv_usec) / 1000;
  };
  return {
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count(),
      in_ms(usage.ru_utime) + in_ms(usage.ru_stime), static_cast<double>(usage.ru_maxrss) / 1024};
}

// The median run of each command. They take turns, after one round that fills the caches.
std::vector<Cost> compare(const Strings& labels, const std::vector<Strings>& commands, int rounds) {
  std::vector<std::vector<Cost>> runs(commands.size());
  for (int round = 0; round <= rounds; ++round)
    for (size_t at = 0; at < commands.size(); ++at)
      if (Cost cost = measure(commands[at]); round > 0)
        runs[at].push_back(cost);
  std::vector<Cost> medians;
  for (size_t at = 0; at < commands.size(); ++at) {
    ranges::sort(runs[at], {}, &Cost::wall_ms);
    const Cost& it = medians.emplace_back(runs[at][rounds / 2]);
    printf("%-18s %8.1f ms  %8.1f ms of processor time  %6.1f MiB\n", labels[at].c_str(),
           it.wall_ms, it.processor_ms, it.mib);
  }
  return medians;
}

Strings doctor(const std::string& python) {
  return {test::built("bin/cudashim"), "doctor", "--python", python, "--gpu", "8.6"};
}

bool grows_in_step(const test::Sandbox& box) {
  std::vector<Strings> commands;
  for (int count : {few, many}) {
    commands.push_back(doctor(install(box, count)));
    if (!contains(box.run(commands.back()).out, cat(count / 20, " packages")))
      throw std::runtime_error("doctor has not seen all the packages");
    // The machine's own installs would cost both the same, and hide the growth.
    commands.back().insert(commands.back().begin(), {"/usr/bin/env", "CUDASHIM_SEARCH_DEFAULTS=0"});
  }
  std::vector<Cost> costs = compare({cat(few, " packages"), cat(many, " packages")}, commands, 21);
  double growth = costs[1].wall_ms / costs[0].wall_ms, most = double{many} / few;
  printf("growth: %.1fx, and %.1fx in processor time (target: at most %.0fx)\n\n", growth,
         costs[1].processor_ms / costs[0].processor_ms, most);
  return growth <= most;
}

// env-doctor imports the frameworks, so it must run in their interpreter.
bool leads_env_doctor(const std::string& python, const std::string& folder) {
  Strings other{"/usr/bin/env", "PYTHONPATH=" + folder, python, folder + "/bin/env-doctor",
                "check"};
  std::vector<Cost> costs =
      compare({"cudashim doctor", "env-doctor check"}, {doctor(python), other}, 5);
  double lead = costs[1].wall_ms / costs[0].wall_ms;
  printf("lead: %.0fx, and %.0fx in processor time (targets: at least %.0fx, under %.0f MiB)\n",
         lead, costs[1].processor_ms / costs[0].processor_ms, least_lead, most_mib);
  return lead >= least_lead && costs[0].mib < most_mib;
}

} // namespace

int main() try {
  test::Sandbox box;
  setenv("CUDASHIM_CACHE", (box / "cache").c_str(), 1);
  bool is_met = grows_in_step(box);
  std::string python = value_of(current_environment(), "PYTHON"),
              folder = value_of(current_environment(), "ENV_DOCTOR");
  if (python.empty() || folder.empty())
    puts("Not compared with env-doctor: set PYTHON, and ENV_DOCTOR to the folder of `pip install "
         "--target`.");
  else
    is_met = leads_env_doctor(python, folder) && is_met;
  return is_met ? 0 : 1;
} catch (const std::runtime_error& error) {
  fprintf(stderr, "%s\n", error.what());
  return 2;
}
