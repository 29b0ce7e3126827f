// What the files alone tell of a job that has ended. Most of it is often healthy, and so is
// suspected only once the job has failed.
#include "base/files.h"
#include "diagnose/examine.h"
#include "explain/gpu_access.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

std::optional<Finding> two_runtimes(const subject::FailedJob& job) {
  std::map<int, std::string> runtimes;
  for (const std::string& path : job.used)
    if (stem_of(path) == "libcudart" && toolkits_of(path).known())
      runtimes.emplace(toolkits_of(path).first.major, path);
  if (runtimes.size() < 2)
    return std::nullopt;
  const loader::LinkMap& map = job.map;
  std::string stray = runtimes.begin()->second, other = runtimes.rbegin()->second;
  if (library_path_entry(stray, map).empty())
    std::swap(stray, other);
  bool is_on_path =
      !library_path_entry(stray, map).empty() && library_path_entry(other, map).empty();
  Message why("{} is of another CUDA major than {other}", describe_origin(stray, map), other);
  for (const std::string& path : is_on_path ? Strings{} : Strings{stray, other})
    if (int object = map.find_file(path); object != loader::nobody)
      if (int parent = map.objects()[object].parent; parent != loader::nobody)
        why.add(phrase("{} brought {}", map.file(parent).path, base_name(path)));
  Finding finding = suspect(
      base_name(stray),
      phrase("the job has used both {} and {}", base_name(other), base_name(stray)),
      {CauseId::mixed_install,
       why,
       {is_on_path ? leave_behind(stray, map) : "use packages that are built for one CUDA major"}});
  finding.matters = "only if the program refuses to run with two runtimes, as some do";
  return finding;
}

// Python code that builds a path from CUDA_HOME falls back to a bare name if that leads nowhere.
void check_variables(const subject::FailedJob& job, const Environment& environment,
                     Findings& findings) {
  for (const std::string& name :
       job.used.empty() && job.seen.empty() ? Strings{} : folder_variables()) {
    std::optional<Finding> finding = check_folder_variable(name, environment);
    if (!finding)
      continue;
    const Fix& fix = finding->cause.fixes[0];
    const auto* meant =
        fix.actions.empty() ? nullptr : std::get_if<action::SetVariable>(fix.actions.data());
    finding->explains_failure = meant && ranges::any_of(job.seen, [meant](const Finding& it) {
                                  return it.asker.relation == Relation::opened &&
                                         base_name(it.asker.requester).starts_with("_ctypes.") &&
                                         contains(it.cause.why.text, meant->value + '/');
                                });
    finding->matters = finding->explains_failure ? "" : "only if the program reads that variable";
    if (finding->explains_failure || job.seen.empty())
      findings.push_back(*finding);
  }
}

void check_driver_use(const Context& context, const subject::FailedJob& job, Inventory& inventory,
                      Findings& findings) {
  Findings blocks = job.seen.empty() ? check_gpu_access(job.map, inventory) : Findings{};
  // A job that has loaded the driver was told of this then. One such as nvidia-smi has only NVML.
  if (std::optional<Finding> finding =
          job.seen.empty() ? check_driver(job.map, inventory) : std::nullopt)
    blocks = {*finding};
  for (Finding& finding : blocks) {
    // Sandboxes hide the kernel module and the devices, so on those the driver has the last word.
    if (finding.name == "nvidia.ko" &&
        (context.settings.verify == Verify::off || context.limits(job.map).capability != 0))
      continue;
    // What people often do on purpose is worth a look once the job has failed.
    finding.level = std::min(finding.level, Level::warn);
    findings.push_back(finding);
  }
  std::optional<Release> driver = newest_cuda(job.map);
  for (const loader::Object& object : job.map.objects())
    if (driver && !family_of(object.file.path) &&
        (object.file.is_program || has(object.file.needed, driver_soname)))
      if (std::optional<Finding> finding = check_ptx_text(object.file.path, *driver))
        findings.push_back(*finding);
}

// Python's `which` starts nothing, so a program that it misses leaves no trace.
void check_unstarted_programs(const subject::FailedJob& job, Inventory& inventory,
                              Findings& findings) {
  for (const std::string& path : job.files)
    if (const FrameworkKind* kind = framework_compiling_in(path);
        kind && kind->compiler == GpuCompiler::triton && has_gpu())
      add_new(findings, check_compiler(*kind, packages_folder_of(path), inventory));
  if (findings.empty() &&
      base_name(job.map.file(loader::LinkMap::program).path).starts_with("python"))
    if (std::optional<Finding> finding = check_nvidia_smi(inventory))
      findings.push_back(*finding);
}

} // namespace

Diagnosis examine(const Context& context, const subject::FailedJob& it) {
  Diagnosis result = begin(context, it.map);
  Findings& findings = result.findings = check_packages_of(it.files, true, *result.inventory);
  if (std::optional<Finding> finding = two_runtimes(it))
    findings.push_back(*finding);
  check_variables(it, context.environment, findings);
  if (it.map.find(driver_soname) != loader::nobody || it.map.find(nvml_soname) != loader::nobody)
    check_driver_use(context, it, *result.inventory, findings);
  if (it.seen.empty())
    check_unstarted_programs(it, *result.inventory, findings);
  return result;
}

Diagnosis examine(const Context& context, const subject::FinishedJob& it) {
  Strings files;
  for (const loader::Object& object : it.map.objects())
    if (!packages_folder_of(object.file.path).empty())
      files.push_back(object.file.path);
  if (files.empty())
    return {};
  Diagnosis result = begin(context, it.map);
  result.findings = check_packages_of(files, false, *result.inventory);
  return result;
}

} // namespace cudashim
