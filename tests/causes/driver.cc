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
                         {{"details.file", "/usr/local/nvidia/lib64/libcuda.so.1"}});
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
  Record record = expect(stage.load(steps), "load-failed", "missing-dev-link",
                         {{"details.file", "/usr/lib/wsl/lib/libcuda.so"}});
  CHECK_GOLDEN("WSL2 has a copy for a link", record["why"]);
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
  CHECK(expect(run, "load-failed", "no-driver")["details.excluded"].starts_with(stage.root));
  CHECK(run.all("redirect").empty());

  stage.search(dir_name(real));
  expect(stage.load(steps), "load-failed", "missing-dev-link", {{"details.file", real}});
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
  Record record = expect(run, "suspect", "stub-driver",
                         {{"details.file", file}, {"details.found_by", "LD_LIBRARY_PATH"}});
  CHECK(stage.after_fix(record, stage.opening(start_cuda), path) == "0\n");
}

TEST_CASE("a compat driver hides the right one, unless the GPU accepts it") {
  Stage stage;
  auto [version, gpu, fault] = GENERATE(table<std::string, std::string, std::string>(
      {{"535.104.05", "NVIDIA H100", "older than the kernel module"},
       {"570.86.10", "NVIDIA GeForce RTX 4090", "on a GeForce"},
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
                         {{"details.file", compat},
                          {"details.found_by", "LD_LIBRARY_PATH"},
                          {"details.driver", version},
                          {"details.kernel_module", "550.54.15"}});
  CHECK_GOLDEN("a compat driver " + fault, record["why"]);
  CHECK(stage.after_fix(record, stage.opening({"libcuda.so.1", "?real/"}), path) == "mapped\n");
}

TEST_CASE("the driver was upgraded under its kernel module") {
  Stage stage;
  stage.bare_machine();
  stage.kernel_module("550.54.15");
  Record record =
      expect(stage.load({stage.driver("lib", "550.90.07")}), "suspect", "driver-mismatch",
             {{"details.driver", "550.90.07"}, {"details.kernel_module", "550.54.15"}});
  CHECK_GOLDEN("an upgraded driver", words_of(record));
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
         {{"details.file", linux_driver},
          {"details.wsl_folder", "/usr/lib/wsl/lib"},
          {"fixes.1.command", put_first("LD_LIBRARY_PATH", "/usr/lib/wsl/lib")}});
}

TEST_CASE("under WSL2 the driver comes from Windows, and a tool for Windows is no use") {
  Stage stage;
  stage.bare_machine();
  stage.wsl();
  CHECK_GOLDEN("no driver under WSL2",
               words_of(expect(stage.load(start_cuda), "load-failed", "no-driver")));
  stage.write("c/CUDA v12/bin/ptxas.exe", "MZ", 0755);
  stage.and_then("mount -t tmpfs none /mnt; cp -r c /mnt");
  expect(stage.observed(stage.on_machine({"/usr/bin/env", "PATH=/mnt/c/CUDA v12/bin", "ptxas"})),
         "launch-failed", "not-installed",
         {{"details.windows_copy", "/mnt/c/CUDA v12/bin/ptxas.exe"}});
}

TEST_CASE("a container lacks the driver's compute capability") {
  Stage stage;
  stage.bare_machine();
  CHECK_GOLDEN("no driver", words_of(expect(stage.load(start_cuda), "load-failed", "no-driver")));
  stage.and_then("touch /run/.containerenv");
  CHECK_GOLDEN("no driver in a container",
               words_of(expect(stage.load(start_cuda), "load-failed", "no-driver")));
  std::string nvml = stage.library("lib/libnvidia-ml.so.1", "int nvml;");
  Record record =
      expect(stage.load(start_cuda, with(library_path(dir_name(nvml)), "NVIDIA_DRIVER_CAPABILITIES",
                                         "video,utility")),
             "load-failed", "no-driver",
             {{"details.other_part", nvml}, {"details.capability", "compute"}});
  CHECK_GOLDEN("no compute capability in a container", words_of(record));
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
  Record record = expect(run, "suspect", "old-driver",
                         {{"details.built_for", "12.x"},
                          {"details.driver", "470.82.01"},
                          {"details.driver_cuda", "11.4"}});
  CHECK_GOLDEN("an old driver", words_of(record));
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
  Record record = expect(
      stage.load(start_cuda, path), "load-failed", "damaged-file",
      {{"details.file", empty}, {"details.problem", "it is empty"}, {"details.better", good}});
  Run run = stage.load(start_cuda, exact(path));
  CHECK(run.out == "0\n");
  CHECK(run.one("redirect")["target"] == good);
  CHECK(stage.after_fix(record, stage.opening(start_cuda), path) == "0\n");
}

} // namespace
} // namespace cudashim::test
