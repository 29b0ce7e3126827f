// The programs in fixtures/. Cases tagged [loader] also run under other releases of glibc.
#pragma once

#include "tests/support/checks.h"

namespace cudashim::test {

#ifdef __x86_64__
inline constexpr bool on_x86 = true;
#else
inline constexpr bool on_x86 = false;
#endif

inline std::string fixture(std::string_view name) {
  return source(cat("tests/shim/fixtures/", name, ".c"));
}

inline std::string shim_path() {
  return built("lib/libcudashim.so");
}

inline size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

// A sandbox with probe.c built in it. Its run path is the folder "own".
struct Probe : Sandbox {
  explicit Probe(Strings flags = {"-Wl,--enable-new-dtags"}) {
    flags.emplace_back("-Wl,-rpath,$ORIGIN/own");
    path = program("probe", fixture("probe"), flags);
  }

  // The command for blank-separated steps.
  Strings steps(std::string_view words) const { return split(cat(path, ' ', words), ' '); }

  std::string part(std::string_view file, Strings flags = {}) const {
    flags.insert(flags.end(), {"-shared", cat("-DNAME=\"", base_name(file), '"'), "-ldl"});
    return compile(file, fixture("part"), flags);
  }

  std::string path;
};

// 16 threads at once, with every record written to one file or one pipe.
inline void check_stress(long operations, bool to_file) {
  Sandbox box;
  box.time_limit = std::chrono::seconds(500);
  box.library("own/libsmall.so", "int small;");
  std::string stress = box.program("stress", fixture("stress"), {"-Wl,-rpath,$ORIGIN/own"});
  Strings command{stress, cat(operations), "libsmall.so"};
  Environment trace{{"CUDASHIM_LOG", "trace"}, {"CUDASHIM_LOG_FORMAT", "json"}};
  Run run = to_file ? box.observed(command, trace) : box.preloaded(command, trace);
  REQUIRE(run.status == 0);
  if (!to_file)
    run.records = parse_records(run.err); // A torn line is not JSON.
  Strings counts = split(run.out, ' ');
  INFO("wrong, descriptors, KiB, children, loads, forks: " << run.out);
  CHECK(counts[0] == "0");
  CHECK(counts[1] == "0");
  // A thread's vfork child leaves its 2 MiB of scratch memory for the next to use.
  CHECK(std::stol(counts[2]) < 16 * 2048 + 1024);
  CHECK(counts[3] == "-1");
  CHECK(cat(run.all("load").size()) == counts[4]);
  CHECK(cat(run.all("fork").size()) == counts[5]);
  CHECK(run.all("error").empty());
  CHECK_FALSE(run.all("load-failed").empty());
  CHECK_FALSE(run.all("launch-failed").empty());
}

} // namespace cudashim::test
