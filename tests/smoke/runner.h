// Starting the smoke runner, and reading its verdict.
#pragma once

#include "base/arch.h"
#include "tests/support/checks.h"

// Checks the first word of a verdict, which is all that a caller acts on.
#define CHECK_RESULT(verdict, word)                                                                \
  do {                                                                                             \
    const std::string& whole_verdict = (verdict);                                                  \
    INFO(whole_verdict);                                                                           \
    CHECK(whole_verdict.substr(0, whole_verdict.find(' ')) == (word));                             \
  } while (false)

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
// CUDASHIM_TEST_TOOLKIT names another toolkit, a conda prefix or an environment with wheels.
inline std::string toolkit_file(const std::string& family) {
  std::string root = value_of(current_environment(), "CUDASHIM_TEST_TOOLKIT");
  if (root.empty())
    root = CUDASHIM_TOOLKIT_ROOT;
  if (root.empty())
    return "";
  Strings patterns{cat("bin/", family)};
  if (family != "ptxas" && family != "fatbinary") {
    patterns.clear();
    // Wheels and runtime packages have no libX.so link.
    for (const std::string& name :
         family == "stub" ? Strings{"stubs/libcuda.so"}
                          : Strings{cat("lib", family, ".so"), cat("lib", family, ".so.*")})
      for (const char* folder : {"lib64/", "lib/", "lib/" CUDASHIM_TRIPLET "/"})
        patterns.push_back(folder + name);
  }
  Strings places{"", "nvidia/*/", "lib/python*/site-packages/nvidia/*/"};
  if (base_name(real_path(root)) == "nvidia")
    places.emplace_back("*/");
  for (const std::string& place : places)
    for (const std::string& pattern : patterns)
      for (const std::string& path : expand_pattern(root, place + pattern))
        if (is_file(path))
          return path;
  return "";
}

} // namespace cudashim::test
