// A framework that is installed without its CUDA part, and how to get that part.
#include "base/files.h"
#include "catalog/packages.h"
#include "explain/installer.h"
#include "explain/packages.h"
#include "inventory/machine.h"

namespace cudashim {

Fixes way_to_cuda_build(const Package& package, Inventory& inventory) {
  const FrameworkKind* kind = framework_of(package);
  std::string version = public_version(package.version);
  Installer installer = Installer::of(package, inventory);
  if (package.is_conda() || origin_of(package).installer == "conda") {
    std::string name = package.name == "torch" ? "pytorch" : package.name;
    return {
        {conda_install(installer.conda_prefix(), {cat(name, "=*=*cuda*")}, inventory.environment()),
         "with no GPU in sight, set CONDA_OVERRIDE_CUDA first"}};
  }
  const CudaBuild* row = kind ? cuda_build_of(kind->package) : nullptr;
  if (!row)
    return {phrase("install a build of {} that is made for CUDA", package.name)};
  // That build would bring a cuDNN of its own, and there is room for only one.
  for (const Package& other : row->brings_cuda ? inventory.own_packages() : PackageList{})
    if (is_wheel_of(*family_named("cudnn"), other.name))
      if (Demands demands = inventory.demands_on(other); !demands.empty())
        return {
            phrase("install a CUDA build of {} in a new environment, or one that fits the {} of {}",
                   package.name, other.title(), demands[0].by.name)};
  // The package's own extra knows best which parts go with this release.
  if (const Package* front = installed_as(row->front, false, inventory.own_packages());
      front && !row->replaces)
    for (const char* extra : {"cuda12", "cuda12-pip"})
      if (ranges::count(inventory.packages().requirements_of(*front), extra,
                        &Requirement::for_extra) > 0)
        return {{installer.pip({cat(front->name, '[', extra, "]==", front->version)}),
                 contains(extra, "-pip")
                     ? "this old release also needs the index that its manual names"
                     : ""}};
  if (is_older(version, row->since))
    return {phrase("install a build of {} that is made for CUDA", package.name)};
  std::optional<Requirement> build = parse_requirement(row->requirement);
  if (row->replaces && build && build->name != package.name)
    return {installer.replace(package, cat(row->requirement, "==", version))};
  // With two signs, the installed +cpu would count as that version.
  action::Install install = installer.pip(
      {cat(row->requirement, contains(package.version, "+") ? "===" : "==", version)});
  if (!row->replaces || (contains(package.version, "+") && install.project.empty()))
    return {{install}};
  return {phrase("install a build of {} that is made for CUDA, and not from an index of CPU builds",
                 package.name)};
}

// A CPU build beside a GPU may be meant, if another framework is there to use the GPU.
void check_cpu_build(const Package& package, Inventory& inventory, Findings& findings) {
  const FrameworkKind* kind = framework_of(package);
  // conda's package has its wheel's record too, unless that has been removed.
  bool is_bare_conda = package.is_conda() && is_cpu_build(package) &&
                       ranges::any_of(framework_kinds(), [&](const FrameworkKind& it) {
                         return (package.name == it.package || package.name == lower(it.title)) &&
                                !installed_as(it.package, false, inventory.own_packages());
                       });
  if ((kind ? !cuda_build_of(kind->package) && !is_cpu_build(package) : !is_bare_conda) ||
      !has_gpu())
    return;
  auto lacks_cuda = [&inventory](const Package& one) {
    return is_cpu_build(one) ||
           (!is_for_gpu(one, inventory.packages()) &&
            ranges::none_of(framework_of(one)->binaries, [&one](const std::string& pattern) {
              return !expand_pattern(one.root, pattern).empty();
            }));
  };
  if (kind && !lacks_cuda(package))
    return;
  Finding finding = suspect_package(
      package, phrase("{} cannot use the GPU", package.title()),
      {CauseId::cpu_build,
       {"this machine has a GPU, but {other_package} is installed without its CUDA part",
        package.name},
       way_to_cuda_build(package, inventory)},
      "it runs on the CPU, and fails if the program asks for CUDA");
  if (ranges::any_of(inventory.own_packages(), [&](const Package& other) {
        return framework_of(other) && framework_of(other) != kind && !lacks_cuda(other);
      }))
    finding.level = Level::info;
  add_new(findings, {finding});
}

} // namespace cudashim
