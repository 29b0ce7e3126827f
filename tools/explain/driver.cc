// The driver has two halves, which must have the same version: the kernel module, and libraries
// such as libcuda.so.1. A container or WSL2 gets the libraries from its host. So the same missing
// file has another cure on each kind of machine.
//
// The one exception is forward compatibility: a newer libcuda.so.1 may run on the kernel modules
// that its ELF note lists. Older packages have no note, and are known by their folder.
#include "explain/explain.h"

#include "base/files.h"
#include "explain/containers.h"
#include "explain/gpu_access.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

using loader::LinkMap;

const Library* sound_copy(const std::string& soname, Inventory& inventory) {
  for (const Library& library : inventory.versions_of(soname))
    if (library.excluded.empty() && library.soname == soname)
      return &library;
  return nullptr;
}

// Some part of the driver other than `name`, or "".
std::string other_part(const std::string& name, const LinkMap& map, Inventory& inventory) {
  for (const char* part : {driver_soname, nvml_soname}) {
    if (stem_of(part) == stem_of(name))
      continue;
    if (auto file = map.search(part, LinkMap::program).found; file && file->ok() && !is_stub(*file))
      return file->path;
    if (const Library* library = sound_copy(part, inventory))
      return library->path();
  }
  return "";
}

std::optional<elf::File> nvml_in(const LinkMap& map) {
  int held = map.find(nvml_soname);
  return held != loader::nobody ? map.file(held) : map.search(nvml_soname, LinkMap::program).found;
}

// NVIDIA allows data-center GPUs, Jetson and some RTX workstation cards, and does not list those
// cards. So only the brands that never work count. CUDA_VISIBLE_DEVICES may hide such a GPU.
bool accepts_compat_driver(const Environment& environment) {
  Strings models = gpu_models();
  size_t refusing = ranges::count_if(models, [](const std::string& model) {
    return contains(model, "GeForce") || contains(model, "TITAN");
  });
  return refusing == 0 ||
         (refusing < models.size() && environment.contains(visible_devices_variable));
}

// Why a compat driver does not work here, or "".
Message why_compat_fails(const std::string& own, const std::string& kernel,
                         const std::optional<ForwardCompatibility>& note,
                         const Environment& environment) {
  if (branch_of(own) < branch_of(kernel))
    return "a compat driver must be the newer one";
  if (!accepts_compat_driver(environment))
    return {"a compat driver does not work on {unsupported_gpus} GPUs", "GeForce or TITAN"};
  if (note && !note->branches.empty() && !has(note->branches, cat(branch_of(kernel))))
    return {"this compat driver works only with the kernel modules {compat_branches}",
            join(note->branches, ", ")};
  return "";
}

// The right file may have no link of its own: a container runtime puts a compat driver beside the
// host's, and the link then leads to the newer one.
Fix way_past(const elf::File& wrong, const LinkMap& map, Inventory& inventory) {
  const Library* right = sound_copy(wrong.soname.empty() ? driver_soname : wrong.soname, inventory);
  if (!right)
    return leave_behind(wrong.path, map);
  if (is_on_rpath(wrong.path, map) ||
      !same_file(cat(dir_name(right->path()), '/', right->soname), right->path()))
    return preload(right->path());
  return is_on_loaders_path(*right, map, LinkMap::program) &&
                 !library_path_entry(wrong.path, map).empty()
             ? leave_behind(wrong.path, map)
             : put_first("LD_LIBRARY_PATH", dir_name(right->path()));
}

// A compat package has no NVML, so a folder with both halves at one version is a whole driver.
bool is_whole_driver(const std::string& path, const std::string& version) {
  std::string folder = dir_name(real_path(path));
  return is_file(cat(folder, "/libnvidia-ml.so.", version)) &&
         is_file(cat(folder, "/libcuda.so.", version));
}

// Never advises to move a file that the system or the container runtime has put in place.
Fixes mend_mismatch(const elf::File& wrong, const std::string& version, bool is_compat,
                    const LinkMap& map, Inventory& inventory) {
  bool can_leave = !library_path_entry(wrong.path, map).empty() &&
                   !has_file(map.system().default_folders, dir_name(wrong.path)) &&
                   !is_whole_driver(wrong.path, version);
  if (can_leave || sound_copy(wrong.soname, inventory))
    return {way_past(wrong, map, inventory)};
  if (is_compat)
    return {phrase("use a kernel module of version {}", version),
            "uninstall the cuda-compat package, and use a build for the kernel module's CUDA"};
  if (container_of(inventory.environment()) != Container::none)
    return {"remove the driver from the image, so that the host's is mounted",
            "reboot the host, if its driver was just upgraded"};
  return {"reboot, if the driver was just upgraded", "reinstall the driver"};
}

Cause linux_driver_in_wsl(const elf::File& driver, const LinkMap& map, Inventory& inventory) {
  Message which = describe_origin(driver.path, map);
  if (container_of(inventory.environment()) == Container::none && in_wsl())
    return {CauseId::driver_mismatch,
            {"{} is a Linux driver; under WSL2 only the driver of Windows, in {wsl_folder}, "
             "reaches the GPU",
             which, wsl_driver_folder},
            {"uninstall the Linux driver", put_first("LD_LIBRARY_PATH", wsl_driver_folder)}};
  Fixes fixes{"remove the driver from the image, so that the host's is mounted"};
  if (sound_copy(driver_soname, inventory))
    fixes.insert(fixes.begin(), way_past(driver, map, inventory));
  return {CauseId::driver_mismatch,
          {"{} is a Linux driver; under WSL2 only the driver of Windows reaches the GPU", which},
          fixes};
}

std::optional<Cause> wrong_driver(const elf::File& driver, const LinkMap& map,
                                  Inventory& inventory) {
  Message which = describe_origin(driver.path, map);
  if (is_stub(driver))
    return Cause(CauseId::stub_driver,
                 {"{} is the toolkit's stub, which is only for linking", which},
                 {way_past(driver, map, inventory)});
  if (is_linux_driver_in_wsl(driver))
    return linux_driver_in_wsl(driver, map, inventory);
  std::string kernel = kernel_driver_version();
  std::string own = kernel.empty() ? "" : driver_version(driver);
  // On most Jetsons, that kernel module only drives the display.
  if (own.empty() || own == kernel || on_jetson())
    return std::nullopt;
  std::optional<ForwardCompatibility> note = forward_compatibility(driver.path);
  bool is_compat = (note && !is_whole_driver(driver.path, own)) || is_compat_driver(driver.path) ||
                   contains(bound_from(real_path(driver.path)), "/compat/");
  Message refusal = why_compat_fails(own, kernel, note, inventory.environment());
  if ((is_compat || note) && refusal.empty())
    return std::nullopt;
  Message why("{} is driver {driver}, but the kernel module is {kernel_module}", which, own,
              kernel);
  why.add(is_compat ? refusal : "they must match");
  return Cause(CauseId::driver_mismatch, why,
               mend_mismatch(driver, own, is_compat, map, inventory));
}

} // namespace

Cause absent_driver(const std::string& name, const LinkMap& map, Inventory& inventory) {
  std::string other = other_part(name, map, inventory), kernel = kernel_driver_version();
  if (const Environment& environment = inventory.environment();
      container_of(environment) != Container::none)
    return other.empty()
               ? container_without_gpu(
                     "it is part of the NVIDIA driver, which this container was not given",
                     environment)
               : container_without_part(name, other, environment);
  if (in_wsl())
    return {
        CauseId::no_driver,
        {"under WSL2 it comes from the Windows driver, and {wsl_folder} lacks it",
         wsl_driver_folder},
        {"install or update the NVIDIA driver on Windows, never in Linux; then wsl --shutdown"}};
  if (std::optional<Cause> cause = gpu_held_by_other_driver())
    return *cause;
  if (!kernel.empty() || !other.empty())
    return {CauseId::no_driver,
            {"only a part of the NVIDIA driver is installed: {}, but not this file",
             other.empty() ? Message("kernel module {kernel_module}", kernel)
                           : Message("{other_part}", other)},
            {phrase("install the rest of driver{}{} from where its other packages came",
                    kernel.empty() ? "" : " ", kernel)}};
  bool on_cluster = inventory.environment().contains("MODULEPATH");
  return {CauseId::no_driver,
          "it is part of the NVIDIA driver, which is not installed here",
          {on_cluster ? "run on a node that has a GPU" : "install the NVIDIA driver"}};
}

std::optional<Finding> check_driver(const LinkMap& map, Inventory& inventory) {
  std::optional<elf::File> driver = driver_in(map);
  std::optional<Cause> cause = driver ? wrong_driver(*driver, map, inventory) : std::nullopt;
  if (!cause)
    return std::nullopt;
  Finding finding =
      suspect(driver_soname, phrase("{} loads, but cannot reach a GPU", driver_soname), *cause);
  finding.matters = "CUDA will not start, and the job fails or runs on the CPU";
  return finding;
}

std::optional<Finding> check_nvml(const LinkMap& map, Inventory& inventory) {
  std::string kernel = kernel_driver_version();
  std::optional<elf::File> nvml = kernel.empty() || on_jetson() ? std::nullopt : nvml_in(map);
  std::string own = nvml && nvml->ok() && !is_stub(*nvml) ? driver_version(*nvml) : "";
  if (!nvml || own.empty() || own == kernel)
    return std::nullopt;
  // After an upgrade both libraries differ from the kernel module, which is one problem.
  if (std::optional<elf::File> driver = driver_in(map);
      driver && driver_version(*driver) == own && wrong_driver(*driver, map, inventory))
    return std::nullopt;
  Finding finding =
      suspect(nvml_soname, phrase("{} does not match the kernel module", nvml_soname),
              {CauseId::driver_mismatch,
               {"{} is driver {driver}, but the kernel module is {kernel_module}; they must match",
                describe_origin(nvml->path, map), own, kernel},
               mend_mismatch(*nvml, own, false, map, inventory)});
  finding.matters = "nvidia-smi, NCCL and pynvml fail with \"Driver/library version mismatch\"";
  return finding;
}

std::optional<Finding> check_driver_age(const LinkMap& map, const std::string& user,
                                        const Span& toolkits) {
  Span cuda = toolkits.known() ? cuda_of_driver(map) : Span{};
  if (driver_runs(cuda.last, toolkits.first))
    return std::nullopt;
  std::string version = driver_version(map);
  int lowest = lowest_driver(toolkits.first);
  return suspect(
      driver_soname, "the driver is too old for " + base_name(user),
      Cause(CauseId::old_driver,
            {"it is built for CUDA {built_for}, but driver {driver} supports only CUDA "
             "{driver_cuda}; "
             "no redirect can help",
             toolkits, version.empty() ? driver_soname : version, cuda},
            {lowest ? phrase("upgrade the driver to {} or later", lowest) : "upgrade the driver",
             "install a build for CUDA " + to_string(cuda)}));
}

} // namespace cudashim
