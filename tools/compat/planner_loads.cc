// Adds a target to the model of the process, with all that comes with it: its CUDA dependencies,
// from its own install, and the parts that it opens later. Whatever is still missing is served as
// any other name is.
#include "base/files.h"
#include "compat/objections.h"
#include "compat/planner.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;
using loader::nobody;

// A conda environment has its own C++ runtime, which `library` would load for the whole process.
// Returns the copy that the program would get without it, if that is the newer one.
std::optional<elf::File> newer_runtime(const LinkMap& map, const std::string& name,
                                       const Library& library, int requester) {
  int held = map.find(name);
  if (!has({"libstdc++", "libgcc_s", "libgomp"}, stem_of(name)) ||
      (held != nobody && map.objects()[held].present))
    return std::nullopt;
  std::optional<elf::File> own = map.search(name, library.file).found;
  std::optional<elf::File> usual =
      held != nobody ? map.file(held) : map.search(name, requester).found;
  bool is_newer = own && usual && usual->versions.size() > own->versions.size() &&
                  ranges::all_of(own->versions, [&](const std::string& version) {
                    return has(usual->versions, version);
                  });
  return is_newer ? usual : std::nullopt;
}

} // namespace

void Planner::add_library(Plan& plan, Step step, int requester) {
  const Library& library = step.library;
  bool is_needed =
      step.decision >= 0 ? plan.decisions[step.decision].missing.is_needed : !step.keep;
  if (plan.map.find_file(library.path()) == nobody && !is_in_progress(library.path())) {
    libraries_in_progress_.push_back(&library);
    add_dependencies(plan, library, requester);
    for (const Missing& missing : plan.map.open(library.path(), requester, is_needed)) {
      if (missing.requester == plan.map.find_file(library.path()) &&
          !has_named_target(missing.name))
        add_from_same_install(plan, library, missing.name, missing.requester);
      serve(plan, missing);
    }
    if (int object = plan.map.find_file(library.path()); object != nobody && is_needed)
      plan.map.add_name(object, library.soname);
    add_late_parts(plan, library, requester);
    libraries_in_progress_.pop_back();
  }
  auto earlier = ranges::find_if(plan.steps, [&step](const Step& other) {
    return other.library.path() == step.library.path() && other.alias_name == step.alias_name;
  });
  if (earlier == plan.steps.end() || earlier->decision >= 0)
    plan.steps.push_back(std::move(step));
  else
    earlier->decision = step.decision;
}

// CUDA dependencies come from the library's own install, since the loader might find another's,
// or none. The exception is a name that the load misses too, and whose rule names a target.
void Planner::add_dependencies(Plan& plan, const Library& library, int requester) {
  for (const std::string& name : library.file.needed) {
    if (has_named_target(name)) {
      serve(plan, load_misses_.at(name));
      continue;
    }
    if (std::optional<elf::File> runtime = newer_runtime(plan.map, name, library, requester))
      add_library(plan, {inventory.library_at(runtime->path)}, requester);
    if (const Family* family = family_of(name); family && family->versioning != Versioning::driver)
      add_from_same_install(plan, library, name, requester);
  }
}

void Planner::add_from_same_install(Plan& plan, const Library& library, const std::string& name,
                                    int requester) {
  if (plan.map.find(name) != nobody || rules.ban_on(name))
    return;
  if (std::optional<Library> sibling = inventory.sibling(library, name);
      sibling && !has(excluded, sibling->path()))
    add_library(plan, {*sibling}, requester);
}

bool Planner::has_named_target(const std::string& name) const {
  const Rule* rule = rules.rule_for(name);
  return load_misses_.contains(name) && rule && !rule->target.empty();
}

// A part that cannot be loaded is left out, since the program may never want it.
void Planner::add_late_parts(Plan& plan, const Library& library, int requester) {
  for (const auto& [name, part] : late_parts_of(inventory, library)) {
    std::optional<elf::File> found = plan.map.search(name, library.file).found;
    if (plan.map.find(name) != nobody || rules.ban_on(name) ||
        (found && same_file(found->path, part.path())))
      continue;
    Plan trial = plan;
    add_library(trial, {part, -1, true, name == part.soname ? "" : name}, requester);
    if (trial.unserved.size() == plan.unserved.size())
      plan = std::move(trial);
  }
}

// Libraries may need each other in a cycle, which this ends.
bool Planner::is_in_progress(const std::string& name) const {
  return has(names_in_progress_, name) ||
         ranges::any_of(libraries_in_progress_, [&](const Library* library) {
           return library->path() == name || library->soname == name;
         });
}

} // namespace cudashim
