// nvcc and ptxas against a build's architectures, its host compiler, CMake and PyTorch.
#include "tests/causes/build_stage.h"

namespace cudashim::test {
namespace {

TEST_CASE("nvcc is too old only for what its release does not have") {
  BuildStage stage;
  std::string home = dir_name(dir_name(stage.tool("old/bin/nvcc", "11.7", 1)));
  stage.tool("new/bin/nvcc", "12.8");
  stage.search(stage / "new");
  stage.environment["CUDA_HOME"] = home;
  CHECK(stage.problems(stage.job("$CUDA_HOME/bin/nvcc -arch=sm_86 syntax_error.cu")).empty());
  auto [option, needs] =
      GENERATE(table<std::string, std::string>({{"-arch=sm_89", "11.8"},
                                                {"-gencode arch=compute_90a,code=sm_90a", "12.0"},
                                                {"--gpu-architecture compute_120", "12.8"},
                                                {"-std=c++20", "12.0"}}));
  Strings job = stage.job("$CUDA_HOME/bin/nvcc k.cu " + option);
  Record record = expect(stage.under_run(job), "launch-failed", "old-tool",
                         {{"details.release", "11.7"}, {"details.needs", needs}});
  CHECK(stage.cures(record, job));
  CHECK(stage.problems(stage.job(cat("$CUDA_HOME/bin/nvcc k.cu ", option, "; true"))).empty());
}

TEST_CASE("nvcc of this machine has dropped an architecture, or meets a syntax error") {
  BuildStage stage;
  std::string nvcc = "/usr/local/cuda/bin/nvcc";
  SKIP_UNLESS(is_file(nvcc) && !contains(stage.run({nvcc, "--list-gpu-arch"}).out, "_70"),
              "it needs CUDA 13 or later");
  stage.write("k.cu", "__global__ void k() {}\n");
  Strings job = stage.job(
      cat("for one in ${CUDAARCHS//;/ }; do ", nvcc, " -ptx -arch=sm_$one k.cu || exit; done"));
  stage.environment["CUDAARCHS"] = "70;80";
  Run run = stage.under_run(job);
  Record record = expect(run, "launch-failed", "other-version",
                         {{"details.wanted", "sm_70"}, {"details.needs", "12.x"}});
  CHECK(run.one("summary")["problems"] == "nvcc");
  CHECK(stage.cures(record, job));
  stage.write("k.cu", "syntax error\n");
  stage.tool("newer/bin/nvcc", "14.0");
  stage.search(stage / "newer");
  CHECK(stage.problems(job, {{"CUDAARCHS", "80"}}).empty());
}

TEST_CASE("ptxas is too old for a PTX version, and not for a mistake in the PTX") {
  BuildStage stage;
  std::string own =
      stage.tool(packages + "triton/backends/nvidia/bin/ptxas-blackwell", "12.8", 255);
  stage.tool("middle/bin/ptxas", "12.9");
  std::string newest = stage.tool("new/bin/ptxas", "13.0");
  stage.search(stage / "middle");
  stage.search(stage / "new");
  Strings job = stage.job(cat("${TRITON_PTXAS_BLACKWELL_PATH:-", own, "} k.ptx"));
  stage.write("k.ptx", ".version 8.7\n.target sm_120a\nmistake\n");
  CHECK(stage.problems(job).empty());
  stage.write("k.ptx", ".version 9.0\n.target sm_120a\n");
  Record record = expect(stage.under_run(job), "launch-failed", "old-tool",
                         {{"details.wanted", "PTX 9.0"}, {"installed", newest}});
  CHECK(stage.cures(record, job));
}

TEST_CASE("nvcc refuses a host compiler that is newer than its header allows") {
  BuildStage stage;
  std::string release = GENERATE("11.2", "12.1");
  CAPTURE(release);
  // Like nvcc, it takes the last -ccbin, or else the gcc on PATH.
  stage.program("cuda/bin/nvcc", cat(R"(#include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int main(int count, char** words) {
      char* flags = getenv("NVCC_APPEND_FLAGS");
      if (count > 99) puts("Cuda compilation tools, release )",
                                     release, R"(, V");
      return system(flags ? strchr(flags, '=') + 1 : count > 3 ? words[3] : "gcc") != 0;
    })"));
  stage.write("cuda/include/crt/host_config.h",
              "#if __GNUC__ > 97\n\n#error -- unsupported GNU version!\n#endif\n");
  stage.link(stage.tool("bin/gcc-98", "0", 1), "bin/gcc");
  stage.tool("bin/gcc-97", "0");
  stage.tool("bin/g++-97", "0");
  stage.environment["PATH"] = cat(stage / "bin:", stage / "cuda/bin", ":/usr/bin:/bin");
  Strings job = stage.job("nvcc k.cu ${CC:+-ccbin $CC}");
  for (const Environment& extra : {Environment{}, Environment{{"CC", "gcc"}}}) {
    Record record = expect(stage.under_run(job, extra), "launch-failed", "host-compiler",
                           {{"details.compiler_version", "98"}, {"details.newest", "97"}});
    CHECK(stage.cures(record, job, extra));
  }
  CHECK(stage.problems(stage.job("nvcc k.cu -allow-unsupported-compiler")).empty());
  CHECK(contains(stage.cudashim({"doctor", "--json"}).out, "\"host-compiler\""));
  stage.write("cuda/include/crt/host_config.h",
              "#if __GNUC__ > 98\n\n#error -- unsupported GNU version!\n#endif\n");
  CHECK(stage.problems(job).empty());
  CHECK(!contains(stage.cudashim({"doctor", "--json"}).out, "\"host-compiler\""));
}

TEST_CASE("CMake has not found nvcc, or CUDACXX names none") {
  BuildStage stage;
  SKIP_UNLESS(is_file("/usr/bin/cmake") && !is_file("/usr/bin/nvcc"),
              "it needs cmake, and no nvcc beside it");
  std::string nvcc = stage.tool("cuda/bin/nvcc", "12.4");
  stage.search(stage / "cuda");
  stage.write(
      "CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.18)\nproject(x NONE)\n"
      "if(DEFINED ENV{CUDACXX} AND NOT EXISTS $ENV{CUDACXX})\nmessage(FATAL_ERROR no)\nendif()\n"
      "if(NOT DEFINED ENV{CUDACXX})\n"
      "find_program(CMAKE_CUDA_COMPILER nvcc NO_CMAKE_SYSTEM_PATH REQUIRED)\nendif()\n");
  Strings job = stage.job("cmake -S . -B out");
  CHECK(stage.cures(
      expect(stage.under_run(job), "suspect", "not-on-path", {{"details.file", nvcc}}), job));
  Environment wrong{{"CUDACXX", stage / "gone/nvcc"}};
  job = stage.job("cmake -Bother");
  CHECK(stage.cures(expect(stage.under_run(job, wrong), "suspect", "bad-variable"), job, wrong));
}

TEST_CASE("CMake has not found cuDNN, and what else it lacks is no problem") {
  BuildStage stage;
  skip_if_installed("libcudnn.so");
  SKIP_UNLESS(is_file("/usr/bin/cmake"), "it needs cmake");
  stage.without_local_cuda();
  stage.library("cudnn/lib/libcudnn.so.9", "int dnn;");
  stage.search(stage / "cudnn");
  std::string start = "cmake_minimum_required(VERSION 3.18)\nproject(x "
                      "C)\nfind_library(CUDA_nppc_LIBRARY absent)\n";
  Strings job = stage.job("cmake -B out");
  stage.write("CMakeLists.txt", start + "message(FATAL_ERROR other)\n");
  CHECK(stage.problems(job).empty());
  stage.write("CMakeLists.txt", start + "find_library(CUDNN_LIBRARY cudnn REQUIRED)\n");
  CHECK(stage.cures(
      expect(stage.built(job), "suspect", "missing-dev-link", {{"name", "libcudnn.so"}}), job));
}

TEST_CASE("CMake finds out that there is no nvcc, for a project that can do without it") {
  BuildStage stage;
  SKIP_UNLESS(is_file("/usr/bin/cmake") && !is_file("/usr/bin/nvcc"),
              "it needs cmake, and no nvcc beside it");
  stage.without_local_cuda();
  std::string start = "cmake_minimum_required(VERSION 3.18)\nproject(x NONE)\n";
  stage.write("CMakeLists.txt", start + "include(CheckLanguage)\ncheck_language(CUDA)\n");
  CHECK(stage.problems({"cmake", "-B", "optional"}).empty());
  stage.write("CMakeLists.txt", start + "enable_language(CUDA)\n");
  CHECK(stage.problems({"cmake", "-B", "needed"}) == "nvcc");
}

TEST_CASE("CMake's NOTFOUND is started as a program") {
  BuildStage stage;
  std::string nvcc = stage.tool("cuda/bin/nvcc", "12.4");
  stage.search(stage / "cuda");
  Record record =
      expect(stage.observed({"/usr/bin/env", "CMAKE_CUDA_COMPILER-NOTFOUND"}), "launch-failed",
             "not-on-path", {{"details.entry", "CMAKE_CUDA_COMPILER"}, {"details.file", nvcc}});
  CHECK(stage.cures(record, stage.job("$CUDACXX")));
}

TEST_CASE("an extension's build script has no nvcc, or one of another major than PyTorch") {
  BuildStage stage;
  std::string torch = stage.library(packages + "torch/lib/libtorch_cuda.so", "int torch;");
  stage.write(packages + "torch/version.py",
              "__version__ = '2.5.1'\ncuda: Optional[str] = '12.4'\n");
  std::string python = stage.program("bin/python3.11",
                                     cat(R"(#include <dlfcn.h>
    #include <stdlib.h>
    int main() { dlopen(")",
                                         torch, R"(", RTLD_NOW);
                 return system("test -x $CUDA_HOME/bin/nvcc && $CUDA_HOME/bin/nvcc | grep -q ^12") != 0; })"),
                                     {"-ldl"});
  stage.tool("13/bin/nvcc", "13.0");
  stage.tool("12/bin/nvcc", "12.6");
  stage.search(stage / "13");
  stage.search(stage / "12");
  auto [home, cause] = GENERATE(table<std::string, std::string>({{"", "not-on-path"},
                                                                 {"gone", "bad-variable"},
                                                                 {"bin", "bad-variable"},
                                                                 {"13", "other-version"}}));
  SKIP_UNLESS(!is_file("/usr/bin/nvcc"), "the system has nvcc");
  stage.environment["CUDA_HOME"] = home.empty() ? "" : stage / home;
  Strings job = stage.job(python + " pip/_in_process.py build_wheel");
  stage.write("setup.py", "CppExtension('op')\n");
  CHECK(stage.problems(job).empty());
  stage.write("setup.py", "CUDAExtension('op')\n");
  CHECK(stage.cures(expect(stage.under_run(job), "suspect", cause, {{"name", "nvcc"}}), job));
  CHECK(stage.problems({python, "train.py"}).empty());
}

TEST_CASE("an extension's toolkit from wheels has no name for -lcudart, and doctor notes that") {
  BuildStage stage;
  stage.tool("cu13/bin/nvcc", "13.0");
  stage.library("cu13/lib/libcudart.so.13", "int runtime;");
  stage.environment["CUDA_HOME"] = stage / "cu13";
  CHECK(contains(stage.cudashim({"doctor", "--json"}).out, "\"missing-dev-link\""));
  stage.link("libcudart.so.13", "cu13/lib/libcudart.so");
  CHECK(!contains(stage.cudashim({"doctor", "--json"}).out, "\"missing-dev-link\""));
}

TEST_CASE("Triton needs ptxas-blackwell only in a release that has it") {
  BuildStage stage;
  stage.tool(packages + "triton/backends/nvidia/bin/ptxas", "12.4");
  std::string newest = stage.tool("cuda/bin/ptxas", "13.0");
  stage.search(stage / "cuda");
  Strings job = stage.opening({stage.library("cuda/libcudart.so.12", "int runtime;"),
                               stage.library(packages + "triton/_C/libtriton.so", "int triton;")});
  CHECK(stage.problems(job).empty());
  CHECK(stage.problems(job, {{"TRITON_LIBDEVICE_PATH", stage / "gone.bc"}}) == "libdevice.10.bc");
  stage.write(packages + "triton/knobs.py", "second = tool(\"ptxas-blackwell\")\n");
  Record record =
      expect(stage.under_run(job), "suspect", "not-on-path", {{"name", "ptxas-blackwell"}});
  CHECK(stage.after_fix(record, stage.job("$TRITON_PTXAS_BLACKWELL_PATH")) == "13.0\nbuilt\n");
  CHECK(stage.problems(job, {{"TRITON_PTXAS_BLACKWELL_PATH", newest}}).empty());
}

TEST_CASE("XLA's roots differ between JAX and the releases of TensorFlow") {
  auto [framework, version, names, root, found] =
      GENERATE(table<std::string, std::string, std::string, std::string, bool>(
          {{"tensorflow", "2.22.1", "cuda_nvcc", "nvidia/cuda_nvcc", true},
           {"tensorflow", "2.22.1", "cuda_nvcc", "nvidia/cu13", false},
           {"tensorflow", "2.22.1", "cu13", "nvidia/cu13", true},
           {"tensorflow", "2.22.1", "cuda_nvcc", "tensorflow/cuda", true},
           {"tensorflow", "2.22.1", "cuda_nvcc", "named", false},
           {"tensorflow", "2.9.1", "", "nvidia/cuda_nvcc", false},
           {"jax", "0.10.2", "", "nvidia/cu13", true},
           {"jax", "0.10.2", "", "named", true}}));
  CAPTURE(framework, version, names, root);
  BuildStage stage;
  stage.write(cat(packages, root, "/bin/ptxas"), "#!/bin/sh\n", 0755);
  stage.write(cat(packages, root, "/nvvm/libdevice/libdevice.10.bc"), "BC");
  stage.write(cat(packages, framework, '-', version, ".dist-info/RECORD"), "");
  stage.library(packages + "tensorflow/libtensorflow_framework.so.2",
                cat("const char* root = \"../nvidia/", names, "\";"));
  Strings job = stage.opening(
      {stage.library("cuda/libcudart.so.12", "int runtime;"),
       stage.library(packages + (framework == "jax" ? "jax_plugins/xla_cuda13/xla_cuda_plugin.so"
                                                    : "tensorflow/libtensorflow_cc.so.2"),
                     "int xla;")});
  CHECK(stage.problems(job, {{"CUDA_ROOT", stage / packages + "named"}, {"PATH", stage / "bin"}})
            .empty() == found);
}

} // namespace
} // namespace cudashim::test
