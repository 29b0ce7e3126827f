// The two failures that cudashim exists for, on the software that showed them.
#include "tests/real/real.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// The gate is on, and finds no GPU unless the machine has one.
struct RealWorld : World {
  RealWorld() { environment.erase("CUDASHIM_VERIFY"); }
};

// Python loads ext.so, which needs a middle library, which needs libcublas.so.9.0.
struct RealCublas : RealWorld {
  RealCublas() { search(real("cuda-9.2")); }
  std::string middle = library("app/libmiddle.so", R"(
    int cublasGetProperty(int, int*);
    int answer(void) { int major = 0, minor = 0; cublasGetProperty(0, &major); cublasGetProperty(1, &minor); return major * 10 + minor; })",
                               {absent("libcublas.so.9.0", {"cublasGetProperty"})});
  Strings python{real("tf-1.8/bin/python"), "-c",
                 "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).answer())",
                 library("app/ext.so", "", {middle, "-Wl,-rpath,$ORIGIN"})};
};

Record named(const Run& run, std::string_view event, const std::string& name) {
  for (const Record& record : run.all(event))
    if (record["name"] == name)
      return record;
  throw std::runtime_error(cat("no ", event, " for ", name, " in:\n", run.log, run.err));
}

} // namespace

TEST_CASE_METHOD(RealCublas, "a consumer of cuBLAS 9.0 gets its answer from real cuBLAS 9.2",
                 "[main]") {
  Run plain = run(python), explained = observed(python);
  CHECK_CONTAINS(plain.err, "OSError: " + not_found("libcublas.so.9.0"));
  CHECK(explained.err == plain.err);
  CHECK(explained.status == plain.status);
  CHECK(explained.one("load-failed")["cause"] == "other-version");
  CHECK(explained.one("load-failed")["requester"] == middle);
  for (const std::string& rules :
       Strings{"auto", "libcublas.so.9.0=libcublas.so.9.2",
               "libcublas.so.9.0=" + real("cuda-9.2/lib/libcublas.so.9.2")})
    CHECK(observed(python, rule(rules)).out == "92\n");
}

TEST_CASE_METHOD(RealCublas,
                 "real cuBLAS and cuDNN are skipped with no driver, the stub and no device",
                 "[main]") {
  SKIP_UNLESS(expand_pattern("/dev", "nvidia?").empty() && real_path("/dev/dxg").empty(),
              "this machine has a GPU");
  search(real("cudnn-7"));
  python[2] += "; ctypes.CDLL('libcudnn.so.7')";
  std::string stub =
      link(real("stub/targets/x86_64-linux/lib/stubs/libcuda.so"), "stub/libcuda.so.1");
  const std::pair<std::string, std::string> drivers[] = {
      {"", "no NVIDIA driver"},
      {dir_name(stub), "stub"},
      {real("driver/cuda-compat"), "finds no GPU"}};
  for (const auto& [folder, why] : drivers) {
    Run run = observed(python, {{"CUDASHIM_REDIRECT", "auto"}, {"LD_LIBRARY_PATH", folder}});
    CHECK(run.status == 0);
    for (const char* name : {"libcublas.so.9.0", "libcudnn.so.7"}) {
      CHECK(named(run, "redirect", name)["smoke"] == "skipped");
      CHECK_CONTAINS(named(run, "redirect", name)["smoke_reason"], why);
    }
  }
}

TEST_CASE_METHOD(RealWorld, "PyTorch 1.6 for CUDA 10.1 imports with only the runtime of 10.2",
                 "[main]") {
  search(real("cuda-10.2"));
  Strings python{
      real("torch-1.6/bin/python"), "-c",
      "import torch; print(torch.__version__[:3], torch.version.cuda, int(torch.ones(3).sum()))"};
  CHECK_CONTAINS(run(python).err, not_found("libcudart.so.10.1"));
  Run run = observed(python, rule("auto"));
  CHECK(run.out == "1.6 10.1 3\n");
  CHECK(run.one("redirect")["target"] == real("cuda-10.2/lib/libcudart.so.10.2"));
  CHECK(run.one("redirect")["verdict"] == "compatible");
}

TEST_CASE_METHOD(RealWorld, "tensorflow-gpu 1.8 fails on CUDA 9.2, and imports under auto",
                 "[main]") {
  environment["LD_LIBRARY_PATH"] =
      join({real("cuda-9.2/lib"), real("cudnn-7/lib"), real("driver/cuda-compat")}, ":");
  Strings python{real("tf-1.8/bin/python"), "-c",
                 "import tensorflow as tf; print(tf.__version__, tf.Session().run(tf.add(2, 3)))"};
  Run failed = observed(python);
  CHECK_CONTAINS(failed.err, "ImportError: " + not_found("libcublas.so.9.0"));
  CHECK(failed.err == run(python).err);
  Run repaired = observed(python, rule("auto"));
  CHECK(repaired.out == "1.8.0 5\n");
  for (const char* stem : {"libcublas", "libcudart", "libcufft", "libcurand", "libcusolver"}) {
    CHECK(named(failed, "load-failed", cat(stem, ".so.9.0"))["cause"] == "other-version");
    CHECK(named(repaired, "redirect", cat(stem, ".so.9.0"))["target"] ==
          real(cat("cuda-9.2/lib/", stem, ".so.9.2")));
  }
  CHECK_CONTAINS(named(repaired, "redirect", "libcudart.so.9.0")["details.adapted"],
                 "cudaGetDeviceProperties");
}

TEST_CASE_METHOD(RealWorld, "TensorFlow 2.9.1's SubProcess cannot spawn ptxas, and can under auto",
                 "[main]") {
  search(real("ptxas"));
  std::string package = real("tf-2.9/lib/python3.10/site-packages/tensorflow"),
              libraries = real("tf-2.9/lib");
  std::string program = *this / "start-ptxas";
  Run compiler = run(
      {find_program("c++"), "-w", "-std=c++17", "-I" + package + "/include",
       "-I" + real("tf-2.9/include"), "-o", program, "-x", "c++",
       source("tests/fixtures/tf_subprocess.cc.in"), "-x", "none",
       package + "/libtensorflow_framework.so.2",
       cat("-Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,", package, ':', libraries)});
  INFO(compiler.err);
  REQUIRE(compiler.status == 0);

  Run run = observed({program});
  CHECK_CONTAINS(run.err,
                 "subprocess.cc:304] Start cannot spawn child process: No such file or directory");
  Record record = run.one("launch-failed");
  CHECK(record["name"] == "ptxas");
  CHECK_CONTAINS(record["requester"], "libtensorflow_framework.so");
  CHECK(record["tried"] == "/usr/bin\n/bin");
  CHECK_CONTAINS(record["details.others"], real("ptxas/bin/ptxas"));

  run = observed({program}, rule("auto"));
  CHECK_CONTAINS(run.out, "Cuda compilation tools, release 12.9");
  CHECK_CONTAINS(run.one("redirect")["smoke_reason"], "compiled ");
}
