// Compares `cudashim why` with the real loader, which in trace mode maps files and runs no code.
#pragma once

#include "base/arch.h"
#include "elf/file.h"
#include "tests/support/catch.h"
#include "tests/support/sandbox.h"

#include <set>

namespace cudashim::test {

// Each resolved path, letter for letter, and "missing NAME" for each name that is not resolved.
using Resolved = std::set<std::string>;

inline Resolved resolved_by_why(const Sandbox& box, Strings arguments,
                                const Environment& environment = {}) {
  arguments.insert(arguments.begin(), {"why", "--json"});
  Run run = box.cudashim(arguments, environment);
  INFO(arguments.back() << ": " << run.err);
  REQUIRE((run.status == 0 || run.status == 1));
  Record json = parse_document(run.out);
  Resolved resolved;
  for (int index = 1; !json[cat("libraries.", index, ".name")].empty(); ++index) {
    std::string path = json[cat("libraries.", index, ".path")];
    resolved.insert(path.empty() ? "missing " + json[cat("libraries.", index, ".name")] : path);
  }
  return resolved;
}

// Nothing if it is not a file for glibc's loader.
inline std::optional<Resolved> resolved_by_loader(const Sandbox& box, const std::string& file,
                                                  Environment environment = {}) {
  elf::File read = elf::read(file);
  std::string loader = read.interpreter.empty() ? arch::interpreter : read.interpreter;
  if (!read.ok() || read.needed.empty() || !is_file(loader) || contains(loader, "musl"))
    return std::nullopt;
  environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  Run run = box.run({loader, file}, environment);
  if (run.status != 0)
    return Resolved{"the loader gave up: " + run.err};
  Resolved resolved;
  for (const std::string& line : split(run.out, '\n')) {
    size_t arrow = line.find(" => ");
    if (!line.starts_with('\t') || contains(line, "linux-vdso"))
      continue;
    size_t start = arrow == std::string::npos ? 1 : arrow + 4;
    resolved.insert(line.ends_with("not found")
                        ? "missing " + line.substr(1, arrow - 1)
                        : absolute_path(line.substr(start, line.rfind(" (0x") - start), box.root));
  }
  return resolved;
}

struct Tally {
  size_t files = 0, paths = 0;
};

// Every `stride`th of the dynamic files. Links are left to their targets.
inline Tally compare_with_loader(const Sandbox& box, const Strings& files, size_t stride = 1) {
  Tally tally;
  size_t seen = 0;
  for (const std::string& file : files) {
    if (real_path(file) != file || !elf::read(file).ok() || seen++ % stride != 0)
      continue;
    if (std::optional<Resolved> expected = resolved_by_loader(box, file)) {
      INFO(file);
      CHECK(resolved_by_why(box, {"--alone", file}) == *expected);
      tally.files += 1;
      tally.paths += expected->size();
    }
  }
  return tally;
}

} // namespace cudashim::test
