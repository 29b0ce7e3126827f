#include "compat/plan.h"

#include "base/files.h"
#include "compat/candidates.h"

#include <algorithm>

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;
using loader::nobody;

constexpr int deepest = 16;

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
std::string why_impossible(const LinkMap& map, const Library& target) {
  if (!target.file.ok())
    return target.file.problem;
  if (target.file.is_program)
    return "it is a program";
  if (contains(target.path(), "$"))
    return "the loader would expand the $ in its path";
  int holder = map.find(target.soname);
  if (holder != nobody && !same_file(map.file(holder).path, target.path()))
    return cat("this process takes ", target.soname, " from ", map.file(holder).path);
  return "";
}

void assess(Decision& decision) {
  decision.judgement = judge(decision.use, decision.target);
  if (!rule_accepts(decision.rule, decision.judgement.verdict))
    decision.refusal = decision.judgement.evidence;
}

struct Planner {
  void bring(Plan& plan, const Library& library, int requester, Step step) {
    if (plan.map.find_file(library.path()) == nobody && !has(under_way, library.path())) {
      under_way.push_back(library.path());
      bring_siblings(plan, library, requester);
      for (const Missing& missing : plan.map.open(library.path(), requester))
        supply(plan, missing);
      under_way.pop_back();
    }
    plan.steps.push_back(std::move(step));
  }

  // CUDA's libraries are taken from the install of the one that needs them, even where the loader
  // would find another's. Old ones have no run path at all.
  void bring_siblings(Plan& plan, const Library& library, int requester) {
    auto is_findable = [&](const std::string& name) {
      return plan.map.search(name, library.file).found.has_value();
    };
    for (const std::string& name : library.file.needed) {
      const Family* family = family_of(name);
      bool belongs = family && family->versioning != Versioning::driver;
      if (plan.map.find(name) != nobody || rules.ban_on(name) || (!belongs && is_findable(name)))
        continue;
      if (std::optional<Library> sibling = inventory.sibling(library, name))
        bring(plan, *sibling, requester, {sibling->path()});
    }
  }

  // Returns the decision, which is in `plan` only if the target is taken.
  Decision try_target(Plan& plan, Decision decision) {
    decision.refusal = why_impossible(plan.map, decision.target);
    assess(decision);
    if (!decision.refusal.empty())
      return decision;
    const Missing& missing = decision.missing;
    const Library& target = decision.target;
    // A library that is opened by name and is the right one needs no alias: it is opened by path.
    decision.through_alias = missing.is_needed ? target.file.soname != missing.name
                                               : !is_same_library(missing.name, target);
    Plan trial = plan;
    trial.decisions.push_back(decision);
    bring(trial, target, missing.requester,
          {target.path(), static_cast<int>(plan.decisions.size())});
    if (trial.unserved.size() > plan.unserved.size()) {
      decision.refusal = cat("it needs ", trial.unserved.back(), ", which is missing too");
      return decision;
    }
    trial.map.add_name(trial.map.find_file(target.path()), missing.name);
    plan = std::move(trial);
    return decision;
  }

  void supply(Plan& plan, const Missing& missing) {
    if (plan.map.find(missing.name) != nobody || has(under_way, missing.name))
      return;
    const Rule* rule = under_way.size() < deepest ? rules.rule_for(missing.name) : nullptr;
    std::vector<Library> candidates;
    if (rule)
      candidates = library_candidates(plan.map, inventory, missing, *rule);
    std::optional<Decision> refused;
    if (rule && candidates.empty() && !rule->target.empty()) {
      refused = Decision{missing, *rule, {{rule->target}}};
      refused->refusal = "no usable library of that name is installed";
    }
    std::erase_if(candidates,
                  [this](const Library& library) { return has(excluded, library.path()); });

    Use use = candidates.empty() ? Use{} : find_use(plan.map, missing.name, missing.requester);
    under_way.push_back(missing.name);
    bool served = std::any_of(candidates.begin(), candidates.end(), [&](const Library& target) {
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

  Inventory& inventory;
  const Rules& rules;
  const Strings& excluded;
  Strings under_way;
};

// A library that was brought in later may need a name too, and use more of it.
void reassess(Plan& plan) {
  for (Decision& decision : plan.decisions) {
    const std::string& name = decision.missing.name;
    bool has_new_consumer = std::any_of(plan.map.objects().begin(), plan.map.objects().end(),
                                        [&](const loader::Object& object) {
                                          return !object.present && has(object.file.needed, name) &&
                                                 !has(decision.use.consumers, object.file.path);
                                        });
    if (!decision.refusal.empty() || !has_new_consumer)
      continue;
    decision.use = find_use(plan.map, name, decision.missing.requester);
    assess(decision);
    if (!decision.refusal.empty())
      plan.unserved.push_back(name);
  }
}

} // namespace

const Decision* Plan::decision_for(const std::string& name) const {
  for (const Decision& decision : decisions)
    if (decision.missing.name == name)
      return &decision;
  return nullptr;
}

Plan make_plan(const LinkMap& map, const std::vector<Missing>& missing, Inventory& inventory,
               const Rules& rules, const Strings& excluded) {
  Plan plan{map};
  Planner planner{inventory, rules, excluded};
  for (const Missing& one : missing)
    planner.supply(plan, one);
  reassess(plan);
  return plan;
}

void bring(Plan& plan, Inventory& inventory, const Rules& rules, const Library& library) {
  Strings none;
  Planner{inventory, rules, none}.bring(plan, library, LinkMap::program, {library.path()});
}

} // namespace cudashim
