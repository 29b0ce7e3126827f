// Makes the loads that a framework makes when it is imported, one after another, and has each
// diagnosed as the helper would if it failed.
#include "health/checks.h"

#include "base/files.h"
#include "diagnose/gpu_code.h"
#include "explain/explain.h"
#include "inventory/machine.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

// What is wrong with opening `name` in `map`. A framework that knows NVIDIA's wheels opens the
// copies in them by itself.
void open_as(const Framework& framework, const Examiner& examiner, LinkMap& map,
             const std::string& name, int caller, Needs& needs) {
  loader::Load load{map, name, caller, {}, name};
  loader::Loaded loaded = make_with_help(load, [&](const std::string& soname) {
    return framework.loads_wheels ? wheel_copy(soname, examiner.python.packages) : "";
  });
  // What else a binary misses, its package's Python code may well have loaded first.
  std::erase_if(loaded.missing, [&](const Missing& one) {
    return has(needs.missing, one.name) ||
           (!is_cuda_library(one.name) && !has(framework.binaries, one.name));
  });
  add_new(needs.findings, diagnose_load(examiner, load, loaded));
  for (const Missing& missing : loaded.missing)
    needs.missing.push_back(missing.name);
  map = std::move(loaded.map);
}

} // namespace

Needs check_needs(const Framework& framework, const Examiner& examiner) {
  const Strings& packages = examiner.python.packages;
  LinkMap map = examiner.started(examiner.python.path);
  Needs needs;
  for (const std::string& binary : framework.binaries)
    open_as(framework, examiner, map, binary, LinkMap::program, needs);
  int opener = map.find_file(framework.binaries.back());
  for (const std::string& name : opener == loader::nobody ? Strings{} : framework.opens) {
    std::string copy = framework.loads_wheels && map.find(name) == loader::nobody
                           ? wheel_copy(name, packages)
                           : "";
    open_as(framework, examiner, map, copy.empty() ? name : copy, opener, needs);
  }
  append(needs.findings, absent_parts(examiner, framework.binaries.back(), map));
  // Whether the job's own code applies the remedy cannot be known.
  for (Finding& finding : needs.findings) {
    if (framework.kind->remedy.empty() || !finding.is_failure() ||
        wheel_copy(finding.name, packages).empty() ||
        (!framework.version.empty() && is_older(framework.version, framework.kind->remedy_from)))
      continue;
    finding.cause.fixes.emplace_back(framework.kind->remedy);
    finding.level = Level::info;
    finding.matters = phrase("only if the job does not {}", framework.kind->remedy);
  }
  // `doctor` has a section of its own for the driver.
  for (const Finding& finding : examiner.findings(subject::Loaded{map}))
    if (finding.name != driver_soname &&
        ranges::count(needs.findings, finding.name, &Finding::name) == 0)
      needs.findings.push_back(finding);
  if (auto finding = check_driver_age(map, framework.title, framework.toolkits))
    needs.findings.push_back(*finding);
  Context with_gpu = examiner.context;
  with_gpu.limits = examiner.ask_for_gpu;
  append(needs.findings, diagnose(with_gpu, subject::GpuCode{map, files_and_parts(map)}).findings);
  if (framework.has_xla)
    add_new(needs.findings,
            examiner.findings(subject::Compiler{map, framework.kind, framework.packages}));
  for (const loader::Object& object : map.objects())
    if (is_cuda_library(object.file.soname.empty() ? object.file.path : object.file.soname))
      needs.used.push_back(object.file.path);
  needs.map = std::move(map);
  return needs;
}

} // namespace cudashim
