#include "compat/plan.h"

#include "base/files.h"
#include "compat/judge.h"
#include "inventory/builds.h"

namespace cudashim {
namespace {

// A path is replaced only if it is to one of CUDA's files. Any other file of that name may differ.
bool may_look_elsewhere(const std::string& name) {
  return !contains(name, "/") || family_of(name) || tool_of(name);
}

// Only CUDA's files, and a toolkit's, are taken from another environment. Anything else there was
// not installed for this job, which may only be testing whether it is there.
bool is_for_others(const std::string& name, const Install* install) {
  return !family_of(name) && !tool_of(name) && install && install->foreign &&
         install->kind != "toolkit";
}

// A process has one library of each soname, so a copy that it holds hides the others.
std::vector<Library> installed_versions(const loader::LinkMap& map, Inventory& inventory,
                                        const std::string& name, const Strings& preferred) {
  std::vector<Library> found;
  for (const loader::Object& object : map.objects())
    if (!object.file.soname.empty() && are_versions_of_one(object.file.soname, name) &&
        target_behind(object.file).empty())
      found.push_back(inventory.library_at(object.file.path));
  for (const std::string& path : preferred)
    found.push_back(inventory.library_at(path));
  std::vector<Library> listed = inventory.versions_of(name);
  if (std::string renamed = other_stem_of(name); !renamed.empty())
    append(listed, inventory.versions_of(renamed));
  for (const Library& library : listed)
    if (map.find(library.soname) == loader::nobody && !has(preferred, library.path()))
      found.push_back(library);
  return found;
}

} // namespace

std::vector<Library> library_candidates(const loader::LinkMap& map, Inventory& inventory,
                                        const loader::Missing& missing, const Rule& rule,
                                        const Strings& preferred) {
  if (contains(rule.target, "/")) {
    std::vector<Library> given;
    for (Strings paths{rule.target}; const std::string& path : append(paths, rule.more_targets))
      given.push_back(with_toolkits(inventory, inventory.library_at(path)));
    return given;
  }
  bool named = !rule.target.empty();
  if (!named && !may_look_elsewhere(missing.name))
    return {};

  const std::string& name = named ? rule.target : missing.name;
  std::vector<Library> found = installed_versions(map, inventory, name, preferred);
  // What the loader would find counts too, wherever it lies.
  if (auto visible = named ? map.search(name, missing.requester).found : missing.search.found;
      visible && map.find(visible->soname) == loader::nobody)
    found.push_back(inventory.library_at(visible->path));
  bool crosses = !named && rule.kind != Rule::Kind::exact && family_of(name);
  std::erase_if(found, [&](const Library& library) {
    bool fits =
        crosses || is_same_library(name, library) || (named && base_name(library.path()) == name);
    // A library outside CUDA that is only opened is left missing: it is often an optional plug-in.
    bool asked_for = named || family_of(name) ||
                     (missing.is_needed && !is_for_others(name, library.install)) ||
                     (library.install && library.install->named);
    return !fits || !asked_for || !library.excluded.empty();
  });
  for (Library& library : found)
    library = with_toolkits(inventory, std::move(library));
  return found;
}

std::vector<Program> program_candidates(Inventory& inventory, const std::string& name,
                                        const Rule& rule, const Span& runtime) {
  if (contains(rule.target, "/"))
    return {{rule.target, nullptr, {}, is_executable(rule.target)}};
  if (rule.target.empty() && !may_look_elsewhere(name))
    return {};
  std::vector<Program> found = inventory.copies_of(rule.target.empty() ? name : rule.target);
  Span wanted = rule.target.empty() ? toolkits_in_path(name) : Span{};
  // What nvcc builds needs the runtime of its own major. The other tools only write GPU code.
  if (const Tool* tool = tool_of(name);
      rule.target.empty() && tool && tool->is(trait::links_runtime))
    wanted = wanted.narrowed(runtime);
  std::erase_if(found, [&](const Program& program) {
    return !program.executable || !program.excluded.empty() || !program.toolkits.overlaps(wanted) ||
           (rule.target.empty() && is_for_others(name, program.install)) ||
           (contains(name, "/") && same_file(program.path, name));
  });
  ranges::stable_partition(
      found, [&runtime](const Program& program) { return program.toolkits.overlaps(runtime); });
  return found;
}

} // namespace cudashim
