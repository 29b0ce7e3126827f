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

// What else a binary misses, its package's Python code may well have loaded first.
bool is_cuda_library(const std::string& name) {
  const Family* family = family_of(name);
  return family && family->versioning != Versioning::driver;
}

std::string wheel_copy(const std::string& soname, const Strings& packages) {
  for (const std::string& folder : packages)
    for (const std::string& path : expand_pattern(folder, "nvidia/*/lib/" + soname))
      if (elf::read(path).ok())
        return path;
  return "";
}

// What is wrong with opening `name` in `map`. A framework that knows NVIDIA's wheels opens the
// copies in them by itself.
void open_as(const Framework& framework, const Examiner& examiner, LinkMap& map,
             const std::string& name, int caller, Needs& needs) {
  loader::Load load{map, name, caller, {}, name};
  LinkMap::Steering wheels;
  loader::Loaded loaded = load.make();
  for (size_t known = SIZE_MAX;
       framework.loads_wheels && std::exchange(known, wheels.size()) != wheels.size();) {
    for (const Missing& missing : loaded.missing)
      if (std::string copy = wheel_copy(missing.name, examiner.python.packages); !copy.empty())
        wheels[missing.name] = {copy};
    loaded = load.make(wheels);
  }
  std::erase_if(loaded.missing, [&](const Missing& one) {
    return has(needs.missing, one.name) ||
           (!is_cuda_library(one.name) && !has(framework.binaries, one.name));
  });
  for (const Missing& missing : loaded.missing)
    needs.missing.push_back(missing.name);
  add_new(needs.findings,
          examiner.findings(
              subject::Load{load, loaded, foresee_errors(loaded.map, std::ssize(map.objects()))}));
  map = std::move(loaded.map);
}

// A package may bundle only the main library of cuDNN, which opens its parts at its first call.
// Another package may have loaded them by then, so only a part that is installed nowhere counts.
Findings absent_parts(const Examiner& examiner, const std::string& binary, LinkMap map) {
  // The run path that leads to the bundled libraries may be that of the package's extension.
  for (const std::string& name : elf::read(binary).needed)
    if (std::string path = cat(dir_name(binary), '/', name);
        map.find(name) == loader::nobody && is_file(path))
      map.open(path, LinkMap::program);
  for (int object = 0; object < std::ssize(map.objects()); ++object) {
    const elf::File& file = map.file(object);
    std::string soname = soname_as_shipped(file.soname);
    if (soname == file.soname || !family_of(soname)->is(trait::opens_parts))
      continue;
    for (const std::string& word : elf::words_in_constants(file.path, {stem_of(soname) + '_'})) {
      std::string part = cat(stem_of(word), ".so.", suffix_of(soname));
      Findings found = examiner.findings(foresee({map, part, object, {}, part}));
      if (!found.empty() && (found[0].cause.id == CauseId::other_version ||
                             found[0].cause.id == CauseId::not_installed))
        return {found[0]};
    }
  }
  return {};
}

} // namespace

Needs check_needs(const Framework& framework, const Examiner& examiner, Inventory& inventory) {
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
  for (Finding& finding : needs.findings)
    if (!framework.kind->remedy.empty() && !wheel_copy(finding.name, packages).empty())
      finding.cause.fixes.emplace_back(framework.kind->remedy);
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
    add_new(needs.findings, check_compiler(*framework.kind, framework.packages, inventory));
  for (const loader::Object& object : map.objects())
    if (is_cuda_library(object.file.soname.empty() ? object.file.path : object.file.soname))
      needs.used.push_back(object.file.path);
  return needs;
}

} // namespace cudashim
