// The first section of `doctor`: the driver's library, its kernel module and the GPUs.
#include "health/checks.h"

#include "explain/gpu_access.h"
#include "inventory/devices.h"
#include "inventory/machine.h"

namespace cudashim {

using loader::LinkMap;

Part examine_driver(const Examiner& examiner, const LinkMap& started) {
  Part part;
  subject::Load load = foresee({started, driver_soname, LinkMap::program, {}, driver_soname});
  const LinkMap& map = load.loaded.map;
  Findings found = examiner.findings(load);
  add_new(found, examiner.findings(subject::Loaded{map}));
  for (Finding& finding : found)
    if (finding.name == driver_soname)
      finding.asker.relation = Relation::none; // Only `doctor` has asked.

  std::optional<elf::File> file = driver_in(map);
  std::string version = file ? driver_version(*file) : "";
  Span newest = file ? cuda_of_driver(*file) : Span{};
  std::string cuda = to_string(newest);
  std::string kernel = kernel_driver_version();
  part.row(examiner.for_another_machine && !file ? std::nullopt : std::optional(found.empty()),
           driver_soname,
           !file ? "missing"
                 : cat(file->path, version.empty() ? "" : ", version " + version,
                       cuda.empty()                  ? ""
                       : newest.first == newest.last ? ", for CUDA up to "
                                                     : ", for CUDA ",
                       cuda));
  // WSL2 and older Jetsons have no module of NVIDIA's, and some sandboxes hide it.
  if (Strings devices = gpu_devices(); kernel.empty() && !devices.empty())
    part.row(std::nullopt, "device", devices[0]);
  else if (!in_wsl())
    part.row(std::nullopt, "kernel module", kernel.empty() ? "none seen" : kernel);
  Inventory inventory = examiner.context.inventory_for(map);
  for (const Finding& finding : check_gpu_access(map, inventory))
    if (finding.name != visible_devices_variable) // It is shown with the other variables.
      found.push_back(finding);
  for (Finding& finding : found)
    if (examiner.for_another_machine && finding.cause.id == CauseId::no_driver)
      finding.level = Level::info;
  if (std::optional<Finding> finding = check_nvidia_smi(inventory)) {
    finding->level = Level::info;
    found.push_back(*finding);
  }
  for (const std::string& model : gpu_models())
    part.row(std::nullopt, "GPU", model);
  JsonObject json({{"path", file ? file->path : ""}, {"version", version}, {"cuda", cuda}});
  part.json = json.add("kernel_module", kernel).add("gpus", gpu_models());
  part.findings = found;
  return part;
}

} // namespace cudashim
