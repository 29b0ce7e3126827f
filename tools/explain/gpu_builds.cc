// Names a build that serves the GPU. It is a command only where that is known to do no harm.
// PyTorch's builds have indexes of their own, and a source build needs its source, so those get
// advice.
#include "catalog/gpu_builds.h"

#include "base/files.h"
#include "catalog/releases.h"
#include "explain/gpu.h"
#include "explain/installer.h"
#include "inventory/requirements.h"

namespace cudashim {
namespace {

// "; that needs CUDA 12.8 or later", or "" if the CUDA in use is not in the way.
std::string cuda_that_serves(const GpuFile& file, int gpu) {
  std::span<const CudaRelease> releases = cuda_releases();
  auto knows = [gpu](const CudaRelease& it) {
    return it.oldest_capability <= gpu && gpu <= it.newest_capability;
  };
  auto first = ranges::find_if(releases, knows);
  auto last = std::find_if(releases.rbegin(), releases.rend(), knows);
  if (first == releases.end())
    return "";
  if (ranges::all_of(file.code.codes, [gpu](const auto& it) { return it.architecture < gpu; }) &&
      last == releases.rbegin())
    return phrase("; that needs CUDA {} or later", to_string(first->release));
  return last == releases.rbegin()
             ? ""
             : phrase("; that needs CUDA {} or earlier", to_string(last->release));
}

bool build_serves(const TorchBuild& build, const GpuMachine& machine) {
  return ranges::all_of(machine.gpus, [&build](int gpu) {
    return ranges::any_of(build.cubins, [gpu](int architecture) {
      return elf::GpuCode{false, architecture}.runs_on(gpu);
    });
  });
}

// The best build is one that the driver runs, then one of the installed release, then the newest.
std::optional<Fix> torch_that_fits(const GpuFile& file, const GpuMachine& machine) {
  bool is_torch = file.package ? file.package->name == "torch" && !file.package->is_conda()
                               : base_name(file.path) == "libtorch_cuda.so";
  Release installed = parse_span(file.package ? file.package->version : "").first;
  auto driver_fits = [&machine](const TorchBuild& it) {
    return !machine.driver || driver_runs(*machine.driver, it.cuda);
  };
  auto keeps_release = [installed](const TorchBuild& it) {
    return it.versions.overlaps({installed, installed});
  };
  auto rank = [&](const TorchBuild& it) {
    return std::tuple(driver_fits(it), keeps_release(it), it.versions.last);
  };
  const TorchBuild* best = nullptr;
  for (const TorchBuild& build : torch_builds())
    if (is_torch && build_serves(build, machine) && (!best || rank(build) > rank(*best)))
      best = &build;
  if (!best)
    return std::nullopt;
  return phrase(
      "install the {} build of torch {} from PyTorch's own index, with torchvision and "
      "torchaudio to match{}",
      best->name(), keeps_release(*best) ? to_string(installed) : to_string(best->versions),
      driver_fits(*best) ? ""
                         : phrase("; that needs driver {} or later", lowest_driver(best->cuda)));
}

std::optional<Fix> earlier_library(const GpuFile& file, int gpu, Inventory& inventory) {
  std::string release = earlier_release_for(file, gpu);
  if (release.empty())
    return std::nullopt;
  std::string why = phrase("{} {} is the last that serves sm_{}", file.family->title, release, gpu);
  if (!file.package || !contains(file.package->name, file.family->id))
    return phrase("install an earlier release; {}", why);
  const Package& package = *file.package;
  if (package.is_conda())
    return Fix(conda_install(package.root, {cat(file.family->conda_package, '=', release)},
                             inventory.environment()),
               why);
  for (const Demand& it : inventory.demands_on(package))
    if (!it.requirement.allows(release + ".99"))
      return phrase("install a build of {} that allows an earlier {}; {}", it.by.name, package.name,
                    why);
  return Fix(Installer({file.path}, inventory).pip({cat(package.name, "==", release, ".*")}), why);
}

bool is_built_here(const GpuFile& file) {
  if (!file.package)
    return !file.family && packages_folder_of(file.path).empty();
  return !file.package->is_conda() && origin_of(*file.package).is_built_here;
}

// The setting that makes its build serve every GPU.
std::string architecture_setting(const GpuFile& file, const GpuMachine& machine) {
  bool uses_torch = ranges::any_of(elf::read(file.path).needed, [](const std::string& name) {
    return name.starts_with("libtorch") || name.starts_with("libc10");
  });
  Strings names;
  for (int gpu : std::set(machine.gpus.begin(), machine.gpus.end()))
    if (gpu != 0)
      names.push_back(uses_torch ? cat(gpu / 10, '.', gpu % 10) : cat(gpu));
  return cat(uses_torch ? "TORCH_CUDA_ARCH_LIST=" : "-DCMAKE_CUDA_ARCHITECTURES=",
             shell_quote(join(names, ";")));
}

} // namespace

std::string earlier_release_for(const GpuFile& file, int gpu) {
  // The version of its PTX shows which CUDA it is built for.
  auto is_for_newer_cuda = [gpu](const elf::GpuCode& code) {
    return code.is_ptx && cuda_release(cuda_of_ptx(code.ptx_version)).oldest_capability > gpu;
  };
  return file.family && ranges::none_of(file.code.codes, is_for_newer_cuda)
             ? newest_for_gpu(*file.family, gpu)
             : "";
}

Fix build_that_fits(const GpuFile& file, int failing, const GpuMachine& machine,
                    Inventory& inventory) {
  if (std::optional<Fix> fix = torch_that_fits(file, machine))
    return *fix;
  if (std::optional<Fix> fix = earlier_library(file, failing, inventory))
    return *fix;
  std::string cuda = cuda_that_serves(file, failing);
  if (is_built_here(file))
    return phrase("build {} again for sm_{}, as with {}{}", file.title(), failing,
                  architecture_setting(file, machine), cuda);
  return phrase("install a build of {} that has sm_{}{}",
                file.package ? file.package->name : file.title(), failing, cuda);
}

} // namespace cudashim
