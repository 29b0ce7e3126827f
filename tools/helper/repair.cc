#include "compat/guides.h"
#include "compat/plan.h"
#include "explain/load.h"
#include "explain/shadow.h"
#include "helper/redirect.h"
#include "inventory/machine.h"
#include "smoke/gate.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Load;
using loader::Loaded;
using loader::Missing;

struct Attempt {
  Plan plan;
  std::vector<Smoke> smokes; // One for each decision.
  Directions directions;
  int failed = -1; // The decision whose smoke run failed.

  // True if there is a refusal.
  bool refuse(int index, const std::string& refusal) {
    if (refusal.empty())
      return false;
    plan.decisions[index].refusal = refusal;
    plan.unserved.push_back(plan.decisions[index].missing.name);
    return true;
  }

  Record record(size_t index) const {
    const Decision& decision = plan.decisions[index];
    return to_record({decision.missing.name, decision.target.path(),
                      plan.map.file(decision.missing.requester).path, decision.rule,
                      decision.judgement, smokes[index], decision.refusal.text});
  }
};

std::string why_not_loadable(Scene& scene, const Load& load, Attempt& attempt) {
  if (!store_aliases(attempt.plan, scene.cache))
    return "its alias cannot be written to any cache folder";
  Guidance guidance = write_guides(load, attempt.plan, scene.cache);
  attempt.directions = guidance.directions;
  return guidance.obstacle;
}

// Writes the files of a plan that works, and puts each decision through the smoke gate.
Attempt confirm(Scene& scene, Gate& gate, Inventory& inventory, Plan plan, const Load& load) {
  Attempt attempt{std::move(plan)};
  attempt.smokes.assign(attempt.plan.decisions.size(),
                        {Smoke::Result::skipped, "it was refused before that"});
  if (!attempt.plan.works() || attempt.refuse(0, why_not_loadable(scene, load, attempt)))
    return attempt;
  for (const Step& step : attempt.plan.steps) {
    if (step.decision < 0)
      continue;
    const Smoke& smoke = attempt.smokes[step.decision] =
        gate.check(smoke_job(attempt.plan, inventory, step));
    if (attempt.refuse(step.decision, gate.refusal(smoke))) {
      attempt.failed = smoke.result == Smoke::Result::failed ? step.decision : -1;
      break;
    }
  }
  return attempt;
}

// Tries the next target for as long as a smoke run fails. `records` gets every decision.
Plan redirect(Scene& scene, Inventory& inventory, const Load& load, const Loaded& loaded,
              std::vector<Record>& records) {
  const auto& [map, missing] = loaded;
  if (scene.settings.rules.empty())
    return {map};
  Gate gate = scene.gate();
  OtherPackages claims(package_roots(map, inventory, missing.front().requester), &scene.cache,
                       scene.while_waiting);
  Planning planning{inventory, scene.settings.rules, &claims, scene.settings.search_defaults,
                    [&gate](const LinkMap& now) { return gate.limits(now); }};
  for (;;) {
    Attempt attempt =
        confirm(scene, gate, inventory, plan_on_one_toolkit(load, loaded, planning), load);
    Plan& plan = attempt.plan;
    if (attempt.failed >= 0 && planning.excluded.size() + 1 < most_smoke_targets) {
      records.push_back(attempt.record(attempt.failed));
      planning.excluded.push_back(plan.decisions[attempt.failed].target.path());
      continue;
    }
    for (size_t index = 0; index < plan.decisions.size(); ++index) {
      if (Decision& decision = plan.decisions[index]; decision.refusal.empty() && !plan.works())
        decision.refusal =
            phrase("the load would still fail for want of {}", join_some(plan.unserved, 4));
      records.push_back(attempt.record(index));
    }
    if (plan.works())
      scene.answer.directions = attempt.directions;
    return plan;
  }
}

Prospect prospect_in(const Plan& trial, const Missing& missing) {
  const Decision* decision = trial.decision_for(missing.name);
  if (!decision || !decision->refusal.empty())
    return {};
  bool exact = decision->judgement.verdict == Verdict::exact;
  Strings notes;
  if (!exact)
    notes.push_back(split(decision->judgement.evidence.text, ';').front());
  if (!trial.works())
    notes.push_back(phrase("once {} can be loaded", join_some(trial.unserved, 3)));
  return {false, exact ? "exact" : "auto", join(notes, "; ")};
}

// A rule is suggested only where it is not in force, and would be accepted. `load` may be null.
void report_missing(Scene& scene, Inventory& inventory, const Load* load, const Loaded& loaded,
                    bool repaired) {
  const Rules& rules = scene.settings.rules;
  Planning automatic{.inventory = inventory,
                     .rules = automatic_rules(),
                     .limits = [](const LinkMap& now) { return Limits{newest_cuda(now)}; }};
  std::optional<Plan> trial;
  for (const Missing& one : loaded.missing) {
    Finding finding = explain_missing(one, loaded.map, inventory);
    finding.prospect.repaired = repaired;
    if (load && load->at_start())
      finding.matters.clear(); // The program cannot go on without it.
    const Rule* rule = rules.rule_for(one.name);
    if (!repaired && !rules.ban_on(one.name) && (!rule || rule->kind == Rule::Kind::exact)) {
      if (!trial)
        trial = load ? plan_on_one_toolkit(*load, loaded, automatic)
                     : make_plan(loaded.map, loaded.missing, automatic);
      if (Prospect prospect = prospect_in(*trial, one); !rule || prospect.rule == "auto")
        finding.prospect = prospect;
    }
    scene.report(to_record(finding, scene.settings.level));
  }
}

bool is_there_already(const Load& load, const LinkMap& map, int object) {
  return object < std::ssize(load.before.objects()) ||
         ranges::any_of(load.preloads,
                        [&](const std::string& name) { return map.find(name) == object; });
}

} // namespace

void explain_missing(Scene& scene, const Loaded& loaded) {
  Inventory inventory = scene.inventory_for(loaded.map);
  report_missing(scene, inventory, nullptr, loaded, false);
}

void repair(Scene& scene, const Load& load, const Loaded& loaded) {
  Inventory inventory = scene.inventory_for(loaded.map);
  std::vector<Record> decisions;
  bool repaired = redirect(scene, inventory, load, loaded, decisions).works();
  report_missing(scene, inventory, &load, loaded, repaired);
  for (Record& record : decisions)
    scene.report(std::move(record));
}

void repair_refusal(Scene& scene, const Load& load, const LinkMap& map, const std::string& error) {
  Inventory inventory = scene.inventory_for(map);
  std::optional<Shadow> shadow = find_shadow(error, map, inventory);
  Loaded loaded = shadow && !is_there_already(load, map, shadow->object)
                      ? load.make({{shadow->name, {}}})
                      : Loaded{map};
  if (!shadow || loaded.missing.empty()) {
    std::string name = load.at_start() ? map.file(LinkMap::program).path : load.name;
    return scene.report(to_record(explain_load_error(name, error, map, load.caller, inventory),
                                  scene.settings.level));
  }

  elf::File copy = map.file(shadow->object);
  copy.problem = "it lacks " + shadow->lacks;
  for (const std::string& path : shadow->unfit)
    scene.unfit[path] = copy.problem;
  for (Missing& missing : loaded.missing) {
    if (missing.name != shadow->name)
      continue;
    missing.search = {missing.search.places, {copy}};
    if (int wanting = loaded.map.find_file(map.file(shadow->requester).path);
        wanting != loader::nobody)
      missing.requester = wanting;
  }
  repair(scene, load, loaded);
}

} // namespace cudashim
