#include "compat/plan.h"

#include "base/files.h"
#include "compat/candidates.h"
#include "compat/own_code.h"
#include "compat/sets.h"
#include "inventory/bare_name.h"

#include <algorithm>

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;
using loader::nobody;

constexpr size_t deepest = 96;

bool rule_accepts(const Rule& rule, Verdict verdict) {
  switch (rule.kind) {
  case Rule::Kind::force:
    return true;
  case Rule::Kind::named:
    return verdict != Verdict::unsafe;
  case Rule::Kind::automatic:
    return verdict <= Verdict::adapted;
  default:
    return verdict == Verdict::exact;
  }
}

// What no rule can override, or "".
std::string why_impossible(const LinkMap& map, const Decision& decision) {
  const Library& target = decision.target;
  const Family* family = decision.use.family;
  if (!target.file.ok())
    return target.file.problem;
  if (target.file.is_program)
    return "it is a program";
  if (contains(target.path(), "$"))
    return "the loader would expand the $ in its path";
  if (family && family->versioning == Versioning::driver &&
      !is_same_library(decision.use.wanted, target))
    return "no other version can stand in for the driver";
  int holder = map.find(target.soname);
  if (holder != nobody && !same_file(map.file(holder).path, target.path()))
    return phrase("this process takes {} from {}", target.soname, map.file(holder).path);
  return "";
}

// Adds an objection to the judgement, and returns whether the rule still accepts the target.
bool withstands(Decision& decision, const std::optional<Judgement>& objection) {
  decision.judgement.worsen(objection);
  if (!rule_accepts(decision.rule, decision.judgement.verdict))
    decision.refusal = decision.judgement.evidence;
  return decision.refusal.empty();
}

// Outside CUDA, nothing says which library an unversioned import is from. One that the target lacks
// may be from the target's own dependencies, or from another library that is still missing.
void leave_imports_to_others(const LinkMap& before, Inventory& inventory, Decision& decision) {
  Use& use = decision.use;
  if (use.family || !decision.target.file.ok())
    return;
  Strings strays = Exports(decision.target.path()).lacking(use.symbols);
  if (strays.empty())
    return;
  LinkMap map = before;
  map.open(decision.target.path(), decision.missing.requester, decision.missing.is_needed);
  Strings absent{use.wanted};
  for (int object = 0; object < std::ssize(map.objects()); ++object) {
    for (const std::string& name : Strings(map.file(object).needed)) {
      if (map.provider(name, object) != nobody || has(absent, name))
        continue;
      absent.push_back(name);
      for (const Library& copy : inventory.versions_of(name))
        map.open(copy.path(), object, true);
    }
  }
  for (int object = std::ssize(before.objects()); object < std::ssize(map.objects()); ++object) {
    Exports exports(map.file(object).path);
    std::erase_if(use.symbols, [&](const elf::Symbol& symbol) {
      return symbol.version.empty() && exports.find(symbol.name) && has(strays, symbol.name);
    });
  }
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
  void bring(Plan& plan, Step step, int requester) {
    const Library& library = step.library;
    bool is_needed =
        step.decision >= 0 ? plan.decisions[step.decision].missing.is_needed : !step.keep;
    if (plan.map.find_file(library.path()) == nobody && !has(under_way, library.path())) {
      // Libraries may need each other in a cycle.
      under_way.insert(under_way.end(), {library.path(), library.soname});
      bring_siblings(plan, library, requester);
      for (const Missing& missing : plan.map.open(library.path(), requester, is_needed)) {
        if (missing.requester == plan.map.find_file(library.path()) &&
            !has_named_target(missing.name))
          bring_sibling(plan, library, missing.name, missing.requester);
        supply(plan, missing);
      }
      if (int object = plan.map.find_file(library.path()); object != nobody && is_needed)
        plan.map.add_name(object, library.soname);
      bring_companions(plan, library, requester);
      under_way.resize(under_way.size() - 2);
    }
    auto earlier = ranges::find_if(plan.steps, [&step](const Step& other) {
      return other.library.path() == step.library.path() && other.alias_name == step.alias_name;
    });
    if (earlier == plan.steps.end() || earlier->decision >= 0)
      plan.steps.push_back(std::move(step));
    else
      earlier->decision = step.decision;
  }

  // CUDA's libraries are taken from the install of the one that needs them, even where the loader
  // would find another's. Old ones have no run path at all. Only a rule that names a target for a
  // name that the load itself misses comes before that.
  void bring_siblings(Plan& plan, const Library& library, int requester) {
    for (const std::string& name : library.file.needed) {
      if (has_named_target(name)) {
        supply(plan, asked.at(name));
        continue;
      }
      if (std::optional<elf::File> runtime = newer_runtime(plan.map, name, library, requester))
        bring(plan, {inventory.library_at(runtime->path)}, requester);
      if (const Family* family = family_of(name);
          family && family->versioning != Versioning::driver)
        bring_sibling(plan, library, name, requester);
    }
  }

  void bring_sibling(Plan& plan, const Library& library, const std::string& name, int requester) {
    if (plan.map.find(name) != nobody || rules.ban_on(name))
      return;
    if (std::optional<Library> sibling = inventory.sibling(library, name);
        sibling && !has(excluded, sibling->path()))
      bring(plan, {*sibling}, requester);
  }

  bool has_named_target(const std::string& name) const {
    const Rule* rule = rules.rule_for(name);
    return asked.contains(name) && rule && !rule->target.empty();
  }

  // A part that cannot be loaded is left out, since the program may never want it.
  void bring_companions(Plan& plan, const Library& library, int requester) {
    for (const auto& [name, part] : companions_of(inventory, library)) {
      std::optional<elf::File> found = plan.map.search(name, library.file).found;
      if (plan.map.find(name) != nobody || rules.ban_on(name) ||
          (found && same_file(found->path, part.path())))
        continue;
      Plan trial = plan;
      bring(trial, {part, -1, true, name == part.soname ? "" : name}, requester);
      if (trial.unserved.size() == plan.unserved.size())
        plan = std::move(trial);
    }
  }

  // Returns the decision, which is in `plan` only if the target is taken.
  Decision try_target(Plan& plan, Decision decision) {
    const Missing& missing = decision.missing;
    const Library& target = decision.target;
    decision.refusal = why_impossible(plan.map, decision);
    leave_imports_to_others(plan.map, inventory, decision);
    decision.judgement = judge(decision.use, target);
    if (!withstands(decision, std::nullopt) ||
        !withstands(decision, judge_bare_name(plan.map, decision)) ||
        !withstands(decision, judge_company(plan.map, inventory, decision.use, target)) ||
        (limits && target.toolkits.known() &&
         !withstands(decision, judge_limits(decision.use, target, limits(plan.map)))) ||
        (limits && target.family && decision.use.toolkits.known() &&
         !withstands(decision, judge_own_code(decision.use, limits(plan.map)))))
      return decision;

    // A library that is opened by name and is the right one needs no alias: it is opened by path.
    bool through_alias = missing.is_needed ? target.file.soname != missing.name
                                           : !is_same_library(missing.name, target);
    size_t index = plan.decisions.size();
    Plan trial = plan;
    trial.decisions.push_back(decision);
    bring(trial, {target, static_cast<int>(index), false, through_alias ? missing.name : ""},
          missing.requester);
    if (trial.unserved.size() > plan.unserved.size()) {
      decision.refusal = phrase("it needs {}, which is missing too", trial.unserved.back());
      return decision;
    }
    for (size_t step = plan.steps.size(); claims && step < trial.steps.size(); ++step)
      if (!withstands(decision, claims->judge(plan.map, trial.steps[step].library,
                                              trial.steps[step].alias_name, strays)))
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
    Strings claimed;
    if (claims && family_of(missing.name)) {
      const std::vector<Library>& listed = inventory.versions_of(missing.name);
      for (const OtherPackages::Claim& claim : claims->on(map, stem_of(missing.name))) {
        auto same = ranges::find_if(
            listed, [&](const Library& one) { return same_file(one.path(), claim.copy); });
        if (same != listed.end() || takes_claimed_copies)
          add_unique(claimed, same != listed.end() ? same->path() : real_path(claim.copy));
      }
    }
    return library_candidates(map, inventory, missing, rule, claimed);
  }

  void supply(Plan& plan, const Missing& missing) {
    // A library that the load misses may have come along with another's target. It is redirected
    // all the same, and so needs its own judgement and smoke run.
    bool is_open = asked.contains(missing.name) && rules.rule_for(missing.name) &&
                   !plan.decision_for(missing.name);
    if ((plan.map.find(missing.name) != nobody && !is_open) || has(under_way, missing.name))
      return;
    const Rule* rule = under_way.size() < deepest ? rules.rule_for(missing.name) : nullptr;
    std::vector<Library> targets =
        rule ? candidates(plan.map, missing, *rule) : std::vector<Library>{};
    std::optional<Decision> refused;
    if (rule && targets.empty() && !rule->target.empty()) {
      refused = Decision{missing, *rule, {{rule->target}}};
      refused->refusal = "no usable library of that name is installed";
    }
    std::erase_if(targets,
                  [this](const Library& library) { return has(excluded, library.path()); });

    Use use = targets.empty() ? Use{} : find_use(plan.map, missing.name, missing.requester);
    put_exact_first(targets, use);
    under_way.push_back(missing.name);
    bool served = ranges::any_of(targets, [&](const Library& target) {
      Decision decision = try_target(plan, {missing, *rule, target, use});
      if (!refused && !decision.refusal.empty())
        refused = decision;
      return decision.refusal.empty();
    });
    under_way.pop_back();
    if (!served && refused)
      plan.decisions.push_back(*refused);
    if (!served)
      plan.unserved.push_back(missing.name);
  }

  std::map<std::string, Missing> asked; // What the load itself misses.
  Strings strays; // The copies that the loader would have taken for some of those.
  Strings under_way;
};

// A library that was brought in later may need a name too, and use more of it.
void reassess(Plan& plan) {
  const std::vector<loader::Object>& objects = plan.map.objects();
  for (Decision& decision : plan.decisions) {
    const std::string& name = decision.missing.name;
    bool has_new_consumer = ranges::any_of(objects, [&](const loader::Object& object) {
      return has(object.file.needed, name) && !has(decision.use.consumers, object.file.path);
    });
    if (!decision.refusal.empty() || !has_new_consumer)
      continue;
    decision.use = find_use(plan.map, name, decision.missing.requester);
    Judgement earlier = std::exchange(decision.judgement, judge(decision.use, decision.target));
    if (!withstands(decision, earlier))
      plan.unserved.push_back(name);
  }
}

} // namespace

std::optional<Judgement> judge_bare_name(const LinkMap& map, const Decision& decision) {
  // A rule that names its target says which version is meant.
  std::optional<BareName> bare =
      decision.rule.target.empty() ? read_bare_name(map, decision.missing) : std::nullopt;
  if (!bare || decision.target.soname == base_name(decision.missing.name) ||
      (bare->is_clear && bare->allows(decision.target)))
    return std::nullopt;
  std::string name = base_name(decision.missing.name);
  return Judgement{Verdict::unknown,
                   phrase("{} has no version, and {}; if {} is meant, use the rule {}={}", name,
                          bare->grounds, decision.target.soname, name, decision.target.soname)};
}

const Decision* Plan::decision_for(const std::string& name) const {
  for (const Decision& decision : decisions)
    if (decision.missing.name == name)
      return &decision;
  return nullptr;
}

Plan make_plan(const LinkMap& map, const std::vector<Missing>& missing, const Planning& planning) {
  Plan plan{map};
  Planner planner{planning};
  for (const Missing& one : missing) {
    if (map.find(one.name) == nobody)
      planner.asked.emplace(one.name, one);
    if (one.search.found)
      planner.strays.push_back(one.search.found->path);
  }
  // The library that leads a set brings the rest of it along, and so decides on the install.
  for (bool leaders : {true, false})
    for (const Missing& one : missing)
      if (leads_its_set(one.name) == leaders)
        planner.supply(plan, one);
  reassess(plan);
  return plan;
}

Plan plan_to_load(const LinkMap& map, Inventory& inventory, const Library& library) {
  Plan plan{map};
  Rules none;
  Planner{{inventory, none}}.bring(plan, {library}, LinkMap::program);
  return plan;
}

} // namespace cudashim
