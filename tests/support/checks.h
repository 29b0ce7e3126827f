// Checks of several fields of a record, and of a whole output against a golden file.
#pragma once

#include "tests/support/catch.h"
#include "tests/support/sandbox.h"

// CHECK_FIELDS(record, {{"cause", "x"}, {"details.driver", "550"}}). An absent field counts as "".
#define CHECK_FIELDS(...) CHECK_NO_MISMATCH(cudashim::test::fields_mismatch(__VA_ARGS__))

// CHECK_GOLDEN(name, text) compares all of `text` with the section "== name" of
// tests/golden/SUITE.txt. With CUDASHIM_TEST_UPDATE_GOLDEN=1 it writes that section instead.
//
// What varies is replaced first, by <box>, <build>, <source>, <pid>, <host> and <triplet>. A third
// argument such as {{version, "<version>"}} gives more replacements, which come before those.
// The last newline of the text is optional.
#define CHECK_GOLDEN(...)                                                                          \
  CHECK_NO_MISMATCH(cudashim::test::GoldenFile::of_suite().mismatch(__VA_ARGS__))

#define CHECK_NO_MISMATCH(description)                                                             \
  do {                                                                                             \
    const std::string found_mismatch = (description);                                              \
    INFO(found_mismatch);                                                                          \
    CHECK(found_mismatch.empty());                                                                 \
  } while (false)

namespace cudashim::test {

// "" if the record has these values. Else the wrong fields, and then the whole record.
std::string fields_mismatch(const Record& record,
                            const std::map<std::string, std::string>& expected);

using Replacements = std::vector<std::pair<std::string, std::string>>;

struct GoldenFile {
  // That of the running program SUITE-tests.
  static GoldenFile of_suite();
  // "" if the section holds the text. Else both texts.
  std::string mismatch(const std::string& name, const std::string& text,
                       const Replacements& more = {}) const;

  std::string path;
  bool update = false;
};

} // namespace cudashim::test
