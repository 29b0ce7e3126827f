// cudashim-smoke runs one small computation in one CUDA library, and prints one line about it. It
// is a process of its own because the library may crash, hang or hold on to the GPU.
#include "base/files.h"
#include "catalog/traits.h"
#include "smoke/runner/families.h"
#include "smoke/runner/signals.h"

#include <cstdlib>
#include <unistd.h>

namespace cudashim::smoke {
namespace {

// Has one of the two functions, or neither if there is no test.
struct Test {
  std::string_view name;
  Checked (*run)(const Target&, const Gpu&);
  Compiler (*compiler)(const Target&);
};

using namespace trait;
constexpr Test tests[] = {
#define TOOL(id, traits, ...) {#id, nullptr, (traits)&compiler ? open_##id : nullptr},
#define FAMILY(id, stems, versioning, facts, traits, ...)                                          \
  {#id, (traits)&kernel ? run_##id : nullptr, (traits)&compiler ? open_##id : nullptr},
#include "catalog/families.def"
};

[[noreturn]] void finish(std::string_view outcome, std::string_view reason) {
  stop_ptx_watch();
  // The first newline ends any line that a library left open.
  write_all(STDOUT_FILENO, cat("\ncudashim-smoke: ", outcome, ' ', printable(reason), '\n'));
  // Exit handlers are not under test, and some hang after an error.
  _exit(0);
}

[[noreturn]] void bad_usage(std::string_view problem) {
  Strings names;
  for (const Test& family : tests)
    if (family.run || family.compiler)
      names.emplace_back(family.name);
  write_all(STDERR_FILENO,
            phrase("cudashim-smoke: {}\nusage: cudashim-smoke [--load PATH]... FAMILY PATH\n       "
                   "cudashim-smoke [--load PATH]... driver\nFAMILY is one of: {}\n",
                   printable(problem), join(names, " ")));
  _exit(2);
}

// Loads as far as the last driver. The others can be very large, and wait until a GPU is found.
void load_drivers(const Strings& paths) {
  auto last = std::find_if(paths.rbegin(), paths.rend(), [](const std::string& path) {
    return base_name(path).starts_with("libcuda.so");
  });
  std::for_each(paths.begin(), last.base(), [](const std::string& path) { Library{path}; });
}

// "86", or "86,61" if the GPUs differ. One that does not answer has 0.
std::string capabilities_of(const Driver& driver, const Device& first) {
  Strings each{cat(first.capability)};
  for (int ordinal = 1; ordinal < driver.device_count; ++ordinal) {
    try {
      each.push_back(cat(describe_device(driver, ordinal).capability));
    } catch (const Skipped&) {
      each.emplace_back("0");
    }
  }
  return ranges::count(each, each[0]) == std::ssize(each) ? each[0] : join(each, ",");
}

[[noreturn]] void report_driver(const Strings& loads) try {
  load_drivers(loads);
  Driver driver = start_driver();
  Device device = describe_device(driver, 0);
  finish("passed", phrase("cuda={} capability={} uuid={} gpu={}", driver.cuda_version,
                          capabilities_of(driver, device), device.uuid.empty() ? "-" : device.uuid,
                          device.name));
} catch (const std::exception& problem) {
  finish("skipped", problem.what());
}

[[noreturn]] void report_family(const Test& family, const Target& target) try {
  // Load only the kernels that run, which saves time and GPU memory from CUDA 11.7 on.
  setenv("CUDA_MODULE_LOADING", "LAZY", 0);
  load_drivers(target.dependencies);
  if (family.compiler)
    finish("passed", test_compiler(family.compiler(target)));
  start_ptx_watch();
  finish("passed", run_on_usable_gpu([&](const Gpu& gpu) { return family.run(target, gpu); }));
} catch (const TooOld& skipped) {
  finish("too-old", skipped.what());
} catch (const Skipped& skipped) {
  finish("skipped", skipped.what());
} catch (const std::exception& failure) {
  finish("failed", failure.what());
}

[[noreturn]] void run(Strings words) {
  // dlopen takes an empty path to mean this program.
  if (has(words, ""))
    bad_usage("an argument is empty");
  Strings loads;
  while (!words.empty() && words[0] == "--load") {
    if (words.size() < 2)
      bad_usage("--load needs a path");
    loads.push_back(words[1]);
    words.erase(words.begin(), words.begin() + 2);
  }
  if (words.empty())
    bad_usage("nothing to test");
  if (words[0] == "driver") {
    if (words.size() != 1)
      bad_usage("driver takes no path");
    report_driver(loads);
  }
  for (const Test& family : tests)
    if (family.name == words[0] && (family.run || family.compiler)) {
      if (words.size() != 2)
        bad_usage(phrase("{} takes one path", words[0]));
      report_family(family, {loads, words[1]});
    }
  bad_usage(phrase("unknown family {}", words[0]));
}

} // namespace
} // namespace cudashim::smoke

int main(int argc, char** argv) {
  cudashim::smoke::allow_own_crashes();
  cudashim::smoke::run({argv + 1, argv + argc});
}
