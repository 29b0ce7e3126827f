#include "explain/driver.h"

#include "base/files.h"
#include "explain/origin.h"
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

long branch(const std::string& version) {
  return parse_number(version.substr(0, version.find('.'))).value_or(0);
}

std::string way_past(const elf::File& driver, const LinkMap& map, Inventory& inventory) {
  const Library* right = sound_copy(driver_soname, inventory);
  if (!right)
    return leave_behind(driver.path, map);
  if (is_on_rpath(driver.path, map))
    return export_preload(right->path());
  return is_on_loaders_path(*right, map, LinkMap::program) &&
                 !library_path_entry(driver.path, map).empty()
             ? leave_behind(driver.path, map)
             : export_first("LD_LIBRARY_PATH", dir_name(right->path()));
}

std::optional<Cause> wrong_driver(const elf::File& driver, const LinkMap& map,
                                  Inventory& inventory) {
  std::string which = describe_origin(driver.path, map);
  if (is_stub(driver))
    return Cause{"stub-driver", which + " is the toolkit's stub, meant for linking only",
                 way_past(driver, map, inventory)};
  if (is_linux_driver_in_wsl(driver)) {
    return Cause{
        "driver-mismatch",
        phrase(
            "{} is a Linux driver; under WSL2 only the one that Windows puts in {} reaches the GPU",
            which, wsl_driver_folder),
        phrase("uninstall the Linux driver, or {}",
               export_first("LD_LIBRARY_PATH", wsl_driver_folder))};
  }
  std::string kernel = kernel_driver_version();
  std::string own = kernel.empty() ? "" : driver_version(driver);
  if (own.empty() || own == kernel)
    return std::nullopt;
  std::string why = phrase("{} is driver {}, and the kernel module is {}", which, own, kernel);
  if (is_compat_driver(driver.path)) {
    bool is_newer = branch(own) >= branch(kernel);
    if (is_newer && accepts_compat_driver())
      return std::nullopt;
    return Cause{
        "driver-mismatch",
        phrase("{}; a compat driver {}", why,
               is_newer ? "does not work on GeForce or TITAN GPUs" : "must be the newer one"),
        way_past(driver, map, inventory)};
  }
  if (sound_copy(driver_soname, inventory) || !library_path_entry(driver.path, map).empty())
    return Cause{"driver-mismatch", why, way_past(driver, map, inventory)};
  return Cause{"driver-mismatch", why,
               in_container() ? "remove the driver from the image, so that the host's is mounted"
                              : "reboot, if the driver was just upgraded; else reinstall it"};
}

} // namespace

Cause absent_driver(const std::string& name, const LinkMap& map, Inventory& inventory) {
  std::string other = other_part(name, map, inventory);
  if (in_wsl())
    return {
        "no-driver",
        phrase("under WSL2 it comes from the Windows driver, and {} lacks it", wsl_driver_folder),
        "install or update the NVIDIA driver on Windows, never in Linux; then wsl --shutdown"};
  if (in_container() && !other.empty()) {
    Strings capabilities =
        split(value_of(inventory.environment(), "NVIDIA_DRIVER_CAPABILITIES"), ',');
    for (const std::string& one : Strings{"compute", "utility", capability_for(name)})
      add_unique(capabilities, one);
    return {"no-driver",
            phrase("the container has {}, but not the driver's \"{}\" capability", other,
                   capability_for(name)),
            "start it with -e " +
                shell_quote("NVIDIA_DRIVER_CAPABILITIES=" + join(capabilities, ","))};
  }
  if (is_folder("/.singularity.d"))
    return {"no-driver", "it is part of the NVIDIA driver, which this container was not given",
            "start the container with --nv"};
  if (in_container())
    return {"no-driver", "it is part of the NVIDIA driver, which this container was not given",
            "start the container with --gpus all, on a host that has the driver"};
  if (std::string kernel = kernel_driver_version(); !kernel.empty() || !other.empty())
    return {"no-driver",
            phrase("the NVIDIA driver is installed only in part: there is {}, but not this",
                   other.empty() ? "kernel module " + kernel : other),
            phrase("install the rest of driver{}{} from where its other packages came",
                   kernel.empty() ? "" : " ", kernel)};
  bool on_cluster = inventory.environment().contains("MODULEPATH");
  return {"no-driver", "it is part of the NVIDIA driver, which is not installed here",
          on_cluster ? "run on a node that has a GPU" : "install the NVIDIA driver"};
}

std::optional<Finding> check_driver(const LinkMap& map, Inventory& inventory) {
  std::optional<elf::File> driver = driver_in(map);
  std::optional<Cause> cause = driver ? wrong_driver(*driver, map, inventory) : std::nullopt;
  if (!cause)
    return std::nullopt;
  Finding finding = suspect(
      driver_soname, phrase("{} loads, but cannot reach a GPU", driver_soname), std::move(*cause));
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
  std::string supported = to_string(*newest);
  return suspect(
      driver_soname, "the driver is too old for " + base_name(user),
      {"old-driver",
       phrase("it is built for CUDA {}, and driver {} supports CUDA {}", to_string(toolkits),
              version, supported),
       phrase("upgrade the driver{}, or install a build for CUDA {}; no redirect can help",
              lowest ? phrase(" to {} or later", lowest) : "", supported)});
}

} // namespace cudashim
