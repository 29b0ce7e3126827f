// The first section of `doctor`: the driver's library, its kernel module and the GPUs.
#include "health/checks.h"

#include "base/files.h"
#include "explain/driver.h"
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
  std::optional<Release> newest = newest_cuda(map);
  std::string cuda = newest ? to_string(*newest) : "";
  std::string kernel = kernel_driver_version();
  part.row(found.empty(), driver_soname,
           !file ? "missing"
                 : cat(file->path, version.empty() ? "" : ", version " + version,
                       cuda.empty() ? "" : ", for CUDA up to " + cuda));
  // WSL2 has no module of NVIDIA's, and some sandboxes hide it, so its absence proves nothing.
  // Nor does /dev/nvidiactl: the driver's library makes it when root calls cuInit.
  bool reachable = !kernel.empty() || in_wsl() || !expand_pattern("/dev", "nvidia?").empty();
  if (!in_wsl())
    part.row(std::nullopt, "kernel module", kernel.empty() ? "none seen" : kernel);
  if (found.empty() && !reachable)
    found.push_back(suspect(
        "nvidia.ko", "the driver's library is there, but no GPU is visible",
        Cause(CauseId::no_driver,
              "there is no NVIDIA kernel module and no device such as /dev/nvidia0",
              in_container()
                  ? Fixes{"start the container with --gpus all, on a host that has the driver"}
                  : Fixes{"run on a machine with a GPU",
                          {action::Run{{"sudo", "modprobe", "nvidia"}},
                           "if this machine has one"}})));
  for (Finding& finding : found)
    if (examiner.for_another_machine && finding.cause.id == CauseId::no_driver)
      finding.level = Level::info;
  for (const std::string& model : gpu_models())
    part.row(std::nullopt, "GPU", model);
  JsonObject json({{"path", file ? file->path : ""}, {"version", version}, {"cuda", cuda}});
  part.json = json.add("kernel_module", kernel).add("gpus", gpu_models());
  part.findings = found;
  return part;
}

} // namespace cudashim
