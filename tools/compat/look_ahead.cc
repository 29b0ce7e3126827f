// A package seldom loads all of CUDA at once. PyTorch's first load is followed by a second, and
// TensorFlow opens one library after the other. What the first load gets is there to stay, so the
// later ones are planned too, on a copy of its plan. Any of them may never be made. They therefore
// decide between targets, and never refuse one.
#include "base/files.h"
#include "compat/planner.h"

namespace cudashim {
namespace {

constexpr size_t most_later_loads = 40;

// The package's other files that need CUDA, and the libraries that the requester opens by name.
Strings later_loads(const loader::LinkMap& map, const Decision& first, OtherPackages& packages) {
  const std::string& requester = map.file(first.missing.requester).path;
  Span built_for = first.required.toolkits.whole_majors();
  Strings loads;
  // Some packages hold one build for each major.
  for (const elf::File& file : packages.cuda_files_with(requester))
    if (!file.is_program && map.find_file(file.path) == loader::nobody &&
        linked_toolkits(file).overlaps(built_for))
      loads.push_back(file.path);
  if (!first.missing.is_needed)
    for (const std::string& name : elf::words_in_constants(requester, library_prefixes()))
      if (toolkits_of(name).known() && toolkits_of(name).overlaps(built_for) &&
          map.find(name) == loader::nobody)
        loads.push_back(name);
  loads.resize(std::min(loads.size(), most_later_loads));
  return loads;
}

// The plan's targets that have brought in a library which lacks what an object from `first` on
// imports. The loader would find that library, so no redirect could help any more.
Strings targets_that_lack(const Plan& plan, const loader::LinkMap& map, size_t first) {
  Strings targets;
  for (const Step& step : plan.steps) {
    const std::string& name = step.library.soname;
    for (size_t at = first; at < map.objects().size() && step.alias_name.empty(); ++at)
      if (const elf::File& file = map.objects()[at].file;
          step.library.family && has(file.needed, name) &&
          !Exports(step.library.path()).lacking(imports_from(file.path, name)).empty())
        add_unique(targets, step.comes_with);
  }
  return targets;
}

} // namespace

Outlook look_ahead(const Plan& plan, const Planning& planning, const Choices& choices) {
  Outlook outlook;
  auto first = ranges::find_if(plan.decisions, [](auto& it) { return it.required.family; });
  if (!planning.other_packages || first == plan.decisions.end())
    return outlook;
  Plan so_far = plan;
  for (const std::string& load : later_loads(plan.map, *first, *planning.other_packages)) {
    Plan next = so_far;
    std::vector<loader::Missing> missing = next.map.open(load, first->missing.requester);
    // The package's own loader finds what is not CUDA's, or else no choice of ours would help.
    std::erase_if(missing, [](const loader::Missing& one) {
      const Family* family = family_of(one.name);
      return !family || family->versioning == Versioning::driver;
    });
    Planner planner(planning, choices);
    planner.serve_load(next, missing);
    Strings lacking = targets_that_lack(plan, next.map, so_far.map.objects().size());
    if (next.unserved.empty() && lacking.empty()) {
      so_far = std::move(next);
      continue;
    }
    ++outlook.failures;
    append(planner.blamed, lacking);
    for (const Step& step : plan.steps)
      if (has(planner.blamed, step.comes_with))
        add_unique(outlook.blamed, step.comes_with);
  }
  outlook.decisions = std::move(so_far.decisions);
  return outlook;
}

std::vector<Decision> foresee_decisions(const Plan& plan, const Planning& planning) {
  return look_ahead(plan, planning, {.takes_traps = true}).decisions;
}

} // namespace cudashim
