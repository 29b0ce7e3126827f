// A fix must work as it is pasted, in whichever shell and folder the user is.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings sgemm{"cublasSgemm_v2"};

std::string first_fix(const Run& run) {
  return run.one("load-failed")["fix"];
}

TEST_CASE("a library is preloaded from a folder with a blank and a quote") {
  Stage stage;
  std::string big = stage.library(
      "Ann's env/libbig.so.1", "__thread char big[65536]; int answer(void) { return big[9] + 5; }",
      {"-ftls-model=initial-exec"});
  Record record = expect(stage.load({big}), "load-failed", "static-tls", {});
  CHECK(stage.after_fix(record, stage.opening({big, "+answer"})) == "5\n");
}

TEST_CASE("the fix for a shadowing copy uncovers no other, and loses no library") {
  Stage stage;
  std::string name = "libnvJitLink.so.99";
  std::string good = stage.library("wheel/" + name, returning(7, {"newer"}));
  stage.library("first/" + name, returning(0, {"older"}));
  stage.library("second/" + name, returning(0, {"older"}));
  std::string user =
      stage.library("wheel/libuser.so", "int newer(void); int answer(void) { return newer(); }",
                    {good, stage.library("first/libown.so", "int own;"), runpath("$ORIGIN")});
  Environment path = library_path(cat(stage / "first", ':', stage / "second"));
  Record record = expect(stage.load({user}, path), "load-failed", "shadowed", {});
  CHECK(stage.after_fix(record, stage.opening({user, "+answer"}), path) == "7\n");
}

TEST_CASE("a stub driver that an RPATH leads to is got past") {
  Stage stage;
  stage.bare_machine();
  std::string stub = stage.library("stubs/libcuda.so.1", returning(34, {"cuInit"}));
  std::string user =
      stage.library("app/libuser.so", "int cuInit(void); int answer(void) { return cuInit(); }",
                    {stub, "-Wl,--disable-new-dtags,-rpath," + dir_name(stub)});
  stage.search(dir_name(stage.driver("real", "550.54.15")));
  Record record = expect(stage.load({user}), "suspect", "stub-driver", {stub});
  CHECK(stage.after_fix(record, stage.opening({user, "+answer"})) == "0\n");
}

TEST_CASE("a damaged file is not removed for a copy that the loader would not find") {
  Stage stage;
  std::string damaged = stage.write("lib/libcufft.so.9.1", "half");
  stage.install("cuda/libcufft.so.9.1", returning(4, {"answer"}));
  Strings steps{"libcufft.so.9.1", "+answer"};
  Environment path = library_path(dir_name(damaged));
  Record record = expect(stage.load(steps, path), "load-failed", "damaged-file", {});
  CHECK(stage.after_fix(record, stage.opening(steps), path) == "4\n");
  CHECK(is_file(damaged));
  CHECK(first_fix(stage.load({damaged})).starts_with("reinstall"));

  stage.write(packages + "nvidia_cufft_cu12-9.1.0.dist-info/RECORD",
              "nvidia/cufft/lib/libcufft.so.9.1,sha256=x,1\n");
  CHECK_CONTAINS(
      first_fix(stage.load({stage.write(packages + "nvidia/cufft/lib/libcufft.so.9.1", "")})),
      "--force-reinstall --no-deps 'nvidia-cufft-cu12==9.1.0'");
}

TEST_CASE("a linker's script is no damaged library") {
  Stage stage;
  stage.library("lib/libplain.so.6", "int plain;");
  stage.write("lib/libplain.so", "/* GNU ld script */\nGROUP ( libplain.so.6 )\n");
  expect(stage.load({"libplain.so"}, library_path(stage / "lib")), "load-failed", "damaged-file",
         {"script for the linker", "open libplain.so.6"});
}

TEST_CASE("a link is made over a dangling one, or in the user's own folder") {
  Stage stage;
  stage.install("cuda/libcufft.so.9.1.85", returning(4, {"answer"}),
                {"-Wl,-soname,libcufft.so.9.1"});
  if (GENERATE(true, false))
    stage.link("libcufft.so.9.1.7", "cuda/libcufft.so.9.1");
  else
    stage.and_then("mount --bind cuda cuda; mount -o remount,bind,ro cuda");
  Strings steps{"libcufft.so.9.1", "+answer"};
  Record record = expect(stage.load(steps), "load-failed", "not-on-path", {});
  CHECK(stage.after_fix(record, stage.opening(steps)) == "4\n");
}

TEST_CASE("LD_LIBRARY_PATH is not offered for a library that is opened by its path") {
  Stage stage;
  std::string there = stage.install("cuda/libcufft.so.9.1", returning(4, {"answer"}));
  expect(stage.load({stage / "gone/libcufft.so"}), "load-failed", "not-on-path",
         {"not at that path, but at " + there, "correct the setting"});
  Strings steps{stage / "cuda/libcufft.so", "+answer"};
  Record record = expect(stage.load(steps), "load-failed", "missing-dev-link", {});
  CHECK(stage.after_fix(record, stage.opening(steps)) == "4\n");
}

TEST_CASE("the same soname for another CUDA major is another version") {
  Stage stage;
  auto [soname, words] = GENERATE(table<std::string, std::string>(
      {{"libcusparse.so.12", "built for CUDA 12.x; this machine has CUDA 13.x"},
       {"libcudnn.so.9", "cuDNN 9.x for CUDA 12.x; this machine has cuDNN 9.x for CUDA 13.x"}}));
  std::string runtime = stage.library("app/libcudart.so.12", "int runtime;");
  std::string user = stage.late_consumer("app/libuser.so", soname, {"create"});
  stage.install("new/" + soname, returning(13, {"create"}),
                {stage.library("new/libnvJitLink.so.13", "int link;"), runpath("$ORIGIN")});
  Strings steps{runtime, user, "+answer"};
  expect(stage.load(steps), "load-failed", "other-version", {words});
  stage.install("old/" + soname, returning(12, {"create"}));
  Record record = expect(stage.load(steps), "load-failed", "not-on-path", {});
  CHECK(stage.after_fix(record, stage.opening(steps)) == "12\n");
}

TEST_CASE("a wheel goes into the job's environment, and onto the loader's path") {
  Stage stage;
  std::string python = stage.python();
  stage.environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
  stage.write("base/conda-meta/history", "");
  std::string user = stage.consumer(packages + "engine/libengine.so", "libcublas.so.11", sgemm);
  auto command = [&](const std::string& library, const Environment& extra = {}) {
    std::string fix = first_fix(stage.observed({python, library}, extra));
    return fix.substr(fix.find('(') + 1, fix.rfind(')') - fix.find('(') - 1);
  };
  CHECK(command("libcublas.so.11") == command(user));
  CHECK(command(user).starts_with(python + " -m pip install nvidia-cublas-cu11 && export"));
  CHECK(command(stage.consumer(packages + "torch/lib/libtorch.so", "libcublas.so.11", sgemm,
                               {runpath("$ORIGIN/../../nvidia/cublas/lib")}))
            .ends_with("nvidia-cublas-cu11"));
  stage.write("venv/pyvenv.cfg", "home = /base/bin\nuv = 0.9.0\n");
  CHECK(command(user).starts_with(cat("uv pip install -p ", python, " nvidia-cublas-cu11")));

  std::string wheel = stage.library("wheel/libcublas.so.11", returning(11, sgemm));
  stage.write("venv/bin/pip",
              cat("#!/bin/sh\ninstall -Dt ", stage / packages, "nvidia/cublas/lib ", wheel), 0755);
  Environment active{{"PATH", stage / "venv/bin:/usr/bin:/bin"}};
  CHECK(command(user, active).starts_with("pip install"));
  CHECK(stage.after_fix({{{"fix", command(user, active)}}}, {python, user, "+answer"}, active) ==
        "11\n");
}

TEST_CASE("a conda package that has lost a file is installed again by force") {
  Stage stage;
  std::string user = stage.consumer(packages + "fw/ext.so", "libcublas.so.11", sgemm,
                                    {runpath(stage / "venv/lib")});
  stage.write("venv/conda-meta/libcublas-dev-11.1-0.json", R"({"files": ["lib/libcublas.so"]})");
  stage.write(
      "venv/conda-meta/libcublas-11.1-h1_0.json",
      R"({"channel": "nvidia", "files": ["lib/libcublas.so.11", "lib/libcublas.so.11.1"]})");
  std::string command = cat("conda install -p ", stage / "venv", " -c nvidia --force-reinstall ",
                            shell_quote("libcublas=11.1=h1_0"));
  stage.environment["PATH"] = stage / "bin";
  CHECK(expect(stage.load({user}), "load-failed", "removed-file", {})["fix"] == command);
  stage.link("libcublas.so.11.1", "venv/lib/libcublas.so.11");
  CHECK(expect(stage.load({user}), "load-failed", "dangling-link", {})["fix"] == command);
  stage.write("venv/lib/libcublas.so.11.1", "half");
  CHECK(expect(stage.load({user}), "load-failed", "damaged-file", {})["fix"] == command);

  std::string job = stage.program("venv/bin/job", R"(#include <unistd.h>
      int main(void) { return execlp("ptxas", "ptxas", NULL); })");
  CHECK_LACKS(stage.observed({job}).one("launch-failed")["fix"], "--force-reinstall");
  stage.write("venv/conda-meta/cuda-nvcc-tools-12.9.86-h2_0.json", R"({"files": ["bin/ptxas"]})");
  CHECK_CONTAINS(stage.observed({job}).one("launch-failed")["fix"],
                 "-c conda-forge --force-reinstall " + shell_quote("cuda-nvcc-tools=12.9.86=h2_0"));
}

TEST_CASE("only a package that has the soname is offered") {
  Stage stage;
  std::string runtime = stage.library("cuda/libcudart.so.11.0", "int runtime;");
  auto fix = [&](const std::string& soname) {
    return first_fix(stage.load({runtime, stage.consumer(packages + "fw/ext.so", soname, {"f"})}));
  };
  for (const char* soname :
       {"libnvrtc.so.11.1", "libcusolver.so.10", "libcudnn.so.7", "libnvinfer.so.7"})
    CHECK_LACKS(fix(soname), "pip install");
  CHECK_CONTAINS(fix("libnvrtc.so.11.2"), "pip install nvidia-cuda-nvrtc-cu11)");
  CHECK_CONTAINS(fix("libnvrtc-builtins.so.12.1"), "nvidia-cuda-nvrtc-cu12==12.1.*");
  CHECK_CONTAINS(fix("libcudnn.so.8"), "nvidia-cudnn-cu11==8.*");

  stage.write("venv/conda-meta/history", "");
  CHECK_CONTAINS(fix("libnvrtc.so.11.1"), "cudatoolkit=11.1");
  CHECK_LACKS(fix("libcublas.so.9.0"), "cudatoolkit");
}

} // namespace
} // namespace cudashim::test
