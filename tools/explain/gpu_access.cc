// cuInit needs the kernel module, /dev/nvidiactl, /dev/nvidia-uvm and a device for each GPU. The
// driver's library loads the modules and makes the devices by itself if it runs as root, and
// otherwise through the setuid program nvidia-modprobe. So a missing device is a problem only where
// neither can work. WSL2 and Jetson have other devices.
#include "explain/gpu_access.h"

#include "base/files.h"
#include "explain/containers.h"
#include "explain/explain.h"
#include "inventory/machine.h"
#include "inventory/programs.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr char uvm_device[] = "/dev/nvidia-uvm";
constexpr char device_maker[] = "/usr/bin/nvidia-modprobe";

bool device_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

Finding cuda_will_not_start(const std::string& name, const std::string& headline, Cause cause) {
  Finding finding = suspect(name, headline, std::move(cause));
  finding.matters = "CUDA will not start, and the job fails or runs on the CPU";
  return finding;
}

// This is how a driver is lost in a kernel upgrade.
std::optional<Cause> module_not_built() {
  std::string kernel(trim(text_in("/proc/sys/kernel/osrelease", 256)));
  std::string modules = text_in(cat("/lib/modules/", kernel, "/modules.dep"), 16 << 20);
  // Debian names the module after its package.
  for (const char* name : {"/nvidia.ko", "/nvidia-current", "/nvidia-tesla", "/nvidia-legacy"})
    if (modules.empty() || contains(modules, name))
      return std::nullopt;
  return Cause(
      CauseId::no_driver,
      {"the NVIDIA kernel module is not installed for the running kernel, {kernel}", kernel},
      {"install this kernel's headers, then reinstall the driver and reboot",
       "boot the kernel that the driver was installed for"});
}

std::optional<Cause> no_gpu_visible(const Environment& environment) {
  if (!gpu_devices().empty() || in_wsl())
    return std::nullopt;
  std::string kernel = kernel_driver_version();
  Message nothing("there is no NVIDIA kernel module and no device such as /dev/nvidia0");
  // Every container on a host sees the host's kernel module.
  if (container_of(environment) != Container::none)
    return container_without_gpu(
        kernel.empty()
            ? nothing
            : Message("the host has kernel module {kernel_module}, but the container has no device "
                      "such as /dev/nvidia0",
                      kernel),
        environment);
  if (!kernel.empty())
    return std::nullopt;
  if (std::optional<Cause> cause = gpu_held_by_other_driver())
    return cause;
  Fix load(action::Run{{"sudo", "modprobe", "nvidia"}});
  if (drivers_of_cards().empty()) {
    load.text = "if this machine has one";
    return Cause(CauseId::no_driver, nothing, {"run on a machine with a GPU", load});
  }
  load.text = "\"Key was rejected\" means that Secure Boot needs a signed module";
  return module_not_built().value_or(
      Cause(CauseId::no_driver,
            "the machine has an NVIDIA GPU, but the kernel module is not loaded", {load}));
}

std::optional<Cause> no_uvm_device(const Environment& environment) {
  if (numbered_devices().empty() || device_exists(uvm_device) || on_jetson())
    return std::nullopt;
  struct stat maker;
  bool has_maker = stat(device_maker, &maker) == 0;
  bool can_make = geteuid() == 0 || (has_maker && (maker.st_mode & S_ISUID));
  if (container_of(environment) == Container::none) {
    if (can_make)
      return std::nullopt;
    return Cause(
        CauseId::no_driver,
        {"{device} is missing, and only root or a setuid {} can make it", uvm_device, device_maker},
        {has_maker ? Fix(action::Run{{"sudo", device_maker, "-u", "-c=0"}})
                   : Fix("install the driver's package nvidia-modprobe")});
  }
  // Root in a container may make a device, but cannot load a module.
  std::string registered = text_in("/proc/devices", 64 << 10);
  if (can_make && (!contains(registered, " nvidia") || contains(registered, " nvidia-uvm")))
    return std::nullopt;
  return Cause(CauseId::no_driver, {"the container has a GPU, but not {device}", uvm_device},
               {"run nvidia-modprobe -u -c=0 on the host, then start the container again"});
}

// 0 unless the device is there and this process may not use it.
int refusal_of(const std::string& device) {
  return access(device.c_str(), R_OK | W_OK) != 0 && (errno == EACCES || errno == EPERM) ? errno
                                                                                         : 0;
}

Fix join_group_of(const std::string& device, Container container) {
  struct stat status;
  if (stat(device.c_str(), &status) != 0 || (status.st_mode & 060) != 060 || status.st_gid == 0)
    return phrase("have an administrator give you read and write access to {}", device);
  if (container == Container::podman)
    return "start the container with --group-add keep-groups";
  if (container == Container::docker)
    return phrase("start the container with --group-add {}", status.st_gid);
  if (container == Container::kubernetes)
    return phrase("add {} to the pod's supplementalGroups", status.st_gid);
  return phrase("join the group that owns {}, and log in again", device);
}

// One GPU that may be used is enough: a scheduler refuses each job the GPUs of the others.
std::optional<Cause> device_refused(const Environment& environment) {
  Strings devices{"/dev/nvidiactl", uvm_device, "/dev/nvmap"}, gpus = gpu_devices();
  if (gpus.empty())
    return std::nullopt;
  if (ranges::all_of(gpus, refusal_of))
    devices.push_back(gpus[0]);
  auto device = ranges::find_if(devices, refusal_of);
  if (device == devices.end())
    return std::nullopt;
  Container container = container_of(environment);
  if (refusal_of(*device) == EACCES)
    return Cause(CauseId::unreadable, {"you may not read and write {device}", *device},
                 {join_group_of(*device, container)});
  return Cause(CauseId::unreadable,
               {"the control group of this process does not allow {device}", *device},
               {container == Container::none || environment.contains("SLURM_JOB_ID")
                    ? "ask the scheduler for a GPU, as with Slurm's --gpus=1"
                    : "restart the container; a reload of systemd on the host can take its GPUs"});
}

// How many GPUs there are at most, or 0 if that is not known.
size_t most_gpus(const Environment& environment) {
  if (on_jetson() || device_exists(wsl_device))
    return 0;
  size_t devices = numbered_devices().size(), known = gpu_models().size();
  if (container_of(environment) != Container::none)
    return devices;
  return known == 0 ? 0 : std::max(known, devices);
}

// CUDA reads numbers as strtol does, and stops at the first entry that is no GPU's. UUIDs are not
// judged. Returns what is wrong, and counts the entries before it.
Message fault_in_devices(const std::string& value, size_t gpus, size_t& usable) {
  std::set<long> seen;
  for (const std::string& entry : split(value, ',')) {
    std::string_view word = trim(entry);
    char* end = nullptr;
    long index = strtol(entry.c_str(), &end, 10);
    if (word.empty() && usable > 0)
      break;
    if (index < 0 || word.starts_with("GPU-") || word.starts_with("MIG-") || word == "all")
      break;
    if (end == entry.c_str())
      return {"{entry} is neither a GPU's number nor its UUID", shell_quote(entry)};
    if (gpus > 0 && static_cast<size_t>(index) >= gpus)
      return {"there is no GPU {entry}: numbers start at 0, and at most {gpus} can be seen here",
              index, gpus};
    if (!seen.insert(index).second) {
      usable = 0;
      return {"it names GPU {entry} twice", index};
    }
    ++usable;
  }
  return "";
}

} // namespace

std::optional<Cause> gpu_held_by_other_driver() {
  Strings drivers = drivers_of_cards();
  if (drivers.empty() || has(drivers, "") || has(drivers, "nvidia"))
    return std::nullopt;
  const std::string& holder = drivers[0];
  return Cause(
      CauseId::no_driver,
      {"the kernel driver {kernel_driver} holds the GPU, and CUDA needs NVIDIA's", holder},
      {holder == "vfio-pci" || holder == "pci-stub"
           ? phrase("run in the virtual machine that has the GPU, or unbind it from {}", holder)
           : phrase("install the NVIDIA driver, put \"blacklist {}\" into a file in "
                    "/etc/modprobe.d, rebuild the initramfs and reboot",
                    holder)});
}

std::optional<Finding> check_visible_devices(const Environment& environment) {
  const std::string name = visible_devices_variable, value = value_of(environment, name);
  if (!environment.contains(name))
    return std::nullopt;
  bool on_purpose = value.empty() || value.starts_with("-1");
  size_t usable = 0;
  Message fault = on_purpose ? "" : fault_in_devices(value, most_gpus(environment), usable);
  if (!on_purpose && fault.empty())
    return std::nullopt;
  Message why = usable == 0 ? Message("it hides every GPU")
                            : Message("CUDA uses only the first {usable} of its entries", usable);
  Strings kept = split(value, ',');
  kept.resize(usable);
  // Without the variable, a job could take a GPU that its scheduler has given to another.
  Fix fix = usable > 0 ? set_variable(name, join(kept, ","))
            : environment.contains("SLURM_JOB_ID")
                ? Fix("ask Slurm for a GPU, as with --gpus=1, and let it set this variable")
                : unset_variable(name);
  bool is_mistake = !on_purpose && usable == 0;
  Finding finding = suspect(name, name + (is_mistake ? " has a mistake" : " may not be as meant"),
                            {CauseId::bad_variable, why.add(fault), {fix}});
  finding.level = is_mistake ? Level::warn : Level::info;
  return finding;
}

std::optional<Finding> check_nvidia_smi(Inventory& inventory) {
  constexpr char name[] = "nvidia-smi";
  for (const char* folder : driver_folders) {
    for (const std::string& path : {cat(folder, '/', name), cat(dir_name(folder), "/bin/", name)}) {
      if (!is_executable(path) || !find_on_path(name, inventory.environment()).empty())
        continue;
      Finding finding = suspect(
          name, "nvidia-smi is not on PATH",
          {CauseId::not_on_path, {"it is at {file}", path}, {put_first("PATH", dir_name(path))}});
      finding.matters = "only if the program looks for it to find the GPUs, as many do";
      return finding;
    }
  }
  return std::nullopt;
}

Findings check_gpu_access(const loader::LinkMap& map, Inventory& inventory) {
  std::optional<elf::File> driver = driver_in(map);
  if (!driver || !driver->ok() || is_stub(*driver))
    return {};
  const Environment& environment = inventory.environment();
  Findings findings;
  if (std::optional<Cause> absent = no_gpu_visible(environment))
    findings.push_back(
        suspect("nvidia.ko", "the driver's library is there, but no GPU is visible", *absent));
  else if (std::optional<Cause> refused = device_refused(environment))
    findings.push_back(cuda_will_not_start(refused->why.details.at("device"),
                                           "the GPU's device cannot be opened", *refused));
  else if (std::optional<Cause> no_uvm = no_uvm_device(environment))
    findings.push_back(
        cuda_will_not_start(uvm_device, "a device of the driver is missing", *no_uvm));
  if (std::optional<Finding> finding = check_nvml(map, inventory))
    findings.push_back(*finding);
  if (std::optional<Finding> finding = check_visible_devices(environment))
    findings.push_back(*finding);
  return findings;
}

} // namespace cudashim
