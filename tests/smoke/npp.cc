#include "tests/smoke/standins.h"

using namespace cudashim;
using namespace cudashim::test;
using namespace cudashim::test::standins;

namespace {

struct Npp : Sandbox {
  std::string part(const std::string& name, Strings flags = {}) const {
    flags.emplace_back("-lm");
    return library("cuda/lib64/" + name, source("tests/fixtures/standins/npp.c"), flags);
  }
  std::string result_of(const std::string& path) const {
    return smoke(*this, {"--load", driver, "npp", path});
  }

  std::string driver = library("driver/libcuda.so.1", source("examples/standins/cuda.c"));
};

} // namespace

TEST_CASE_METHOD(Npp, "each library of NPP runs a kernel of its own") {
  for (const char* fault : {"NONE", "WRONG", "IDLE", "ERROR"}) {
    std::string file = part("all.so", {cat("-DSTANDIN_", fault)});
    Strings results;
    for (const char* stem : {"ial", "icc", "idei", "if", "ig", "im", "ist", "itc", "s"}) {
      std::string result = result_of(copy(file, cat("libnpp", stem, ".so.13")));
      CHECK_RESULT(result, fault == std::string("NONE") ? "passed" : "failed");
      results.push_back(without_values(result));
    }
    CHECK_GOLDEN(cat("npp: with the fault ", fault), join(results, "\n"));
  }
}

TEST_CASE_METHOD(Npp, "on a nearly full GPU, a kernel that never started is not NPP's fault") {
  driver = library("driver/libcuda.so.1", source("examples/standins/cuda.c"),
                   {"-DSTANDIN_FREE_MIB=200"});
  std::string name = GENERATE("libnppif.so.11", "libnppist.so.11");
  CHECK_RESULT(result_of(part(name, {"-DSTANDIN_IDLE"})), "skipped");
  CHECK_RESULT(result_of(part(name, {"-DSTANDIN_WRONG"})), "failed");
}

TEST_CASE_METHOD(Npp, "a filter may repeat the edge of its region") {
  for (const char* name : {"libnppif.so.12", "libnppim.so.12"})
    CHECK_RESULT(result_of(part(name, {"-DSTANDIN_REPEAT"})), "passed");
}

TEST_CASE_METHOD(Npp, "NPP is skipped without a GPU") {
  driver = library("driver/libcuda.so.1", source("examples/standins/cuda.c"), no_gpu);
  CHECK(result_of(part("libnppig.so.13")) == "skipped the driver finds no GPU");
}

TEST_CASE_METHOD(Npp, "NPP's core is tested with a library of its own release beside it") {
  std::string core = library("cuda/lib64/libnppc.so.13", "int core;");
  part("libnppial.so.12");
  write("cuda/lib64/libnppicc.so.13", "damaged");
  CHECK_GOLDEN("npp: only the core", result_of(core));
  part("libnppig.so.13", {core});
  CHECK(result_of(core).starts_with("passed nppiMirror_32f_C1R_Ctx of libnppig "));
  part("libnppig.so.13", {core, "-DSTANDIN_WRONG"});
  CHECK_RESULT(result_of(core), "failed");
}

TEST_CASE_METHOD(Npp, "an NPP without stream contexts is skipped, and a damaged one fails") {
  CHECK_GOLDEN("npp: before 10.1", result_of(library("libnppig.so.9.2", "int old;")));
  CHECK_RESULT(result_of(write("libnppc.so.13", "damaged")), "failed");
}

TEST_CASE_METHOD(Npp, "the gate judges the very library of NPP that is redirected") {
  std::string core = library("cuda/lib64/libnppc.so.13", "int core;");
  part("libnppial.so.13", {core});
  std::string opener = program("opener", R"(#include <dlfcn.h>
    int main(void) { return !dlopen("/gone/libnppig.so.12", RTLD_NOW); })",
                               {"-ldl"});
  auto open = [&](const std::string& target) {
    return observed({opener}, {{"CUDASHIM_REDIRECT", "force:libnppig.so.12=" + target},
                               {"CUDASHIM_VERIFY", "require"},
                               {"LD_LIBRARY_PATH", dir_name(driver) + ":" + dir_name(core)}});
  };
  Run run = open(part("libnppig.so.13", {core}));
  CHECK(run.status == 0);
  CHECK(run.one("redirect")["smoke"] == "passed");
  run = open(part("libnppig.so.13", {core, "-DSTANDIN_WRONG"}));
  CHECK(run.status == 1);
  CHECK(run.one("redirect-refused")["smoke"] == "failed");
}
