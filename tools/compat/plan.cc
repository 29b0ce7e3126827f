// The planner is a depth-first search on a model of the process, the link map.
//
// For a missing name, `serve` tries the candidates that the rule allows, best first. `try_target`
// judges one, and if the rule accepts the verdict, adds it to a copy of the plan. That is
// `add_library`: it opens the target in the model, takes its CUDA dependencies from the target's
// own install, and calls `serve` again for whatever is still missing. The copy replaces the plan
// only if all of that was served and no other package is harmed. Otherwise the next candidate gets
// its turn. A choice that has been kept is never taken back.
//
// Nothing is loaded or written here.
#include "compat/plan.h"

#include "base/files.h"
#include "compat/objections.h"
#include "inventory/builds.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;
using loader::nobody;

// How long a chain of redirects can be, in which each target needs the next.
constexpr size_t most_levels = 32;

// Adds an objection to the judgement, and returns whether the rule still accepts the target.
bool accepts_despite(Decision& decision, const Judgement& objection) {
  Rule::Kind kind = decision.rule.kind;
  Verdict worst_accepted = kind == Rule::Kind::force       ? Verdict::unsafe
                           : kind == Rule::Kind::named     ? Verdict::unknown
                           : kind == Rule::Kind::automatic ? Verdict::adapted
                                                           : Verdict::exact;
  decision.judgement.worsen(objection);
  if (decision.judgement.verdict > worst_accepted)
    decision.refusal = decision.judgement.evidence;
  return decision.refusal.empty();
}

// The name of the alias through which the target is loaded, or "" if it needs none.
std::string alias_name_for(const Decision& decision) {
  const std::string& name = decision.missing.name;
  const Library& target = decision.target;
  // A file without a soname or symbol versions is fine if a search for the name can end at it.
  if (target.file.soname.empty() && decision.required.versions.empty() &&
      base_name(target.path()) == name)
    return "";
  // A linked consumer needs that very soname. For dlopen, the same library is opened by its path.
  bool fits =
      decision.missing.is_needed ? target.file.soname == name : is_same_library(name, target);
  return fits ? "" : name;
}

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

struct Planner : Planning {
  void add_library(Plan& plan, Step step, int requester) {
    const Library& library = step.library;
    bool is_needed =
        step.decision >= 0 ? plan.decisions[step.decision].missing.is_needed : !step.keep;
    if (plan.map.find_file(library.path()) == nobody && !is_in_progress(library.path())) {
      libraries_in_progress.push_back(&library);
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
      libraries_in_progress.pop_back();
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
  void add_dependencies(Plan& plan, const Library& library, int requester) {
    for (const std::string& name : library.file.needed) {
      if (has_named_target(name)) {
        serve(plan, load_misses.at(name));
        continue;
      }
      if (std::optional<elf::File> runtime = newer_runtime(plan.map, name, library, requester))
        add_library(plan, {inventory.library_at(runtime->path)}, requester);
      if (const Family* family = family_of(name);
          family && family->versioning != Versioning::driver)
        add_from_same_install(plan, library, name, requester);
    }
  }

  void add_from_same_install(Plan& plan, const Library& library, const std::string& name,
                             int requester) {
    if (plan.map.find(name) != nobody || rules.ban_on(name))
      return;
    if (std::optional<Library> sibling = inventory.sibling(library, name);
        sibling && !has(excluded, sibling->path()))
      add_library(plan, {*sibling}, requester);
  }

  bool has_named_target(const std::string& name) const {
    const Rule* rule = rules.rule_for(name);
    return load_misses.contains(name) && rule && !rule->target.empty();
  }

  // A part that cannot be loaded is left out, since the program may never want it.
  void add_late_parts(Plan& plan, const Library& library, int requester) {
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

  // The driver is asked only if there is GPU code or a CUDA release that its answer can be compared
  // with.
  Judgement judge_machine(const LinkMap& map, const RequiredSymbols& required,
                          const Library& target) {
    if (!limits || !target.family)
      return {};
    Judgement no_code = judge_target_code(inventory, required, target, [&] { return limits(map); });
    if (!target.toolkits.known() && !required.toolkits.known())
      return no_code;
    Limits machine = limits(map);
    Judgement objection = judge_limits(required, target, machine);
    if (objection.verdict != Verdict::unsafe && required.toolkits.known())
      objection.worsen(judge_own_code(required, machine));
    objection.worsen(no_code);
    return objection;
  }

  // Returns the decision, which is in `plan` only if the target is taken.
  Decision try_target(Plan& plan, Decision decision, const std::optional<BareName>& meant) {
    const Missing& missing = decision.missing;
    const Library& target = decision.target;
    RequiredSymbols& required = decision.required;
    decision.refusal = why_impossible(plan.map, required, target);
    drop_imports_from_others(plan.map, inventory, missing, target, required);
    decision.judgement = judge(required, target);
    if (!accepts_despite(decision,
                         meant ? judge_bare_name(missing.name, *meant, target) : Judgement{}) ||
        !accepts_despite(decision, judge_beside_loaded(plan.map, inventory, required, target)) ||
        !accepts_despite(decision, judge_machine(plan.map, required, target)))
      return decision;

    size_t index = plan.decisions.size();
    Plan trial = plan;
    trial.decisions.push_back(decision);
    add_library(trial, {target, static_cast<int>(index), false, alias_name_for(decision)},
                missing.requester);
    if (trial.unserved.size() > plan.unserved.size()) {
      decision.refusal = {"it needs {also_missing}, which is also missing", trial.unserved.back()};
      return decision;
    }
    for (size_t step = plan.steps.size(); other_packages && step < trial.steps.size(); ++step)
      if (!accepts_despite(decision,
                           other_packages->judge(plan.map, trial.steps[step].library,
                                                 trial.steps[step].alias_name, passed_over)))
        return decision;
    trial.decisions[index] = decision;
    if (int object = trial.map.find_file(target.path()); object != nobody)
      trial.map.add_name(object, missing.name);
    plan = std::move(trial);
    return decision;
  }

  std::vector<Library> candidates(const LinkMap& map, const Missing& missing, const Rule& rule) {
    if (int holder = map.find(missing.name); holder != nobody)
      return {with_toolkits(inventory, inventory.library_at(map.file(holder).path))};
    Strings preferred;
    if (other_packages && family_of(missing.name)) {
      const std::vector<Library>& listed = inventory.versions_of(missing.name);
      for (const auto& copy : other_packages->own_copies(map, stem_of(missing.name))) {
        auto same = ranges::find_if(
            listed, [&](const Library& one) { return same_file(one.path(), copy.path); });
        if (same != listed.end() || takes_their_copies)
          add_unique(preferred, same != listed.end() ? same->path() : real_path(copy.path));
      }
    }
    return library_candidates(map, inventory, missing, rule, preferred);
  }

  void serve(Plan& plan, const Missing& missing) {
    // A name that the load misses needs its own decision and smoke run, even if it has come along
    // with another name's target.
    bool needs_decision = load_misses.contains(missing.name) && rules.rule_for(missing.name) &&
                          !plan.decision_for(missing.name);
    if ((plan.map.find(missing.name) != nobody && !needs_decision) || is_in_progress(missing.name))
      return;
    const Rule* rule = rules.rule_for(missing.name);
    if (!rule || names_in_progress.size() >= most_levels)
      return plan.unserved.push_back(missing.name);
    std::vector<Library> targets = candidates(plan.map, missing, *rule);
    std::optional<Decision> refused; // The first refusal is the one that is reported.
    if (targets.empty() && !rule->target.empty()) {
      refused = Decision{missing, *rule, {{rule->target}}};
      refused->refusal = "no usable library of that name is installed";
    }
    std::erase_if(targets, [this](const Library& one) { return has(excluded, one.path()); });

    RequiredSymbols required;
    std::optional<BareName> meant; // A rule that names its target says itself what is meant.
    if (!targets.empty()) {
      required = find_required(plan.map, missing.name, missing.requester);
      meant = rule->target.empty() ? read_bare_name(plan.map, missing) : std::nullopt;
    }
    put_exact_first(targets, required);
    names_in_progress.push_back(missing.name);
    bool served = ranges::any_of(targets, [&](const Library& target) {
      Decision decision = try_target(plan, {missing, *rule, target, required}, meant);
      if (!refused && !decision.refusal.empty())
        refused = decision;
      return decision.refusal.empty();
    });
    names_in_progress.pop_back();
    if (!served && refused)
      plan.decisions.push_back(*refused);
    if (!served)
      plan.unserved.push_back(missing.name);
  }

  // Libraries may need each other in a cycle, which this ends.
  bool is_in_progress(const std::string& name) const {
    return has(names_in_progress, name) ||
           ranges::any_of(libraries_in_progress, [&](const Library* library) {
             return library->path() == name || library->soname == name;
           });
  }

  std::map<std::string, Missing> load_misses; // Not those that only a target needs.
  Strings passed_over; // The unfit copies that the loader would have taken for some of those.
  Strings names_in_progress;
  std::vector<const Library*> libraries_in_progress;
};

// A target is judged again if a library that was added later needs it too, and may use more of it.
void judge_for_later_consumers(Plan& plan) {
  const std::vector<loader::Object>& objects = plan.map.objects();
  for (Step& step : plan.steps) {
    if (step.decision < 0)
      continue;
    Decision& decision = plan.decisions[step.decision];
    const std::string& name = decision.missing.name;
    bool has_new_consumer = ranges::any_of(objects, [&](const loader::Object& object) {
      return has(object.file.needed, name) && !has(decision.required.consumers, object.file.path);
    });
    if (!has_new_consumer)
      continue;
    decision.required = find_required(plan.map, name, decision.missing.requester);
    step.alias_name = alias_name_for(decision);
    Judgement earlier =
        std::exchange(decision.judgement, judge(decision.required, decision.target));
    if (!accepts_despite(decision, earlier))
      plan.unserved.push_back(name);
  }
}

Plan make_plan(const LinkMap& map, const std::vector<Missing>& missing, const Planning& planning) {
  Plan plan{map};
  Planner planner{planning};
  for (const Missing& one : missing) {
    if (map.find(one.name) == nobody)
      planner.load_misses.emplace(one.name, one);
    if (one.search.found)
      planner.passed_over.push_back(one.search.found->path);
  }
  // The leader of a group goes first, because it brings the rest along from its own install.
  for (bool leaders : {true, false})
    for (const Missing& one : missing)
      if (leads_its_group(one.name) == leaders)
        planner.serve(plan, one);
  judge_for_later_consumers(plan);
  return plan;
}

// The names for which the loader has found a copy that does not go with the plan.
LinkMap::Steering names_of_other_majors(const LinkMap& map, const Plan& plan,
                                        const Planning& planning) {
  Span program, targets;
  for (const Decision& decision : plan.decisions) {
    program = program.narrowed(decision.required.toolkits.whole_majors());
    targets = targets.narrowed(decision.target.toolkits.whole_majors());
  }
  LinkMap::Steering names;
  for (const loader::Object& object : map.objects()) {
    const std::string& name = object.file.soname;
    const Family* family = family_of(name);
    if (object.present || !object.is_needed || !depends_on_major(family, toolkits_of(name)) ||
        !has(map.file(object.parent).needed, name) || !planning.rules.rule_for(name))
      continue;
    // One load may hold packages for two majors, each with its own copies.
    Span wanted = linked_toolkits(map.file(object.parent));
    wanted = wanted.first.major == wanted.last.major ? wanted : wanted.narrowed(program);
    Span built_for =
        with_toolkits(planning.inventory, planning.inventory.library_at(object.file.path)).toolkits;
    // cuDNN and NCCL may be for the targets' major too, since each build has the same functions.
    bool follows_targets =
        family->versioning == Versioning::own && targets.known() && targets.overlaps(built_for);
    if (!wanted.overlaps(built_for) && !follows_targets)
      names[name] = {};
  }
  return names;
}

} // namespace

const Decision* Plan::decision_for(const std::string& name) const {
  for (const Decision& decision : decisions)
    if (decision.missing.name == name)
      return &decision;
  return nullptr;
}

Plan plan_repair(const loader::Load& load, const loader::Loaded& loaded, const Planning& planning) {
  Plan plan = make_plan(loaded.map, loaded.missing, planning);
  LinkMap::Steering hidden =
      plan.works() ? names_of_other_majors(loaded.map, plan, planning) : LinkMap::Steering{};
  if (hidden.empty())
    return plan;
  // The load is made again without those copies. A name that was missing keeps its first search.
  for (const loader::Missing& missing : loaded.missing)
    hidden[missing.name] = {};
  loader::Loaded again = load.make(hidden);
  for (loader::Missing& missing : again.missing)
    for (const loader::Missing& earlier : loaded.missing)
      if (earlier.name == missing.name)
        missing.search = earlier.search;
  return make_plan(again.map, again.missing, planning);
}

Plan plan_to_load(const LinkMap& map, Inventory& inventory, const Library& library) {
  Plan plan{map};
  Rules none;
  Planner{{inventory, none}}.add_library(plan, {library}, LinkMap::program);
  return plan;
}

} // namespace cudashim
