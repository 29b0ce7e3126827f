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

} // namespace

Diagnosis examine(const Context& context, const subject::FailedJob& it) {
  Diagnosis result = begin(context, it.map);
  if (std::optional<Finding> finding = two_runtimes(it))
    result.findings.push_back(*finding);
  append(result.findings, check_packages_of(it.files, true, *result.inventory));
  if (it.map.find(driver_soname) == loader::nobody)
    return result;
  Findings blocks = it.has_problem ? Findings{} : check_gpu_access(it.map, *result.inventory);
  // Sandboxes hide the kernel module and the devices, so on those the driver has the last word.
  std::erase_if(blocks, [&](const Finding& one) {
    return one.name == "nvidia.ko" &&
           (context.settings.verify == Verify::off || context.limits(it.map).capability != 0);
  });
  for (Finding& finding : blocks) {
    // What people often do on purpose is worth a look once the job has failed.
    finding.level = std::min(finding.level, Level::warn);
    result.findings.push_back(finding);
  }
  std::optional<Release> driver = newest_cuda(it.map);
  for (const loader::Object& object : it.map.objects())
    if (driver && !family_of(object.file.path) &&
        (object.file.is_program || has(object.file.needed, driver_soname)))
      if (std::optional<Finding> finding = check_ptx_text(object.file.path, *driver))
        result.findings.push_back(*finding);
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
