// A temporary folder in which a test builds fixtures and runs the real binaries.
#pragma once

#include "base/files.h"
#include "base/process.h"

namespace cudashim::test {

// A path in the build tree, such as "bin/cudashim". Found from the test program's own place.
std::string built(std::string_view path);
// A path in the repository, such as "tests/fixtures/opener.c".
std::string source(std::string_view path);
// The full path of a program on the test's own PATH, or "".
std::string find_program(std::string_view name);

// One JSON record. A list is joined with newlines, and a number is its digits.
struct Record {
  std::map<std::string, std::string> fields;
  // "" if the field is absent.
  std::string operator[](const std::string& name) const;
};
using Records = std::vector<Record>;

// Throws on a line that is not a JSON object.
Records parse_records(const std::string& lines);
// Nested fields get dotted names: {"a":[{"b":1}]} has "a.0.b". Throws if it is not JSON.
Record parse_document(const std::string& json);

struct Run : Outcome {
  Records records;
  std::string log;
  Records all(std::string_view event) const;
  // Throws unless there is exactly one.
  Record one(std::string_view event) const;
};

class Sandbox {
public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  // These take a path inside the sandbox, make its folders, and return the full path.
  std::string operator/(std::string_view path) const;
  std::string write(std::string_view path, std::string_view content, int mode = 0644) const;
  std::string copy(const std::string& from, std::string_view path) const;
  std::string link(const std::string& target, std::string_view path) const;
  // `code` is C, or the path of a C file. A library's soname is its file name unless `flags` say
  // otherwise, and it versions its symbols with that soname, as NVIDIA's do.
  std::string library(std::string_view path, const std::string& code, Strings flags = {}) const;
  std::string program(std::string_view path, const std::string& code, Strings flags = {}) const;
  // Exactly the compiler flags given.
  std::string compile(std::string_view path, const std::string& code, const Strings& flags) const;

  // Without the shim. `extra` overrides `environment`, and the value `unset` removes a variable.
  Run run(const Strings& arguments, const Environment& extra = {}) const;
  // With the shim preloaded, logging as `extra` says: by default text on stderr.
  Run preloaded(const Strings& arguments, Environment extra = {}) const;
  // With the shim preloaded, and its JSON records in the result.
  Run observed(const Strings& arguments, Environment extra = {}) const;
  // The cudashim command, with the JSON records of any shim that it starts in the result.
  Run cudashim(Strings arguments, Environment extra = {}) const;

  static constexpr const char* unset = "\x01unset";

  std::string root;
  // Keeps the machine's own CUDA out: only what a test names is searched.
  Environment environment;
  std::chrono::seconds time_limit{120};

private:
  Run logged(const Strings& arguments, Environment extra) const;
};

} // namespace cudashim::test
