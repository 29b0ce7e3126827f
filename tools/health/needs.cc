#include "health/needs.h"

#include "base/files.h"
#include "explain/compilers.h"
#include "explain/driver.h"
#include "explain/launch.h"

#include <deque>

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

std::vector<Missing> load(const Framework& framework, const Strings& packages, LinkMap& map) {
  std::deque<Missing> pending;
  std::vector<Missing> missing;
  auto open = [&](const std::string& name, int caller) {
    for (Missing& one : map.open(name, caller))
      pending.push_back(std::move(one));
  };
  for (const std::string& binary : framework.binaries)
    open(binary, LinkMap::program);
  int opener = map.find_file(framework.binaries.back());
  for (const std::string& name : opener == loader::nobody ? Strings{} : framework.opens) {
    std::string copy = framework.loads_wheels ? wheel_copy(name, packages) : "";
    open(copy.empty() || map.find(name) != loader::nobody ? name : copy, opener);
  }

  Strings seen;
  while (!pending.empty()) {
    Missing one = std::move(pending.front());
    pending.pop_front();
    if (has(seen, one.name) || !(is_cuda_library(one.name) || has(framework.binaries, one.name)))
      continue;
    seen.push_back(one.name);
    if (std::string copy = framework.loads_wheels ? wheel_copy(one.name, packages) : "";
        !copy.empty())
      open(copy, LinkMap::program);
    else
      missing.push_back(std::move(one));
  }
  return missing;
}

// PyTorch builds extensions with the toolkit of CUDA_HOME or PATH, and refuses another major.
std::optional<Record> check_extension_compiler(const Framework& torch,
                                               const Environment& environment) {
  std::string home =
      value_of(environment, environment.contains("CUDA_HOME") ? "CUDA_HOME" : "CUDA_PATH");
  std::string nvcc = home.empty() ? find_on_path("nvcc", environment) : home + "/bin/nvcc";
  Span release = release_of_tool(nvcc);
  if (!release.known() || torch.toolkits.whole_majors().overlaps(release))
    return std::nullopt;
  Record record = to_record(suspect("nvcc", "PyTorch cannot build CUDA extensions",
                                    {"other-version",
                                     phrase("{} is CUDA {}, and PyTorch is built for {}", nvcc,
                                            to_string(release), to_string(torch.toolkits)),
                                     phrase("to build one, set CUDA_HOME to a CUDA {} toolkit",
                                            to_string(torch.toolkits.whole_majors()))}),
                            Level::info);
  record.level = Level::info;
  return record;
}

} // namespace

Needs check_needs(const Framework& framework, Examiner& examiner, Inventory& inventory) {
  LinkMap map = examiner.python_map();
  int first = static_cast<int>(map.objects().size());
  std::vector<Missing> missing = load(framework, examiner.python().packages, map);

  Needs needs{{}, {}, examiner.explain(map, missing)};
  for (Record& record : needs.findings)
    if (!framework.remedy.empty() && !wheel_copy(record.name, examiner.python().packages).empty())
      record.line("or", framework.remedy);
  if (first < std::ssize(map.objects()))
    for (Record& record : examiner.explain_bad_links(map, first))
      needs.findings.push_back(std::move(record));
  if (auto finding = check_driver_age(map, framework.title, framework.toolkits))
    needs.findings.push_back(to_record(*finding, Level::info));
  for (const Finding& finding :
       framework.has_xla ? check_xla(framework.packages, inventory) : std::vector<Finding>{})
    needs.findings.push_back(to_record(finding, Level::info));
  if (framework.title == "PyTorch")
    if (auto note = check_extension_compiler(framework, examiner.environment()))
      needs.findings.push_back(*note);

  for (const Missing& one : missing)
    needs.missing.push_back(one.name);
  for (const loader::Object& object : map.objects())
    if (is_cuda_library(object.file.soname.empty() ? object.file.path : object.file.soname))
      needs.used.push_back(object.file.path);
  return needs;
}

} // namespace cudashim
