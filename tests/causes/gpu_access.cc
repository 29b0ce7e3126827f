// Containers, devices and variables that keep a process from its GPU.
#include "tests/causes/host.h"

namespace cudashim::test {
namespace {

TEST_CASE("gpu access: each kind of container gets its own advice") {
  Host host;
  std::string kind = GENERATE("docker", "podman", "apptainer", "kubernetes", "enroot");
  host.container(kind);
  std::string words = words_of(expect(host.load({"libcuda.so.1"}), "load-failed", "no-driver"));
  host.gpu();
  if (kind == "apptainer")
    host.and_then("cp -a driver/. /.singularity.d/libs");
  CHECK(host.doctor()["findings"].empty());
  Record part = expect(host.load({"libnvcuvid.so.1"}), "load-failed", "no-driver");
  CHECK_GOLDEN("advice for " + kind, cat(words, '\n', words_of(part)));
}

TEST_CASE("gpu access: each part of the driver has its capability") {
  Host host;
  host.container("docker");
  host.gpu();
  for (const auto& [name, capability] : Environment{{"libnvidia-fbc.so.1", "graphics"},
                                                    {"libnvidia-eglcore.so.550.54.15", "graphics"},
                                                    {"libnvidia-tls.so.550.54.15", "graphics"},
                                                    {"libnvidia-rtcore.so.550.54.15", "graphics"},
                                                    {"libnvidia-ngx.so.1", "ngx"},
                                                    {"libnvidia-cfg.so.1", "utility"},
                                                    {"libnvidia-encode.so.1", "video"},
                                                    {"libnvidia-nvvm.so.4", "compute"},
                                                    {"libnvidia-unheard-of.so.1", ""}})
    expect(host.load({name}), "load-failed", "no-driver", {{"details.capability", capability}});
  Run run = host.load({"libnvidia-encode.so.1"}, {{"NVIDIA_DRIVER_CAPABILITIES", "all"}});
  CHECK_GOLDEN("a part that the host lacks", words_of(run.one("load-failed")));
}

TEST_CASE("gpu access: Docker on WSL2 and Jetson have other devices") {
  Host host;
  host.container("docker");
  host.environment["LD_LIBRARY_PATH"] =
      dir_name(host.library("lib/libcuda.so.1", returning(0, {"cuInit"})));
  CHECK_FIELDS(host.problem(), {{"name", "nvidia.ko"}, {"cause", "no-driver"}});
  std::string device = GENERATE("/dev/dxg", "/dev/nvhost-ctrl-gpu", "/dev/nvgpu/igpu0/ctrl");
  host.and_then(cat("mkdir -p ", dir_name(device), "; touch ", device));
  CHECK(host.doctor({{"CUDA_VISIBLE_DEVICES", "0"}})["findings"].empty());
  host.and_then("chmod 0 " + device);
  host.drop_root();
  CHECK_FIELDS(host.problem(), {{"cause", "unreadable"}, {"details.device", device}});
}

TEST_CASE("gpu access: an image's Linux driver hides that of Windows") {
  Host host;
  host.container("docker");
  host.and_then("touch /dev/dxg");
  std::string own = host.driver("image", "535.104.05");
  std::string windows = host.library("windows/libcuda.so.1", returning(0, {"cuInit"}));
  Environment path = library_path(cat(dir_name(own), ':', dir_name(windows)));
  Record record = host.problem(path);
  CHECK_FIELDS(record, {{"cause", "driver-mismatch"}, {"details.file", own}});
  CHECK(host.findings_after_fix(record, path).empty());
}

TEST_CASE("gpu access: Jetson has its own runtime and version numbers") {
  Host host;
  host.container("docker");
  host.and_then("mkdir -p /sys/module/nvgpu");
  CHECK_GOLDEN("advice for Docker on Jetson", words_of(host.problem()));
  host.kernel_module("540.4.0", "Orin");
  host.and_then("touch /dev/nvhost-ctrl-gpu /dev/nvidia0");
  CHECK_FIELDS(host.doctor(library_path(dir_name(host.driver("tegra", "540.3.0")))),
               {{"findings", ""}, {"driver.version", "540.3.0"}, {"driver.cuda", ""}});
}

TEST_CASE("gpu access: NVIDIA_VISIBLE_DEVICES counts only if the GPU is missing") {
  Host host;
  host.container("docker");
  host.gpu();
  host.environment["NVIDIA_VISIBLE_DEVICES"] = "void";
  CHECK(host.doctor()["findings"].empty());
  host.and_then("rm /dev/nvidia0");
  CHECK_FIELDS(host.problem(), {{"cause", "no-driver"},
                                {"details.kernel_module", "550.54.15"},
                                {"details.visible_devices", "void"}});
}

TEST_CASE("gpu access: an image has kept the empty files that a driver was mounted on") {
  Host host;
  host.container("docker");
  host.write("lib/libcuda.so.515.43.04", "");
  host.link("libcuda.so.515.43.04", "lib/libcuda.so.1");
  host.write("lib/libnvidia-ml.so.1", "");
  Record record = expect(host.load({"libcuda.so.1"}, library_path(host / "lib")), "load-failed",
                         "damaged-file", {{"details.problem", "it is empty"}});
  CHECK_GOLDEN("an empty driver in an image", words_of(record));
}

TEST_CASE("gpu access: a device is refused, but not those of other jobs") {
  Host host;
  host.gpu();
  auto [closed, named] =
      GENERATE(table<std::string, std::string>({{"/dev/nvidia1", ""},
                                                {"/dev/nvidia?", "/dev/nvidia0"},
                                                {"/dev/nvidiactl", "/dev/nvidiactl"}}));
  host.and_then("touch /dev/nvidia1; chmod 0 " + closed);
  host.drop_root();
  CHECK_FIELDS(host.doctor(), {{"findings.0.cause", named.empty() ? "" : "unreadable"},
                               {"findings.0.details.device", named}});
}

TEST_CASE("gpu access: nvidia-uvm is missing, and nothing can make it") {
  Host host;
  host.gpu();
  host.and_then("rm /dev/nvidia-uvm");
  const std::map<std::string, std::string> missing{{"cause", "no-driver"},
                                                   {"details.device", "/dev/nvidia-uvm"}};
  CHECK(host.doctor()["findings"].empty());
  SECTION("root in a container cannot load the module") {
    host.container("docker");
    host.and_then("mount --bind " + host.write("devices", "195 nvidia\n") + " /proc/devices");
    CHECK_FIELDS(host.problem(), missing);
  }
  SECTION("a user needs a setuid nvidia-modprobe") {
    std::string maker = host.write("bin/nvidia-modprobe", "#!/bin/sh\n: >/dev/nvidia-uvm\n", 0755);
    host.write("bin/sudo", "#!/bin/sh\nexec \"$@\"\n", 0755);
    host.lay_over("bin", "/usr/bin");
    host.drop_root();
    Record record = host.problem();
    CHECK_FIELDS(record, missing);
    CHECK(host.findings_after_fix(record, {{"PATH", host / "bin"}}).empty());
    REQUIRE(host.run({"/bin/chmod", "u+s", maker}).status == 0);
    CHECK(host.doctor()["findings"].empty());
  }
}

TEST_CASE("gpu access: the card has no kernel driver, or the wrong one") {
  Host host;
  host.write("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n");
  host.write("sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n");
  host.and_then("cp -a sys/. /sys");
  Environment path = library_path(dir_name(host.driver("driver", "550.54.15")));
  SECTION("nouveau") {
    host.write("sys/nouveau/.keep", "");
    host.link("/sys/nouveau", "sys/bus/pci/devices/0000:01:00.0/driver");
    for (const Environment& extra : {Environment{}, path})
      CHECK_FIELDS(host.problem(extra),
                   {{"cause", "no-driver"}, {"details.kernel_driver", "nouveau"}});
  }
  SECTION("after a kernel upgrade") {
    std::string kernel(trim(text_in("/proc/sys/kernel/osrelease", 256)));
    std::string list = cat("libs/modules/", kernel, "/modules.dep");
    host.write(list, "kernel/drivers/platform/x86/nvidia-wmi-ec-backlight.ko:\n");
    host.lay_over("libs", real_path("/lib"));
    CHECK_FIELDS(host.problem(path), {{"cause", "no-driver"}, {"details.kernel", kernel}});
    host.write(list, "updates/dkms/nvidia.ko.zst:\n");
    CHECK_FIELDS(host.problem(path), {{"cause", "no-driver"}, {"details.kernel", ""}});
  }
}

TEST_CASE("gpu access: CUDA_VISIBLE_DEVICES is read as CUDA reads it") {
  Host host;
  host.gpu();
  host.and_then("touch /dev/nvidia1");
  const std::string name = "CUDA_VISIBLE_DEVICES";
  for (const char* value : {"0", "1,0", "0, 1", "0,", "0,-1,7", "GPU-8932f937", "MIG-1a2b"})
    CHECK(host.doctor({{name, value}})["findings"].empty());
  for (const auto& [value, level] : Environment{{"", "info"},
                                                {"-1", "info"},
                                                {"1,2", "info"},
                                                {"2", "warn"},
                                                {"0,0", "warn"},
                                                {"\"0\"", "warn"},
                                                {"cuda:0", "warn"},
                                                {"99999999999999999999", "warn"}}) {
    CAPTURE(value);
    Record record = host.problem({{name, value}});
    CHECK_FIELDS(record, {{"name", name}, {"cause", "bad-variable"}, {"level", level}});
    CHECK(host.findings_after_fix(record, {{name, value}}).empty());
  }
  CHECK(host.problem({{name, ""}, {"SLURM_JOB_ID", "7"}})["fixes.0.command"].empty());
}

} // namespace
} // namespace cudashim::test
