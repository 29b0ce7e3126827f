// The program gpu-tests, as a user runs it.
#include "tests/smoke/runner.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct GpuSuite : Sandbox {
  GpuSuite() {
    environment["LD_LIBRARY_PATH"] =
        dir_name(library("driver/libcuda.so.1", source("examples/standins/cuda.c")));
    environment["CUDASHIM_TEST_TOOLKIT"] = *this / "venv";
  }
  void wheel(const std::string& folder, const Strings& flags = {}) const {
    library(cat(packages, "/nvidia/", folder, "/lib/libcublas.so.12"),
            source("examples/standins/cublas.c"), flags);
  }

  std::string suite = built("tests/gpu-tests"), packages = "venv/lib/python3.12/site-packages";
};

} // namespace

TEST_CASE_METHOD(GpuSuite, "gpu-tests does not succeed with no GPU or no libraries") {
  // CTest would take this test for skipped if the mark were in its own output.
  auto check_nothing_ran = [](const Run& done) {
    bool has_mark = contains(done.out, "TEST SKIPPED:");
    CHECK(done.status > 0);
    CHECK(has_mark);
  };
  check_nothing_ran(run({suite}));
  wheel("cublas");
  check_nothing_ran(run({suite}, {{"CUDA_VISIBLE_DEVICES", ""}}));
}

TEST_CASE_METHOD(GpuSuite, "gpu-tests runs on a wheel's libraries") {
  std::string folder = GENERATE("cublas", "cu13");
  for (const std::string& place : {cat("venv"), packages, packages + "/nvidia"}) {
    INFO(place);
    environment["CUDASHIM_TEST_TOOLKIT"] = *this / place;
    wheel(folder);
    CHECK(run({suite, "cuBLAS multiplies"}).status == 0);
    wheel(folder, {"-DSTANDIN_WRONG"});
    bool saw_fault = contains(run({suite, "cuBLAS multiplies"}).out, "1536");
    CHECK(saw_fault);
  }
}
