// CHECK_FIELDS and CHECK_GOLDEN fail when they should.
#include "tests/support/checks.h"

#include "base/arch.h"

#include <thread>

using namespace cudashim;
using namespace cudashim::test;

TEST_CASE("a wrong field is shown with its record") {
  Record record = parse_document(R"({"cause": "x", "details": {"driver": 550}})");
  CHECK_FIELDS(record, {{"cause", "x"}, {"details.driver", "550"}, {"absent", ""}});
  CHECK_CONTAINS(fields_mismatch(record, {{"cause", "y"}}), "details.driver: 550");
  CHECK_FALSE(fields_mismatch(record, {{"cause", "x"}, {"absent", "y"}}).empty());
}

TEST_CASE("a golden section must exist, and hold the whole text") {
  Sandbox box;
  GoldenFile file{box.write("golden", "== a\none\ntwo\n== empty\n")};
  CHECK(file.mismatch("a", "one\ntwo\n").empty());
  CHECK(file.mismatch("empty", "").empty());
  for (const char* other : {"", "one\n", "one\ntwo\n\n", "one\ntwo\nthree\n"})
    CHECK_CONTAINS(file.mismatch("a", other), "one\ntwo\n");
  CHECK_CONTAINS(file.mismatch("a", "four"), "four");
  CHECK_FALSE(file.mismatch("missing", "").empty());
}

TEST_CASE("a golden section is written without what varies") {
  Sandbox box;
  std::string text = cat("cudashim[123] ", box / "src", ' ', built("bin"), ' ', source("docs"), ' ',
                         host_name(), " /lib/" CUDASHIM_TRIPLET " 2.36\n== b");
  Replacements more{{" 2.36", " <glibc>"}};
  std::string path = box.write("golden", "== a\nold\n== z\nkept\n");
  CHECK(GoldenFile{path, true}.mismatch("a", text, more).empty());
  CHECK(read_file(path, 4096).value_or("") ==
        "== a\ncudashim[<pid>] <box>/src <build>/bin <source>/docs <host> /lib/<triplet> <glibc>\n"
        "\\== b\n== z\nkept\n");
  CHECK(GoldenFile{path}.mismatch("a", text, more).empty());
}

TEST_CASE("golden sections that are written at the same time are all kept, in order") {
  Sandbox box;
  GoldenFile file{box / "golden", true};
  std::string expected;
  std::vector<std::thread> writers;
  for (int number = 99; number >= 80; --number) {
    writers.emplace_back([&file, number] { file.mismatch(cat(number), "="); });
    expected.insert(0, cat("== ", number, "\n=\n"));
  }
  for (std::thread& writer : writers)
    writer.join();
  CHECK(read_file(file.path, 4096).value_or("") == expected);
}
