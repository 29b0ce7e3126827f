#include "compat/store.h"
#include "explain/load.h"
#include "explain/shadow.h"
#include "helper/redirect.h"
#include "inventory/machine.h"
#include "smoke/jobs.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

struct Attempt {
  Plan plan;
  std::vector<Smoke> smokes; // One for each decision.
  int failed = -1;           // The decision whose smoke run failed.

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
                      decision.judgement, smokes[index], decision.refusal});
  }
};

std::string why_not_loadable(Scene& scene, Plan& plan, bool at_start) {
  if (!store_aliases(plan, scene.cache))
    return "its alias cannot be written to any cache folder";
  for (const Step& step : plan.steps)
    if (at_start && step.load_path().find_first_of(": ") != std::string::npos)
      return cat("LD_PRELOAD cannot hold the blank or colon in ", step.load_path());
  return "";
}

// Writes the aliases of a plan that works, and puts each decision through the smoke gate.
Attempt confirm(Scene& scene, Gate& gate, Inventory& inventory, Plan plan, bool at_start) {
  Attempt attempt{std::move(plan)};
  attempt.smokes.assign(attempt.plan.decisions.size(),
                        {Smoke::Result::skipped, "it was refused before that"});
  if (!attempt.plan.works() || attempt.refuse(0, why_not_loadable(scene, attempt.plan, at_start)))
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
Plan redirect(Scene& scene, Inventory& inventory, const LinkMap& map,
              const std::vector<Missing>& missing, bool at_start, std::vector<Record>& records) {
  if (scene.settings.rules.empty())
    return {map};
  Gate gate = scene.gate();
  Claims claims(package_roots(map, inventory, missing.front().requester), &scene.cache,
                scene.while_waiting);
  Planning planning{inventory, scene.settings.rules, &claims, scene.settings.search_defaults,
                    [&gate](const LinkMap& now) { return gate.limits(now); }};
  for (;;) {
    Attempt attempt = confirm(scene, gate, inventory, make_plan(map, missing, planning), at_start);
    Plan& plan = attempt.plan;
    if (attempt.failed >= 0 && planning.excluded.size() + 1 < most_smoke_targets) {
      records.push_back(attempt.record(attempt.failed));
      planning.excluded.push_back(plan.decisions[attempt.failed].target.path());
      continue;
    }
    for (size_t index = 0; index < plan.decisions.size(); ++index) {
      if (Decision& decision = plan.decisions[index]; decision.refusal.empty() && !plan.works())
        decision.refusal =
            cat("the load would still fail for want of ", join_some(plan.unserved, 4));
      records.push_back(attempt.record(index));
    }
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
    notes.push_back(split(decision->judgement.evidence, ';').front());
  if (!trial.works())
    notes.push_back(cat("once ", join_some(trial.unserved, 3), " can be loaded"));
  return {false, exact ? "exact" : "auto", join(notes, "; ")};
}

// The process as it would be if the loader had not found the shadowing copy, or what only that
// copy's own install brought in.
LinkMap without(LinkMap rest, const LinkMap& map, int shadowing) {
  std::vector<int> its_own = map.closure(shadowing);
  for (int object = LinkMap::program + 1; object < std::ssize(map.objects()); ++object) {
    const elf::File& file = map.file(object);
    bool goes = object == shadowing ||
                (family_of(file.soname) && std::count(its_own.begin(), its_own.end(), object) > 0);
    if (!goes && rest.find_file(file.path) == loader::nobody)
      rest.add_present(file.path);
  }
  return rest;
}

} // namespace

void repair(Scene& scene, const LinkMap& map, const std::vector<Missing>& missing, bool at_start) {
  Inventory inventory = scene.inventory_for(map);
  std::vector<Record> decisions;
  Plan plan = redirect(scene, inventory, map, missing, at_start, decisions);

  // A rule is suggested only where it is not in force, and would be accepted.
  const Rules& rules = scene.settings.rules;
  std::optional<Plan> trial;
  for (const Missing& one : missing) {
    Finding finding = explain_missing(one, map, inventory);
    finding.prospect.repaired = plan.works();
    if (at_start)
      finding.matters.clear(); // The program cannot go on without it.
    const Rule* rule = rules.rule_for(one.name);
    if (!plan.works() && !rules.ban_on(one.name) && (!rule || rule->kind == Rule::Kind::exact)) {
      if (!trial)
        trial = make_plan(map, missing,
                          {.inventory = inventory,
                           .rules = automatic_rules(),
                           .limits = [](const LinkMap& now) { return Limits{newest_cuda(now)}; }});
      if (Prospect prospect = prospect_in(*trial, one); !rule || prospect.rule == "auto")
        finding.prospect = prospect;
    }
    scene.report(to_record(finding, scene.settings.level));
  }
  for (Record& record : decisions)
    scene.report(std::move(record));
  if (!plan.works())
    return;

  for (const Step& step : plan.steps) {
    if (step.decision >= 0 && !plan.decisions[step.decision].missing.is_needed)
      scene.answer.use = step.load_path();
    else
      scene.answer.preloads.push_back({step.load_path(), step.keep});
  }
}

void repair_refusal(Scene& scene, const LinkMap& held, const LinkMap& map, const RefusedLoad& load,
                    bool at_start) {
  Inventory inventory = scene.inventory_for(map);
  std::optional<Shadow> shadow = find_shadow(load.error, map, inventory);
  if (!shadow || held.find_file(map.file(shadow->object).path) != loader::nobody)
    return scene.report(
        to_record(explain_load_error(load.name, load.error, map, load.caller, inventory),
                  scene.settings.level));

  elf::File copy = map.file(shadow->object);
  copy.problem = "it lacks " + shadow->lacks;
  for (const std::string& path : shadow->unfit)
    scene.unfit[path] = copy.problem;
  LinkMap rest = without(held, map, shadow->object);
  int requester = std::max(rest.find_file(map.file(shadow->requester).path), LinkMap::program);
  loader::Search search{map.search(shadow->name, shadow->requester).places, {copy}};
  repair(scene, rest, {{shadow->name, requester, true, search}}, at_start);
}

} // namespace cudashim
