// Smoke runs on the stand-ins of tests/fixtures/standins.
#pragma once

#include "tests/smoke/runner.h"

namespace cudashim::test::standins {

inline const Strings no_gpu{"-DSTANDIN_INIT=100"};

inline std::string standin(const Sandbox& box, const std::string& family, Strings flags = {}) {
  std::string code = source(cat("tests/fixtures/standins/", family, ".c"));
  flags.emplace_back("-lm");
  return family == "ptxas" ? box.program("ptxas", code, flags)
                           : box.library(cat("lib", family, ".so.1"), code, flags);
}

inline std::string verdict_of(const Sandbox& box, const std::string& family,
                              const std::string& path, const Strings& driver_flags = {}) {
  return smoke(box, {"--load", standin(box, "cuda", driver_flags), family, path});
}

inline std::string verdict(const std::string& family, const Strings& flags,
                           const Strings& driver_flags = {}) {
  Sandbox box;
  return verdict_of(box, family, standin(box, family, flags), driver_flags);
}

// The last digits of a computed value depend on the processor and on libm.
inline std::string without_values(const std::string& line) {
  Strings words = split(line, ' ');
  for (size_t at = 1; at < words.size(); ++at)
    if (has({"is", "be"}, words[at - 1]) && words[at].find_first_of("-0123456789") == 0)
      words[at] = "<value>";
  return join(words, " ");
}

inline void check_library(const std::string& family, const std::string& what, int values) {
  CHECK(verdict(family, {}) ==
        cat("passed ", what, " ran on CPU stand-in and all ", values, " values matched"));
  CHECK_GOLDEN(cat(family, ": one wrong element"),
               without_values(verdict(family, {"-DSTANDIN_WRONG"})));
  CHECK_GOLDEN(cat(family, ": no result"), verdict(family, {"-DSTANDIN_IDLE"}));
  CHECK_GOLDEN(cat(family, ": an error"), verdict(family, {"-DSTANDIN_ERROR"}));
  CHECK(verdict(family, {}, no_gpu) == "skipped the driver finds no GPU");
}

} // namespace cudashim::test::standins
