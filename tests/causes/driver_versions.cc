// Drivers whose version is not the kernel module's, or is newer than the catalog.
#include "catalog/releases.h"
#include "tests/causes/host.h"

namespace cudashim::test {
namespace {

const std::string compat_note = R"({"format":1,"CUDA version":"13.2","driver":[535,570,595]})";

std::string driver_with_note(const Stage& stage, const std::string& folder,
                             const std::string& version, const std::string& note,
                             size_t stated_size = 0) {
  std::string code =
      phrase("#define TEXT(...) #__VA_ARGS__\n"
             "__attribute__((section(\".note.cuda.fwd_compatibility\"), aligned(4), used))\n"
             "static const struct {{ unsigned sizes[3]; char owner[20], text[{}]; }}\n"
             "note = {{ {{19, {}, 0}}, \"NVIDIA Corporation\", TEXT({}) }};\n",
             note.size() + 1, stated_size ? stated_size : note.size() + 1, note);
  stage.library(cat(folder, "/libcuda.so.", version), code + returning(0, {"cuInit"}),
                {"-Wl,-soname,libcuda.so.1"});
  return stage.link("libcuda.so." + version, folder + "/libcuda.so.1");
}

std::string nvml(const Stage& stage, const std::string& folder, const std::string& version) {
  stage.library(cat(folder, "/libnvidia-ml.so.", version), "int nvml;",
                {"-Wl,-soname,libnvidia-ml.so.1"});
  return stage.link("libnvidia-ml.so." + version, folder + "/libnvidia-ml.so.1");
}

TEST_CASE("driver versions: a compat driver beside the host's is known by its note") {
  auto [kernel, model, detail, value] =
      GENERATE(table<std::string, std::string, std::string, std::string>(
          {{"570.86.10", "NVIDIA H100", "", ""},
           {"570.86.10", "NVIDIA RTX A6000", "", ""},
           {"570.86.10", "NVIDIA GeForce RTX 4090", "unsupported_gpus", "GeForce or TITAN"},
           {"550.54.15", "NVIDIA H100", "compat_branches", "535, 570, 595"}}));
  Host host;
  host.container("docker");
  host.gpu(kernel, model);
  nvml(host, "driver", kernel);
  remove_tree(host / "driver/libcuda.so.1");
  driver_with_note(host, "driver", "595.45.04", compat_note);
  Run run = host.load({"libcuda.so.1"});
  if (detail.empty()) {
    CHECK(run.log.empty());
    CHECK_FIELDS(host.doctor(), {{"findings", ""}, {"driver.cuda", "13.2"}});
    return;
  }
  Record record = expect(run, "suspect", "driver-mismatch", {{"details." + detail, value}});
  CHECK(host.after_fix(record, host.opening({"libcuda.so.1", "?libcuda.so." + kernel})) ==
        "mapped\n");
}

TEST_CASE("driver versions: a compat driver without a note is known by where it is bound from") {
  Host host;
  host.kernel_module("535.104.05");
  host.environment["LD_LIBRARY_PATH"] = dir_name(host.driver("system", "550.54.15"));
  expect(host.load({"libcuda.so.1"}), "suspect", "driver-mismatch");
  host.driver("cuda/compat", "550.54.15");
  host.and_then("mount --bind cuda/compat/libcuda.so.550.54.15 system/libcuda.so.550.54.15");
  CHECK(host.load({"libcuda.so.1"}).log.empty());
}

TEST_CASE("driver versions: a damaged note counts as none") {
  auto [note, size] = GENERATE(table<std::string, size_t>(
      {{compat_note, 0xffffffff}, {compat_note, 20}, {R"({"format":2,"driver":[570]})", 0}}));
  Host host;
  host.kernel_module("570.86.10");
  expect(host.load({driver_with_note(host, "lib", "595.45.04", note, size)}), "suspect",
         "driver-mismatch", {{"details.driver", "595.45.04"}});
}

TEST_CASE("driver versions: an upgrade without a reboot is one problem, with no file to move") {
  Host host;
  std::string model = GENERATE("NVIDIA H100", "NVIDIA GeForce RTX 4090");
  host.gpu("570.86.10", model);
  remove_tree(host / "driver");
  driver_with_note(host, "driver", "595.45.04", compat_note);
  nvml(host, "driver", "595.45.04");
  CHECK_FIELDS(host.problem(),
               {{"name", model == "NVIDIA H100" ? "libnvidia-ml.so.1" : "libcuda.so.1"},
                {"cause", "driver-mismatch"},
                {"details.driver", "595.45.04"},
                {"fixes.0.command", ""}});
}

TEST_CASE("driver versions: a stale NVML hides the right one") {
  Host host;
  host.gpu();
  nvml(host, "driver", "550.54.15");
  CHECK(host.doctor()["findings"].empty());
  std::string stale = nvml(host, "old", "535.104.05");
  Environment path = library_path(cat(dir_name(stale), ':', host / "driver"));
  Record record = host.problem(path);
  CHECK_FIELDS(record, {{"cause", "driver-mismatch"}, {"details.file", stale}});
  CHECK(host.findings_after_fix(record, path).empty());
}

TEST_CASE("driver versions: a driver that is newer than the catalog is never too old") {
  const CudaRelease& last = cuda_releases().back();
  Host host;
  std::string version = cat(last.driver + GENERATE(5, 300), ".10.01");
  host.gpu(version);
  CHECK_FIELDS(host.doctor(),
               {{"findings", ""}, {"driver.cuda", to_string(last.release) + " or later"}});
  std::string runtime =
      host.release(cat("cuda/libcudart.so.", last.release.major + 1), ".0.1", "int runtime;");
  CHECK(host.load({runtime, "libcuda.so.1"}).log.empty());
  CHECK_FALSE(newest_cuda_of_branch(last.driver + 5));
  CHECK(newest_cuda_of_branch(last.driver) == last.release);
}

} // namespace
} // namespace cudashim::test
