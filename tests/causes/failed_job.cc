// What `doctor` knows comes forward once a job has failed, if it bears on that job.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

// It opens each argument, and ends with the status in STATUS.
const std::string opening_then_ending = R"(#include <dlfcn.h>
  #include <stdlib.h>
  int main(int argc, char** argv) {
    while (*++argv) dlopen(*argv, RTLD_NOW);
    return atoi(getenv("STATUS"));
  })";

struct Job : Stage {
  std::string interpreter = program("venv/bin/python", opening_then_ending, {"-ldl"});
  Job() {
    write("venv/pyvenv.cfg", "home = /nowhere\n");
    environment["PATH"] = *this / "bin";
  }
  // The summary's problems, the likeliest first.
  std::string problems(Strings files, int status = 1) const {
    files.insert(files.begin(), {built("bin/cudashim"), "run", "--", interpreter});
    Records summaries = observed(on_machine(files), {{"STATUS", cat(status)}}).all("summary");
    return summaries.empty() ? "" : summaries[0]["problems"];
  }
};

TEST_CASE("a mistake in CUDA_HOME is told after a failure, and first if it explains a lookup") {
  Job job;
  skip_if_installed("libnvvm.so");
  Strings runtime{job.install("cuda/lib64/libcudart.so.12", "int runtime;")};
  job.environment["CUDA_HOME"] = ':' + job / "cuda";
  CHECK(job.problems(runtime) == "CUDA_HOME");
  CHECK(job.problems(runtime, 0).empty());
  CHECK(job.problems({}).empty()); // This job has nothing to do with CUDA.

  job.install("cuda/nvvm/lib64/libnvvm.so", "int nvvm;");
  CHECK(job.problems({"libnvvm.so"}) == "libnvvm.so");
  CHECK(job.problems({job.library("_ctypes.cpython-311.so", R"(#include <dlfcn.h>
      void* handle;
      __attribute__((constructor)) void open_it(void) { handle = dlopen("libnvvm.so", RTLD_NOW); })")}) ==
        "CUDA_HOME\nlibnvvm.so");
}

TEST_CASE("a program that Python only looks for is missed after a failure") {
  Job job;
  job.bare_machine();
  CHECK(job.problems({}).empty());
  job.write("wsl/lib/nvidia-smi", "#!/bin/sh\n", 0755);
  job.wsl();
  CHECK(job.problems({}) == "nvidia-smi");
  CHECK(job.problems({}, 0).empty());
  job.write("bin/nvidia-smi", "#!/bin/sh\n", 0755);
  CHECK(job.problems({}).empty());

  job.write(packages + "triton/backends/nvidia/bin/ptxas", "#!/bin/sh\n", 0755);
  Strings triton{job.library(packages + "triton/_C/libtriton.so", "int triton;")};
  CHECK(job.problems(triton).empty()); // Without a GPU it compiles nothing.
  job.kernel_module("570.124.06");
  CHECK(job.problems(triton) == "a C compiler");
}

TEST_CASE("NVML is compared with the kernel module although the job has not loaded the driver") {
  Job job;
  job.bare_machine();
  job.kernel_module("550.54.15");
  job.environment["LD_LIBRARY_PATH"] = dir_name(job.driver("lib", "560.35.03"));
  job.library("lib/libnvidia-ml.so.560.35.03", "int nvml;", {"-Wl,-soname,libnvidia-ml.so.1"});
  Strings nvml{job.link("libnvidia-ml.so.560.35.03", "lib/libnvidia-ml.so.1")};
  CHECK(job.problems(nvml) == "libcuda.so.1");
  CHECK(job.problems(nvml, 0).empty());
}

TEST_CASE("a framework that has run without its CUDA part beside a GPU is a problem") {
  Job job;
  job.bare_machine();
  job.write(packages + "jaxlib-0.6.2.dist-info/RECORD", "jaxlib/xla.so,,\n");
  job.write(packages + "jax-0.6.2.dist-info/METADATA",
            "Requires-Dist: jax-cuda12-plugin; extra == 'cuda12'\n");
  Strings xla{job.library(packages + "jaxlib/xla.so", "int xla;")};
  CHECK(job.problems(xla, 0).empty());
  job.kernel_module("570.124.06");
  CHECK(job.problems(xla, GENERATE(0, 1)) == "jaxlib");
  CHECK(job.problems({}, 0).empty());
}

TEST_CASE("of a bare name and then a path, the summary keeps the one with a command") {
  Job job;
  skip_if_installed("libcudnn.so");
  job.environment["LD_LIBRARY_PATH"] = dir_name(job.install("lib/libcudnn.so.8", "int cudnn;"));
  CHECK(job.problems({"libcudnn.so", job / "cuda/libcudnn.so"}) == "libcudnn.so");
}

TEST_CASE("one package's extension does not make good another's of the same name") {
  Job job;
  std::string broken = job.library(packages + "b/_C.so", "int gone(void); void* f = gone;");
  CHECK(job.problems({job.library(packages + "a/_C.so", "int sound;"), broken}) == broken);
}

TEST_CASE("the export also has the folders of what the library needs in its turn") {
  Stage stage;
  std::string blas = stage.install("cuda/libcublas.so.11", returning(11, {"cublasInit"}));
  std::string cudnn =
      stage.install("dnn/libcudnn.so.8",
                    "int cublasInit(void); int create(void) { return cublasInit(); }", {blas});
  stage.install("trt/libnvinfer.so.8", "int create(void); int answer(void) { return create(); }",
                {cudnn});
  Strings steps{"libnvinfer.so.8", "+answer"};
  CHECK(stage.after_fix(expect(stage.load(steps), "load-failed", "not-on-path"),
                        stage.opening(steps)) == "11\n");
}

TEST_CASE("an unpacked archive is found in the home folder, or through a variable") {
  Stage stage;
  stage.environment.erase("CUDASHIM_SEARCH_DEFAULTS");
  stage.environment["HOME"] = stage / "home";
  auto [root, variable] = GENERATE(table<std::string, std::string>(
      {{"home/TensorRT-8.2.1.8", ""}, {"trt", "TENSORRT_DIR"}, {"trt", "LD_LIBRARY_PATH"}}));
  if (!variable.empty())
    stage.environment[variable] = stage / root;
  stage.library(root + "/lib/libnvinfer.so.8", returning(8, {"answer"}));
  Strings steps{"libnvinfer.so.8", "+answer"};
  CHECK(stage.after_fix(expect(stage.load(steps), "load-failed", "not-on-path"),
                        stage.opening(steps)) == "8\n");
}

} // namespace
} // namespace cudashim::test
