// One pass of the planner is a depth-first search on a model of the process, the link map.
//
// For a missing name, `serve` tries the targets that the rule allows, best first. `try_target`
// judges one, and if the rule accepts the verdict, adds it to a copy of the plan. The copy replaces
// the plan only if all that the target needs was served too, and no other package is harmed.
// Otherwise the next target gets its turn. A pass never takes back a choice that it has kept. It
// only notes which of them stood in the way of a later name.
//
// Nothing is loaded or written here.
#include "compat/planner.h"

#include "base/files.h"
#include "compat/objections.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;
using loader::nobody;

// How long a chain of redirects can be, in which each target needs the next.
constexpr size_t most_levels = 32;

// Adds an objection to the judgement, and returns whether the rule still accepts the target.
bool accepts_despite(Decision& decision, const Judgement& objection, bool takes_traps) {
  Rule::Kind kind = decision.rule.kind;
  Verdict worst_accepted = kind == Rule::Kind::force   ? Verdict::unsafe
                           : kind == Rule::Kind::named ? Verdict::unknown
                           : kind == Rule::Kind::exact ? Verdict::exact
                                                       : Verdict::adapted;
  Judgement& judgement = decision.judgement;
  judgement.worsen(objection);
  if (takes_traps && kind == Rule::Kind::trying && !judgement.to_trap.empty()) {
    if (!judgement.needs_only_traps())
      decision.refusal = judgement.beyond_traps;
  } else if (judgement.verdict > worst_accepted) {
    decision.refusal = judgement.evidence;
  }
  return decision.refusal.empty();
}

// The name of the alias through which the target is loaded, or "" if it needs none.
std::string alias_name_for(const Decision& decision) {
  const std::string& name = decision.missing.name;
  const Library& target = decision.target;
  if (!decision.trapped().empty())
    return name;
  // A file without a soname or symbol versions is fine if a search for the name can end at it.
  if (target.file.soname.empty() && decision.required.versions.empty() &&
      base_name(target.path()) == name)
    return "";
  // A linked consumer needs that very soname. For dlopen, the same library is opened by its path.
  bool fits =
      decision.missing.is_needed ? target.file.soname == name : is_same_library(name, target);
  return fits ? "" : name;
}

// Whether a library that the program knows from CUDA `from` is served by one of `to`.
bool has_moved(const LinkMap& map, const Span& from, const Span& to) {
  auto is_only = [](const Span& one, const Span& other) {
    return [&](const std::string& name) {
      Span toolkits = toolkits_of(name);
      return toolkits.overlaps(one.whole_majors()) && !toolkits.overlaps(other.whole_majors());
    };
  };
  return ranges::any_of(map.objects(), [&](const loader::Object& object) {
    std::string behind = target_behind(object.file);
    return ranges::any_of(object.names, is_only(from, to)) &&
           is_only(to, from)(behind.empty() ? object.file.soname : behind);
  });
}

// The leader of a group goes first, because it brings the rest along from its own install. cuDNN
// and its like go last, because they follow the toolkit's libraries to another major.
int turn_of(const Missing& missing) {
  const Family* family = family_of(missing.name);
  return (family && family->versioning == Versioning::own ? 2 : 0) +
         (leads_its_group(missing.name) ? 0 : 1);
}

std::string key_of(const RequiredSymbols& required, const Library& target) {
  return cat(required.wanted, '\n', target.path(), '\n', join(required.consumers, "\n"));
}

} // namespace

const RequiredSymbols& Planner::required_of(const LinkMap& map, const Missing& missing) {
  std::string key = cat(missing.name, '\n', map.file(missing.requester).path);
  // Outside CUDA, the other objects tell which imports are this library's.
  for (const loader::Object& object : map.objects())
    if (has(object.file.needed, missing.name) || !family_of(missing.name))
      key += '\n' + object.file.path;
  auto [entry, is_new] = judged->required.try_emplace(key);
  if (is_new)
    entry->second = find_required(map, missing.name, missing.requester, &inventory.surroundings());
  return entry->second;
}

void Planner::judge_functions(const LinkMap& map, Decision& decision) {
  RequiredSymbols& required = decision.required;
  const Library& target = decision.target;
  bool moved = required.family && required.family->versioning == Versioning::own &&
               is_for_another_major(required, target) &&
               has_moved(map, required.toolkits, target.toolkits);
  auto [entry, is_new] =
      judged->functions.try_emplace(key_of(required, target) + (moved ? "+" : ""));
  if (is_new || !required.family) {
    Judgement judgement = judge(required, target, moved);
    entry->second = {required, std::move(judgement)};
  }
  std::tie(required, decision.judgement) = entry->second;
}

// The driver is asked only if there is GPU code or a CUDA release that its answer can be compared
// with.
Judgement Planner::judge_machine(const LinkMap& map, const RequiredSymbols& required,
                                 const Library& target) {
  if (!limits || !target.family)
    return {};
  auto [entry, is_new] = judged->machine.try_emplace(key_of(required, target));
  Judgement& objection = entry->second;
  if (!is_new)
    return objection;
  Judgement no_code = judge_target_code(inventory, required, target, [&] { return limits(map); });
  if (target.toolkits.known() || required.toolkits.known()) {
    Limits machine = limits(map);
    objection = judge_limits(required, target, machine);
    if (objection.verdict != Verdict::unsafe && required.toolkits.known())
      objection.worsen(judge_own_code(required, machine));
  }
  objection.worsen(no_code);
  return objection;
}

// Returns the decision, which is in `plan` only if the target is taken.
Decision Planner::try_target(Plan& plan, Decision decision, const std::optional<BareName>& meant,
                             bool takes_traps) {
  const Missing& missing = decision.missing;
  const Library& target = decision.target;
  RequiredSymbols& required = decision.required;
  auto accepts = [&](const Judgement& objection) {
    return accepts_despite(decision, objection, takes_traps);
  };
  decision.refusal = why_impossible(plan.map, required, target);
  drop_imports_from_others(plan.map, inventory, missing, target, required);
  judge_functions(plan.map, decision);
  if (!accepts(meant ? judge_bare_name(missing.name, *meant, target) : Judgement{}) ||
      !accepts(judge_beside_loaded(plan.map, inventory, required, target)) ||
      !accepts(judge_machine(plan.map, required, target)))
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
  for (size_t at = plan.steps.size(); at < trial.steps.size(); ++at) {
    Step& step = trial.steps[at];
    if (other_packages && !accepts(other_packages->judge(plan.map, inventory, step.library,
                                                         step.alias_name, passed_over_)))
      return decision;
    if (step.comes_with.empty())
      step.comes_with = target.path();
  }
  trial.decisions[index] = decision;
  if (int object = trial.map.find_file(target.path()); object != nobody)
    trial.map.add_name(object, missing.name);
  plan = std::move(trial);
  return decision;
}

std::vector<Library> Planner::candidates(const LinkMap& map, const Missing& missing,
                                         const Rule& rule, Strings& of_packages) {
  if (int holder = map.find(missing.name); holder != nobody)
    return {with_toolkits(inventory, inventory.library_at(map.file(holder).path))};
  if (other_packages && family_of(missing.name)) {
    const std::vector<Library>& listed = inventory.versions_of(missing.name);
    for (const auto& copy : other_packages->own_copies(map, stem_of(missing.name))) {
      auto same = ranges::find_if(
          listed, [&](const Library& one) { return same_file(one.path(), copy.path); });
      if ((same != listed.end() || takes_their_copies) && !has(passed_over_, copy.path))
        add_unique(of_packages, same != listed.end() ? same->path() : real_path(copy.path));
    }
  }
  return library_candidates(map, inventory, missing, rule, of_packages);
}

void Planner::blame(const Plan& plan, const std::string& path) {
  for (const Step& step : plan.steps)
    if (step.library.path() == path && !step.comes_with.empty())
      add_unique(blamed, step.comes_with);
}

void Planner::serve(Plan& plan, const Missing& missing) {
  // A name that the load misses needs its own decision and smoke run, even if it has come along
  // with another name's target.
  const Rule* rule = rules.rule_for(missing.name);
  bool needs_decision =
      load_misses_.contains(missing.name) && rule && !plan.decision_for(missing.name);
  if ((plan.map.find(missing.name) != nobody && !needs_decision) || is_in_progress(missing.name))
    return;
  if (!rule || names_in_progress_.size() >= most_levels)
    return plan.unserved.push_back(missing.name);
  Preferences preferences{{}, other_packages, choices_.favourite};
  std::vector<Library> targets = candidates(plan.map, missing, *rule, preferences.of_packages);
  std::optional<Decision> refused; // The first refusal is the one that is reported.
  if (targets.empty() && !rule->target.empty()) {
    refused = Decision{missing, *rule, {{rule->target}}};
    refused->refusal = "no usable library of that name is installed";
  }
  std::erase_if(targets, [this](const Library& one) {
    return has(excluded, one.path()) || has(choices_.excluded, one.path());
  });
  had_choice = had_choice || targets.size() > 1;

  RequiredSymbols required;
  std::optional<BareName> meant; // A rule that names its target says itself what is meant.
  if (!targets.empty()) {
    required = required_of(plan.map, missing);
    meant = rule->target.empty() ? read_bare_name(plan.map, missing) : std::nullopt;
  }
  rank_targets(targets, missing.name, plan.map, required, preferences);
  auto takes_one = [&](bool takes_traps) {
    return ranges::any_of(targets, [&](const Library& target) {
      Decision decision = try_target(plan, {missing, *rule, target, required}, meant, takes_traps);
      if (decision.refusal.empty())
        return true;
      // A copy that an earlier choice has brought along hides the others of its soname.
      blame(plan, target.path());
      blame(plan, Message(decision.refusal).details["conflicts_with"]);
      if (!refused || (takes_traps && refused->target.path() == target.path()))
        refused = std::move(decision);
      return false;
    });
  };
  names_in_progress_.push_back(missing.name);
  bool served = takes_one(false) ||
                (choices_.takes_traps && rule->kind == Rule::Kind::trying && takes_one(true));
  names_in_progress_.pop_back();
  if (!served && refused)
    plan.decisions.push_back(*refused);
  if (!served)
    plan.unserved.push_back(missing.name);
}

// A target is judged again if a library that was added later needs it too, and may use more of it.
void Planner::judge_for_later_consumers(Plan& plan) {
  for (Step& step : plan.steps) {
    if (step.decision < 0)
      continue;
    Decision& decision = plan.decisions[step.decision];
    const std::string& name = decision.missing.name;
    bool has_new_consumer = ranges::any_of(plan.map.objects(), [&](const loader::Object& object) {
      return has(object.file.needed, name) && !has(decision.required.consumers, object.file.path);
    });
    if (!has_new_consumer)
      continue;
    Judgement earlier = decision.judgement;
    decision.required = required_of(plan.map, decision.missing);
    judge_functions(plan.map, decision);
    if (!accepts_despite(decision, earlier, choices_.takes_traps)) {
      plan.unserved.push_back(name);
      blame(plan, decision.target.path());
    }
    step.alias_name = alias_name_for(decision);
  }
}

void Planner::serve_load(Plan& plan, const std::vector<Missing>& missing) {
  for (const Missing& one : missing) {
    if (plan.map.find(one.name) == nobody)
      load_misses_.emplace(one.name, one);
    if (one.search.found)
      passed_over_.push_back(one.search.found->path);
  }
  std::vector<Missing> in_turn = missing;
  ranges::stable_sort(in_turn, {}, turn_of);
  Strings first_blamed;
  bool is_hopeless = false;
  for (const Missing& one : in_turn) {
    size_t unserved = plan.unserved.size();
    blamed.clear();
    serve(plan, one);
    if (plan.unserved.size() == unserved)
      continue;
    // cuDNN and its like may have failed only because the toolkit's libraries have.
    is_hopeless = is_hopeless || (blamed.empty() && (unserved == 0 || turn_of(one) < 2));
    if (first_blamed.empty())
      first_blamed = blamed;
  }
  blamed = first_blamed;
  judge_for_later_consumers(plan);
  if (is_hopeless)
    blamed.clear();
}

} // namespace cudashim
