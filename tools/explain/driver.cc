// The driver has two halves, which must have the same version: the kernel module, and libraries
// such as libcuda.so.1. A container or WSL2 gets the libraries from its host. So the same missing
// file has another cure on each kind of machine.
#include "explain/explain.h"

#include "base/files.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// The container runtime mounts each part of the driver only for the capability that it serves.
std::string capability_for(const std::string& name) {
  if (contains(name, "nvidia-ml") || contains(name, "nvidia-smi"))
    return "utility";
  if (contains(name, "cuvid") || contains(name, "encode") || contains(name, "opticalflow"))
    return "video";
  return contains(name, "optix") || contains(name, "-gl") ? "graphics" : "compute";
}

const Library* sound_copy(const std::string& soname, Inventory& inventory) {
  for (const Library& library : inventory.versions_of(soname))
    if (library.excluded.empty() && library.soname == soname)
      return &library;
  return nullptr;
}

// Some part of the driver other than `name`, or "".
std::string other_part(const std::string& name, const LinkMap& map, Inventory& inventory) {
  for (const char* part : {driver_soname, "libnvidia-ml.so.1"}) {
    if (stem_of(part) == stem_of(name))
      continue;
    if (auto file = map.search(part, LinkMap::program).found; file && !is_stub(*file))
      return file->path;
    if (const Library* library = sound_copy(part, inventory))
      return library->path();
  }
  return "";
}

bool accepts_compat_driver() {
  Strings models = gpu_models();
  return ranges::none_of(models, [](const std::string& model) {
    return contains(model, "GeForce") || contains(model, "TITAN");
  });
}

Fix way_past(const elf::File& driver, const LinkMap& map, Inventory& inventory) {
  const Library* right = sound_copy(driver_soname, inventory);
  if (!right)
    return leave_behind(driver.path, map);
  if (is_on_rpath(driver.path, map))
    return preload(right->path());
  return is_on_loaders_path(*right, map, LinkMap::program) &&
                 !library_path_entry(driver.path, map).empty()
             ? leave_behind(driver.path, map)
             : put_first("LD_LIBRARY_PATH", dir_name(right->path()));
}

std::optional<Cause> wrong_driver(const elf::File& driver, const LinkMap& map,
                                  Inventory& inventory) {
  Message which = describe_origin(driver.path, map);
  if (is_stub(driver))
    return Cause(CauseId::stub_driver,
                 {"{} is the toolkit's stub, which is only for linking", which},
                 {way_past(driver, map, inventory)});
  if (is_linux_driver_in_wsl(driver))
    return Cause(CauseId::driver_mismatch,
                 {"{} is a Linux driver; under WSL2 only the driver of Windows, in {wsl_folder}, "
                  "reaches the GPU",
                  which, wsl_driver_folder},
                 {"uninstall the Linux driver", put_first("LD_LIBRARY_PATH", wsl_driver_folder)});
  std::string kernel = kernel_driver_version();
  std::string own = kernel.empty() ? "" : driver_version(driver);
  if (own.empty() || own == kernel)
    return std::nullopt;
  Message why("{} is driver {driver}, but the kernel module is {kernel_module}", which, own,
              kernel);
  bool is_compat = is_compat_driver(driver.path), is_newer = branch_of(own) >= branch_of(kernel);
  if (is_compat && is_newer && accepts_compat_driver())
    return std::nullopt;
  why.add(!is_compat ? Message("they must match")
          : is_newer ? Message("a compat driver does not work on {unsupported_gpus} GPUs",
                               "GeForce or TITAN")
                     : Message("a compat driver must be the newer one"));
  if (is_compat || sound_copy(driver_soname, inventory) ||
      !library_path_entry(driver.path, map).empty())
    return Cause(CauseId::driver_mismatch, why, {way_past(driver, map, inventory)});
  return Cause(CauseId::driver_mismatch, why,
               in_container()
                   ? Fixes{"remove the driver from the image, so that the host's is mounted"}
                   : Fixes{"reboot, if the driver was just upgraded", "reinstall the driver"});
}

} // namespace

Cause absent_driver(const std::string& name, const LinkMap& map, Inventory& inventory) {
  std::string other = other_part(name, map, inventory), kernel = kernel_driver_version();
  if (in_wsl())
    return {
        CauseId::no_driver,
        {"under WSL2 it comes from the Windows driver, and {wsl_folder} lacks it",
         wsl_driver_folder},
        {"install or update the NVIDIA driver on Windows, never in Linux; then wsl --shutdown"}};
  if (in_container() && !other.empty()) {
    Strings capabilities =
        split(value_of(inventory.environment(), "NVIDIA_DRIVER_CAPABILITIES"), ',');
    for (const std::string& one : Strings{"compute", "utility", capability_for(name)})
      add_unique(capabilities, one);
    return {CauseId::no_driver,
            {"the container has {other_part}, but not the driver's \"{capability}\" capability",
             other, capability_for(name)},
            {"start it with -e " +
             shell_quote("NVIDIA_DRIVER_CAPABILITIES=" + join(capabilities, ","))}};
  }
  if (in_container())
    return {CauseId::no_driver,
            "it is part of the NVIDIA driver, which this container was not given",
            {is_folder("/.singularity.d")
                 ? "start the container with --nv"
                 : "start the container with --gpus all, on a host that has the driver"}};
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

std::optional<Finding> check_driver_age(const LinkMap& map, const std::string& user,
                                        const Span& toolkits) {
  std::optional<elf::File> driver = toolkits.known() ? driver_in(map) : std::nullopt;
  std::string version = driver ? driver_version(*driver) : "";
  std::optional<Release> newest = newest_cuda(version);
  if (!newest || driver_runs(*newest, toolkits.first))
    return std::nullopt;
  int lowest = lowest_driver(toolkits.first);
  return suspect(
      driver_soname, "the driver is too old for " + base_name(user),
      Cause(CauseId::old_driver,
            {"it is built for CUDA {built_for}, but driver {driver} supports only CUDA "
             "{driver_cuda}; "
             "no redirect can help",
             toolkits, version, *newest},
            {lowest ? phrase("upgrade the driver to {} or later", lowest) : "upgrade the driver",
             "install a build for CUDA " + to_string(*newest)}));
}

} // namespace cudashim
