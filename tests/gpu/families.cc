// The toolkit's real libraries on a real GPU. These need no compiler and no source tree.
#include "tests/smoke/runner.h"

using namespace cudashim;
using namespace cudashim::test;

// CTest lists such a test as skipped. Run directly, the program must not say that all tests passed.
#define CANNOT_RUN_UNLESS(condition, reason)                                                       \
  if (!(condition))                                                                                \
  FAIL("TEST SKIPPED: " << (reason))

namespace {

// The folders of the libraries under test. Wheels have one for each, and not all have a run path.
Strings library_folders() {
  Strings folders;
  for (const char* family : {"cudart", "cublas", "cublasLt", "cudnn", "cufft", "curand", "cusolver",
                             "cusparse", "nvrtc", "nvJitLink", "nccl", "nppc", "nvjpeg"})
    if (std::string path = toolkit_file(family); !path.empty())
      add_unique(folders, dir_name(path));
  return folders;
}

// The driver may be known only through LD_LIBRARY_PATH, and a scheduler may have chosen the GPU.
Environment machine() {
  Environment kept = current_environment();
  std::erase_if(kept, [](const auto& entry) {
    return entry.first != "LD_LIBRARY_PATH" && !entry.first.starts_with("CUDA_");
  });
  Strings folders = library_folders();
  for (const std::string& folder : split(value_of(kept, "LD_LIBRARY_PATH"), ':'))
    add_unique(folders, folder);
  kept["LD_LIBRARY_PATH"] = join(folders, ":");
  return kept;
}

void require_gpu_and_toolkit(const Sandbox& box) {
  std::string gpu = smoke(box, {"driver"}, machine());
  CANNOT_RUN_UNLESS(!gpu.starts_with("skipped "), gpu);
  CANNOT_RUN_UNLESS(!library_folders().empty() || !toolkit_file("ptxas").empty(),
                    "no CUDA library was found; set CUDASHIM_TEST_TOOLKIT");
}

// `stem` names the file, where it is not the family's own name.
void must_pass(const std::string& family, const std::string& stem = "") {
  Sandbox box;
  // An old library compiles its kernels for a new GPU at first use.
  box.time_limit = std::chrono::seconds(540);
  require_gpu_and_toolkit(box);
  std::string path = toolkit_file(stem.empty() ? family : stem);
  SKIP_UNLESS(!path.empty(), "the toolkit has no " + (stem.empty() ? family : stem));

  std::string verdict = smoke(box, {family, path}, machine());
  SKIP_UNLESS(!verdict.starts_with("skipped this cuDNN has only the graph API"), verdict);
  // Nothing else but a lack of room excuses a run on a machine that has a GPU.
  CANNOT_RUN_UNLESS(verdict.starts_with("failed ") ||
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

TEST_CASE("NCCL scales in an all-reduce") {
  must_pass("nccl");
}

TEST_CASE("each library of NPP computes") {
  must_pass("npp", GENERATE("nppc", "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim",
                            "nppist", "nppisu", "nppitc", "npps"));
}

TEST_CASE("nvJPEG decodes") {
  must_pass("nvjpeg");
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
  require_gpu_and_toolkit(box);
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
