// Programs that cannot be started or are never started, and the summary of a run.
#include "tests/causes/stage.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim::test {
namespace {

// Starts each argument in turn.
const char* const spawner = R"(#include <spawn.h>
  #include <stdio.h>
  #include <sys/wait.h>
  extern char** environ;
  int main(int argc, char** argv) {
    for (int at = 1, pid; at < argc; ++at)
      if (posix_spawnp(&pid, argv[at], 0, 0, (char*[]){argv[at], 0}, environ) == 0)
        waitpid(pid, 0, 0);
  })";

std::string tool(const Stage& stage, const std::string& path, const std::string& release = "12.4",
                 int status = 0) {
  return stage.write(path,
                     cat("#!/bin/sh\n# Cuda compilation tools, release ", release, ", V\necho ",
                         release, "; exit ", status, '\n'),
                     0755);
}

TEST_CASE("ptxas is nowhere, or in a wheel") {
  Stage stage;
  Strings job{stage.program("bin/python", spawner), "ptxas"};
  stage.environment["PATH"] = stage / "bin";
  Record record = expect(stage.observed(job), "launch-failed", "not-installed",
                         {{"fixes.0.command", job[0] + " -m pip install nvidia-cuda-nvcc-cu12"}});
  CHECK_GOLDEN("what is lost without ptxas", record["matters"]);
  std::string ptxas = tool(stage, packages + "nvidia/cuda_nvcc/bin/ptxas");
  stage.search(stage / packages);
  record = expect(stage.observed(job), "launch-failed", "not-on-path", {{"installed", ptxas}});
  CHECK(stage.after_fix(record, job) == "12.4\n");
  CHECK(stage.observed(job, exact()).out == "12.4\n");
}

TEST_CASE("ptxas may not be executed") {
  Stage stage;
  Strings job{stage.program("bin/job", spawner), tool(stage, "triton/ptxas")};
  chmod(job[1].c_str(), 0644);
  Record record =
      expect(stage.observed(job), "launch-failed", "not-executable", {{"details.file", job[1]}});
  CHECK(stage.after_fix(record, job) == "12.4\n");
}

TEST_CASE("Permission denied comes from a folder on PATH that cannot be entered") {
  Stage stage;
  std::string closed = dir_name(stage / "closed/x");
  Strings job{stage.program("bin/job", spawner), "ptxas"};
  if (getuid() == 0)
    job.insert(job.begin(), {"/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search"});
  SKIP_UNLESS(is_file(job[0]), "root needs setpriv to be kept out of a folder");
  chmod(closed.c_str(), 0);
  expect(stage.observed(job, {{"PATH", cat(closed, ':', stage / "bin")}}), "launch-failed",
         "not-installed", {{"details.closed_folder", closed}});
  chmod(closed.c_str(), 0700);
}

TEST_CASE("the first ptxas on PATH is too old, and exits with an error") {
  Stage stage;
  Strings job{stage.program("bin/job", spawner), "ptxas"};
  std::string old = tool(stage, "old/bin/ptxas", "10.1", 255);
  stage.environment["PATH"] = dir_name(old);
  CHECK(stage.observed(job).log.empty());
  std::string middle = tool(stage, "middle/bin/ptxas", "11.8"),
              newest = tool(stage, "new/bin/ptxas", "12.6");
  stage.search(stage / "middle");
  stage.search(stage / "new");
  Run run = stage.under_run(job, exact());
  CHECK(run.out == "10.1\n");
  Record record = expect(run, "launch-failed", "old-tool",
                         {{"details.file", old},
                          {"details.release", "10.1"},
                          {"details.others", cat("12.6 (", newest, "), 11.8 (", middle, ")")}});
  CHECK_GOLDEN("a tool that fails", record["headline"]);
  CHECK(stage.after_fix(record, job) == "12.6\n");
}

TEST_CASE("XLA will not find libdevice in conda's lib, or ptxas") {
  Stage stage;
  stage.write("my env/conda-meta/history", "");
  std::string libdevice = stage.write("my env/lib/libdevice.10.bc", "BC");
  stage.search(stage / "my env");
  stage.environment["PATH"] = dir_name(tool(stage, "tools/ptxas"));
  Strings job = stage.opening({stage.library(
      "my env/lib/python3.9/site-packages/tensorflow/libtensorflow_cc.so.2", "int xla;",
      {stage.library("my env/lib/libcudart.so.11.0", "int runtime;"),
       "-Wl,-rpath," + dir_name(libdevice)})});
  Record record = expect(stage.under_run(job), "suspect", "not-on-path",
                         {{"name", "libdevice.10.bc"},
                          {"details.file", libdevice},
                          {"details.layout", "/nvvm/libdevice/libdevice.10.bc"}});
  CHECK_GOLDEN("XLA without libdevice", record["headline"]);
  std::string flags = stage.after_fix(record, {"/bin/sh", "-c", "printf %s \"$XLA_FLAGS\""},
                                      {{"PATH", "/usr/bin:/bin"}});
  CHECK(flags == cat("--xla_gpu_cuda_data_dir=\"", dir_name(libdevice), '"'));
  stage.environment["XLA_FLAGS"] = flags;
  CHECK(stage.under_run(job).all("suspect").empty());
  record = expect(stage.under_run(job, {{"PATH", stage / "bin"}}), "suspect", "not-installed",
                  {{"name", "ptxas"}, {"fixes.0.command", "pip install nvidia-cuda-nvcc-cu11"}});
  CHECK_GOLDEN("XLA without ptxas", record["headline"]);
}

TEST_CASE("Triton will not find a C compiler") {
  Stage stage;
  tool(stage, packages + "triton/backends/nvidia/bin/ptxas");
  Strings job = stage.opening({stage.library("cuda/libcudart.so.12", "int runtime;"),
                               stage.library(packages + "triton/_C/libtriton.so", "int triton;")});
  stage.environment["PATH"] = stage / "bin";
  CHECK_GOLDEN("Triton without a C compiler",
               expect(stage.under_run(job), "suspect", "not-installed")["headline"]);
  expect(stage.under_run(job, {{"CC", "gcc-99"}}), "suspect", "bad-variable",
         {{"details.variable", "CC"}, {"details.value", "gcc-99"}});
  tool(stage, "bin/gcc");
  CHECK(stage.under_run(job).all("suspect").empty());
}

TEST_CASE("only a Triton that is patched as conda-forge's finds ptxas on PATH") {
  Stage stage;
  tool(stage, "venv/bin/ptxas");
  stage.environment["CC"] = tool(stage, "bin/gcc");
  Strings job = stage.opening({stage.library("cuda/libcudart.so.12", "int runtime;"),
                               stage.library(packages + "triton/_C/libtriton.so", "int triton;")});
  Environment active{{"PATH", stage / "venv/bin"}};
  CHECK(stage.under_run(job, active).one("suspect")["name"] == "ptxas");
  if (GENERATE(true, false))
    stage.write(packages + "triton/knobs.py", "found = shutil.which(self.binary)\n");
  else
    stage.write(packages + "triton/backends/nvidia/compiler.py", "found = shutil.which(binary)\n");
  CHECK(stage.under_run(job, active).all("suspect").empty());
  CHECK(stage.under_run(job, {{"PATH", stage / "bin"}}).one("suspect")["name"] == "ptxas");
}

TEST_CASE("XLA and Triton find their own tools outside a site-packages folder too") {
  Stage stage;
  tool(stage, "target/triton/backends/nvidia/bin/ptxas");
  tool(stage, "target/nvidia/cuda_nvcc/bin/ptxas");
  stage.write("target/nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "BC");
  stage.environment["PATH"] = dir_name(tool(stage, "tools/gcc"));
  Run run = stage.under_run(
      stage.opening({stage.library("cuda/libcudart.so.12", "int runtime;"),
                     stage.library("target/triton/_C/libtriton.so", "int triton;"),
                     stage.library("target/tensorflow/libtensorflow_cc.so.2", "int xla;")}));
  CHECK(run.one("summary")["problems"].empty());
}

TEST_CASE("a script whose #! line names env has Windows line endings") {
  Stage stage;
  Run run = stage.observed({stage.write("job.sh", "#!/usr/bin/env sh\r\ntrue\r\n", 0755)});
  CHECK_GOLDEN("Windows line endings", words_of(expect(run, "launch-failed", "bad-interpreter")));
}

TEST_CASE("a whole command is given as a program's name") {
  Stage stage;
  Record record = expect(stage.observed({stage.program("bin/job", spawner), "sh -c true"}),
                         "launch-failed", "not-installed", {{"details.program", "sh"}});
  CHECK_GOLDEN("a command for a name", words_of(record));
}

TEST_CASE("CUDA_HOME names a folder without nvcc, and a toolkit has it") {
  Stage stage;
  tool(stage, "the cuda/bin/nvcc");
  stage.search(stage / "the cuda");
  stage.write("env/bin/python", "");
  std::string home = stage / GENERATE("env", "gone");
  Record record = expect(
      stage.observed({"/usr/bin/env", home + "/bin/nvcc"}, {{"CUDA_HOME", home}}), "launch-failed",
      "bad-variable", {{"details.variable", "CUDA_HOME"}, {"details.value", home}});
  CHECK(stage.after_fix(record, {"/bin/sh", "-c", "\"$CUDA_HOME\"/bin/nvcc"}) == "12.4\n");
}

TEST_CASE("a virtual environment that is not activated has the program beside its python") {
  Stage stage;
  Strings job{stage.python(spawner), "ninja"};
  stage.environment["PATH"] = stage / "nothing";
  std::string ninja = tool(stage, "venv/bin/ninja");
  Record record =
      expect(stage.observed(job), "launch-failed", "not-on-path", {{"installed", ninja}});
  CHECK(stage.after_fix(record, job) == "12.4\n");
  CHECK(stage.observed(job, exact()).out == "12.4\n");
}

TEST_CASE("a malformed CUDA_HOME gives a path that cannot be started") {
  Stage stage;
  tool(stage, "home/cuda/bin/nvcc");
  std::string root = stage / "home/cuda";
  auto [value, fault] = GENERATE(table<std::string, std::string>({{":@", "colon"},
                                                                  {"@:", "colon"},
                                                                  {"@\r", "carriage return"},
                                                                  {"\"@\"", "quotes"},
                                                                  {"@/bin", "bin"},
                                                                  {"~/cuda", "~"}}));
  if (size_t at = value.find('@'); at != std::string::npos)
    value.replace(at, 1, root);
  Record record =
      expect(stage.observed({"/usr/bin/env", value + "/bin/nvcc"}, {{"CUDA_HOME", value}}),
             "launch-failed", "bad-variable", {{"fixes.0.command", "export CUDA_HOME=" + root}});
  CHECK_GOLDEN("CUDA_HOME with " + fault, record["details.problem"]);
  CHECK(stage.after_fix(record, {"/bin/sh", "-c", "$CUDA_HOME/bin/nvcc"}) == "12.4\n");
}

TEST_CASE("Python's look for another vendor's GPU is a probe") {
  Stage stage;
  stage.environment["PATH"] = stage / "bin";
  CHECK(stage.observed({stage.program("bin/python3", spawner), "rocminfo", "ninja"})
            .one("launch-failed")["name"] == "ninja");
  CHECK(stage.observed({stage.program("bin/job", spawner), "rocminfo"}).records.size() == 1);
}

TEST_CASE("the summary has what still matters, and the CUDA files that were used") {
  Stage stage;
  skip_if_installed("libcufft.so.9.0");
  skip_if_installed("libcurand.so.9.0");
  std::string runtime = stage.library("cuda/libcudart.so.9.0", "int runtime;");
  std::string moved = stage.install("moved/libcurand.so.9.0", "int curand;");
  std::string ptxas = tool(stage, "cuda/bin/ptxas");
  stage.environment["PATH"] = stage / "bin";
  std::string script = cat(stage.opening({})[0], ' ', runtime, " libcufft.so.9.0 libcurand.so.9.0;",
                           stage.program("bin/job", spawner), " ptxas ", ptxas, "; exit 3");
  Run run = stage.under_run({"/bin/bash", "-c", script}, exact());
  CHECK(run.status == 3);
  CHECK(run.one("launch-failed")["name"] == "ptxas");
  Record summary = run.one("summary");
  CHECK(summary["problems"] == "libcufft.so.9.0");
  CHECK(summary["redirects"] == "libcurand.so.9.0 -> " + moved);
  CHECK(summary["used"] == join({ptxas, runtime, moved}, "\n"));
  CHECK(summary["level"] == "warn");
}

TEST_CASE("a library that was found in the end is not a problem, and a plain job has no summary") {
  Stage stage;
  skip_if_installed("libcudart.so.9.0");
  std::string runtime = stage.library("cuda/libcudart.so.9.0", "int runtime;");
  Record summary = stage.under_run(stage.opening({"libcudart.so.9.0", runtime})).one("summary");
  CHECK(summary["problems"].empty());
  CHECK(summary["level"] == "info");
  CHECK(stage.under_run(stage.opening({})).log.empty());
}

} // namespace
} // namespace cudashim::test
