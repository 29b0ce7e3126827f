// Starting the smoke runner, and reading its verdict.
#pragma once

#include "support/catch.h"
#include "support/sandbox.h"

namespace cudashim::test {

// The last line without its prefix: "passed ...", "failed ...", "skipped ..." or "too-old ...".
inline std::string smoke(const Sandbox& box, Strings arguments, const Environment& extra = {}) {
  constexpr std::string_view prefix = "\ncudashim-smoke: ";
  arguments.insert(arguments.begin(), built("libexec/cudashim-smoke"));
  Run run = box.run(arguments, extra);
  INFO(join(arguments, " ") << "\n" << run.out << run.err);
  REQUIRE(run.status == 0);
  size_t start = run.out.rfind(prefix);
  REQUIRE(start != std::string::npos);
  REQUIRE(run.out.find('\n', start + 1) == run.out.size() - 1);
  return std::string(trim(run.out.substr(start + prefix.size())));
}

// A file of the CUDA Toolkit that the build found, or "". `family` is the runner's name for it.
// CUDASHIM_TEST_TOOLKIT names another toolkit or conda prefix to use instead.
inline std::string toolkit_file(const std::string& family) {
  std::string root = value_of(current_environment(), "CUDASHIM_TEST_TOOLKIT");
  if (root.empty())
    root = CUDASHIM_TOOLKIT_ROOT;
  if (root.empty())
    return "";
  if (family == "ptxas" || family == "fatbinary")
    return is_executable(cat(root, "/bin/", family)) ? cat(root, "/bin/", family) : "";
  std::string name = family == "stub" ? "stubs/libcuda.so" : cat("lib", family, ".so");
  for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu"})
    if (std::string path = cat(root, '/', folder, '/', name); is_file(path))
      return path;
  return "";
}

} // namespace cudashim::test
