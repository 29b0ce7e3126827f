// The toolkit's real libraries on a real GPU. These need no compiler and no source tree.
#include "smoke/runner.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// The driver may be known only through LD_LIBRARY_PATH, and a scheduler may have chosen the GPU.
Environment machine() {
  Environment kept = current_environment();
  std::erase_if(kept, [](const auto& entry) {
    return entry.first != "LD_LIBRARY_PATH" && !entry.first.starts_with("CUDA_");
  });
  return kept;
}

void must_pass(const std::string& family) {
  Sandbox box;
  // An old library compiles its kernels for a new GPU at first use.
  box.time_limit = std::chrono::seconds(540);
  std::string gpu = smoke(box, {"driver"}, machine());
  SKIP_UNLESS(!gpu.starts_with("skipped "), gpu);
  std::string path = toolkit_file(family);
  SKIP_UNLESS(!path.empty(), "the toolkit has no " + family);

  std::string verdict = smoke(box, {family, path}, machine());
  // Nothing but a lack of room excuses a run on a machine that has a GPU.
  SKIP_UNLESS(verdict.starts_with("failed ") ||
                  !(contains(verdict, " is busy") || contains(verdict, " full: ")),
              verdict);
  INFO(verdict);
  CHECK(verdict.starts_with("passed "));
  CHECK(verdict.ends_with(" values matched"));
}

} // namespace

TEST_CASE("the runtime launches a kernel") {
  must_pass("cudart");
}

TEST_CASE("cuBLAS multiplies") {
  must_pass("cublas");
}

TEST_CASE("cuBLASLt multiplies") {
  must_pass("cublasLt");
}

TEST_CASE("cuDNN convolves") {
  must_pass("cudnn");
}

TEST_CASE("cuFFT transforms") {
  must_pass("cufft");
}

TEST_CASE("cuRAND generates") {
  must_pass("curand");
}

TEST_CASE("cuSOLVER solves") {
  must_pass("cusolver");
}

TEST_CASE("cuSPARSE solves") {
  must_pass("cusparse");
}

TEST_CASE("what NVRTC compiles runs") {
  must_pass("nvrtc");
}

TEST_CASE("what nvJitLink links runs") {
  must_pass("nvJitLink");
}

TEST_CASE("what ptxas assembles runs") {
  must_pass("ptxas");
}

TEST_CASE("the kernel confirms a redirect from the CUDA major before, through its alias") {
  Sandbox box;
  std::string gpu = smoke(box, {"driver"}, machine());
  SKIP_UNLESS(!gpu.starts_with("skipped "), gpu);
  Strings files = expand_pattern(dir_name(toolkit_file("cublas")), "libcublas.so.1?");
  SKIP_UNLESS(files.size() == 1 && files[0].back() >= '2' && is_executable("/usr/bin/python3"),
              "this needs cuBLAS 12 or later, and python3");
  // A missing path fails even on a machine that has the older cuBLAS.
  std::string wanted = cat("libcublas.so.1", static_cast<char>(files[0].back() - 1));
  Environment settings = machine();
  settings.insert(
      {{"CUDASHIM_VERIFY", "require"}, {"CUDASHIM_REDIRECT", cat(wanted, '=', files[0])}});
  Run run = box.observed(
      {"/usr/bin/python3", "-c", cat("import ctypes; ctypes.CDLL('/gone/", wanted, "')")},
      settings);
  INFO(run.log);
  CHECK(run.status == 0);
  CHECK(run.one("redirect")["verdict"] == "compatible");
  CHECK(run.one("redirect")["smoke"] == "passed");
}
