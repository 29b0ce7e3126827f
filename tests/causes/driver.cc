// The driver, on machines that are staged in a private mount namespace.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings start_cuda{"libcuda.so.1", "+cuInit"};

std::string stub(const Stage& stage, const std::string& path) {
  return stage.library(path, returning(34, {"cuInit"}), {"-nostdlib", "-Wl,-soname,libcuda.so.1"});
}

TEST_CASE("the driver is in a folder that nothing searches") {
  Stage stage;
  stage.driver("mounted/lib64", "550.54.15");
  stage.bare_machine();
  stage.and_then("cp -a mounted /usr/local/nvidia");
  stage.environment.erase("CUDASHIM_SEARCH_DEFAULTS");
  Record record = expect(stage.load(start_cuda), "load-failed", "not-on-path",
                         {"/usr/local/nvidia/lib64/libcuda.so.1"});
  CHECK(stage.after_fix(record, stage.opening(start_cuda)) == "0\n");
  CHECK(stage.load(start_cuda, exact()).out == "0\n");
}

TEST_CASE("WSL2 has copies where the driver's links should be") {
  Stage stage;
  stage.copy(stage.library("wsl/lib/libcuda.so.1", returning(0, {"cuInit"})), "wsl/lib/libcuda.so");
  stage.bare_machine();
  stage.wsl();
  stage.environment.erase("CUDASHIM_SEARCH_DEFAULTS");
  CHECK(stage.load(start_cuda).log.empty());
  Strings steps{"libcuda.so", "+cuInit"};
  Record record =
      expect(stage.load(steps), "load-failed", "missing-dev-link", {"WSL2", "as a copy"});
  CHECK(stage.after_fix(record, stage.opening(steps)) == "0\n");
  CHECK(stage.load(steps, exact()).out == "0\n");
}

TEST_CASE("no decoy is taken for the driver") {
  Stage stage;
  stage.bare_machine();
  std::string real = stage.driver("real", "550.54.15");
  stage.altered(real, "i386/libcuda.so.1", 4, "\x01");
  stub(stage, "stubs/libcuda.so");
  stub(stage, "copied/libcuda.so");
  stage.write("man7/libcuda.so.7", ".TH LIBCUDA.SO 7\n");
  stage.driver("compat", "570.1.1");
  for (const char* folder : {"i386", "stubs", "copied", "man7", "compat"})
    stage.search(stage / folder);
  Strings steps{"libcuda.so", "+cuInit"};
  Run run = stage.load(steps, rule("auto"));
  expect(run, "load-failed", "no-driver", {"does not count"});
  CHECK(run.all("redirect").empty());

  stage.search(dir_name(real));
  expect(stage.load(steps), "load-failed", "missing-dev-link", {real});
  run = stage.load(steps, exact());
  CHECK(run.out == "0\n");
  CHECK(run.one("redirect")["target"] == real);
}

TEST_CASE("the stub driver loads") {
  Stage stage;
  stage.bare_machine();
  std::string file = stub(stage, GENERATE("cuda/lib64/stubs/libcuda.so.1", "copied/libcuda.so.1"));
  Environment path =
      library_path(cat(dir_name(file), ':', dir_name(stage.driver("real", "550.54.15"))));
  Run run = stage.load(start_cuda, exact(path));
  CHECK(run.out == "34\n");
  Record record = expect(run, "suspect", "stub-driver", {file + " (from LD_LIBRARY_PATH)"});
  CHECK(stage.after_fix(record, stage.opening(start_cuda), path) == "0\n");
}

TEST_CASE("a compat driver hides the right one, unless the GPU accepts it") {
  Stage stage;
  auto [version, gpu, fault] = GENERATE(table<std::string, std::string, std::string>(
      {{"535.104.05", "NVIDIA H100", "must be the newer one"},
       {"570.86.10", "NVIDIA GeForce RTX 4090", "GeForce"},
       {"570.86.10", "NVIDIA H100", ""}}));
  stage.bare_machine();
  stage.kernel_module("550.54.15", gpu);
  std::string compat = stage.driver("cuda/compat", version);
  Environment path =
      library_path(cat(dir_name(compat), ':', dir_name(stage.driver("real", "550.54.15"))));
  Run run = stage.load(start_cuda, path);
  if (fault.empty()) {
    CHECK(run.log.empty());
    return;
  }
  Record record = expect(run, "suspect", "driver-mismatch",
                         {compat + " (from LD_LIBRARY_PATH)", version, "550.54.15", fault});
  CHECK(stage.after_fix(record, stage.opening({"libcuda.so.1", "?real/"}), path) == "mapped\n");
}

TEST_CASE("the driver was upgraded under its kernel module") {
  Stage stage;
  stage.bare_machine();
  stage.kernel_module("550.54.15");
  expect(stage.load({stage.driver("lib", "550.90.07")}), "suspect", "driver-mismatch",
         {"550.90.07", "550.54.15", "reboot"});
  CHECK(stage.load({stage.driver("right", "550.54.15")}).log.empty());
}

TEST_CASE("a Linux driver is installed inside WSL2") {
  Stage stage;
  stage.library("wsl/lib/libcuda.so.1", returning(0, {"cuInit"}));
  stage.bare_machine();
  stage.wsl();
  std::string linux_driver = stage.driver("apt", "535.104.05");
  Environment path = library_path(dir_name(linux_driver));
  expect(stage.load(start_cuda, path), "suspect", "driver-mismatch",
         {linux_driver, "is a Linux driver", "export LD_LIBRARY_PATH=/usr/lib/wsl/lib"});
}

TEST_CASE("under WSL2 the driver comes from Windows, and a tool for Windows is no use") {
  Stage stage;
  stage.bare_machine();
  stage.wsl();
  expect(stage.load(start_cuda), "load-failed", "no-driver", {"driver on Windows"});
  stage.write("c/CUDA v12/bin/ptxas.exe", "MZ", 0755);
  stage.and_then("mount -t tmpfs none /mnt; cp -r c /mnt");
  expect(stage.observed(stage.on_machine({"/usr/bin/env", "PATH=/mnt/c/CUDA v12/bin", "ptxas"})),
         "launch-failed", "not-installed", {"/mnt/c/CUDA v12/bin/ptxas.exe is for Windows"});
}

TEST_CASE("a container lacks the driver's compute capability") {
  Stage stage;
  stage.bare_machine();
  expect(stage.load(start_cuda), "load-failed", "no-driver", {"install the NVIDIA driver"});
  stage.and_then("touch /run/.containerenv");
  expect(stage.load(start_cuda), "load-failed", "no-driver", {"--gpus all"});
  std::string nvml = stage.library("lib/libnvidia-ml.so.1", "int nvml;");
  expect(stage.load(start_cuda, with(library_path(dir_name(nvml)), "NVIDIA_DRIVER_CAPABILITIES",
                                     "video,utility")),
         "load-failed", "no-driver",
         {nvml, "\"compute\"", "NVIDIA_DRIVER_CAPABILITIES=video,utility,compute"});
}

TEST_CASE("an absent driver is one finding, however many ask for it") {
  Stage stage;
  stage.bare_machine();
  std::string user = stage.consumer("app/libuser.so", "libcuda.so.1", {"cuInit"});
  CHECK(stage.load({"libcuda.so", "libcuda.so.1", user, "libnvidia-ml.so.1"}).records.size() == 1);
}

TEST_CASE("the driver is older than the runtime needs") {
  Stage stage;
  stage.bare_machine();
  std::string runtime = stage.release("cuda/libcudart.so.12", ".8.90", "int runtime;");
  Run run = stage.load({runtime, stage.driver("old", "470.82.01")}, rule("auto"));
  expect(run, "suspect", "old-driver",
         {"CUDA 12.x", "470.82.01 supports CUDA 11.4", "525 or later"});
  CHECK(run.all("redirect").empty());
  CHECK(stage.load({runtime, stage.driver("enough", "525.60.13")}).log.empty());
}

TEST_CASE("an empty driver file ends the search, and a cut-off one is never offered") {
  Stage stage;
  stage.bare_machine();
  std::string good = stage.driver("good", "550.54.15");
  std::string empty = stage.write("first/libcuda.so.1", "");
  stage.search(dir_name(stage.write("cut/libcuda.so.1", read_file(good, 6000).value_or(""))));
  Environment path = library_path(cat(dir_name(empty), ':', dir_name(good)));
  Record record = expect(stage.load(start_cuda, path), "load-failed", "damaged-file",
                         {empty, "it is empty", good});
  Run run = stage.load(start_cuda, exact(path));
  CHECK(run.out == "0\n");
  CHECK(run.one("redirect")["target"] == good);
  CHECK(stage.after_fix(record, stage.opening(start_cuda), path) == "0\n");
}

} // namespace
} // namespace cudashim::test
