// A program that is compiled with one release's real headers, redirected by the real shim to a
// runtime that is compiled with another's.
#include "abi/difference.h"
#include "elf/file.h"
#include "tests/abi/call.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::abi;
using namespace cudashim::test;

namespace {

// The fields of `record` that `other` also has, as a macro for the fixtures.
std::string common_fields(std::string_view record, Release release, Release other) {
  std::string macro = cat("-DFIELDS_", record, "=");
  Fields others = flatten(runtime_type(record, other));
  for (const Field& field : flatten(runtime_type(record, release)))
    if (!field.reserved && !field.in_union && find_field(others, field.path))
      macro += cat("FIELD(", field.path, ")");
  return macro;
}

std::string runtime_soname(Release release) {
  return release.major == 11 ? "libcudart.so.11.0" : cat("libcudart.so.", release.major);
}

struct Crossed : World {
  // `flag` is one more for both sides.
  Crossed(Release from, Release to, const std::string& flag) {
    std::string cache = value_of(current_environment(), "CUDASHIM_TEST_HEADERS");
    skip_unless(!cache.empty(),
                "set CUDASHIM_TEST_HEADERS to what `maintain/abi/run test-headers` prints");
    auto flags = [&](Release release, Release other) {
      Strings all{cat("-I", cache, "/cuda-", to_string(release)), flag,
                  "-Werror=incompatible-pointer-types", "-Werror=implicit-function-declaration",
                  "-Wno-deprecated-declarations"};
      for (std::string_view record : {"cudaDeviceProp", "cudaFuncAttributes",
                                      "cudaPointerAttributes", "cudaResourceViewDesc"})
        all.push_back(common_fields(record, release, other));
      return all;
    };

    std::string file = cat("libcudart.so.", to_string(to), ".1");
    Strings of_callee = flags(to, from);
    of_callee.push_back("-Wl,-soname," + runtime_soname(to));
    install("cuda/" + file, source("tests/abi/fixtures/callee.c"), of_callee);
    link(file, "cuda/" + runtime_soname(to));

    std::string code = source("tests/abi/fixtures/caller.c");
    Strings of_caller = flags(from, to), imported;
    for (const elf::Symbol& symbol : elf::imports(library("unlinked.so", code, of_caller)))
      if (contains(symbol.name, "cuda"))
        imported.push_back(symbol.name);
    of_caller.push_back(absent(runtime_soname(from), imported));
    caller = library("app/caller.so", code, of_caller);
  }

  std::string caller;
};

} // namespace

TEST_CASE("callers built with one release's real headers reach callees built with another's") {
  using Pair = std::pair<Release, Release>;
  auto [from, to] = GENERATE(Pair{{11, 8}, {12, 9}}, Pair{{12, 9}, {13, 0}}, Pair{{11, 8}, {13, 0}},
                             Pair{{13, 0}, {12, 9}});
  std::string flag = GENERATE("-DLEGACY_STREAM", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM");
  Crossed world(from, to, flag);
  Run run = world.open({world.caller, "+answer"}, rule("auto"));
  INFO(to_string(from) << " to " << to_string(to) << ' ' << flag << '\n' << run.log);
  CHECK(run.out == "0\n"); // Otherwise the line of caller.c that failed.
  CHECK(run.one("redirect")["verdict"] == "adapted");
  // Only a program for CUDA 13 passes values that its target lacks.
  CHECK(run.all("trap").size() == (to < from ? 2 : 0));
}
