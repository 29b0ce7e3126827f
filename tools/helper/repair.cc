#include "explain/load.h"
#include "helper/redirect.h"
#include "smoke/jobs.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

// How many targets may fail their smoke run before the search ends. Each can cost a time-out.
constexpr size_t most_failures = 3;

struct Attempt {
  Plan plan;
  std::vector<Smoke> smokes; // One for each decision.
  int failed = -1;           // The decision that was refused after planning.
};

Redirect to_redirect(const Attempt& attempt, size_t index) {
  const Decision& decision = attempt.plan.decisions[index];
  return {decision.missing.name,
          decision.target.path(),
          attempt.plan.map.file(decision.missing.requester).path,
          decision.rule,
          decision.judgement,
          attempt.smokes[index],
          decision.refusal};
}

std::string why_not_loadable(Scene& scene, Decision& decision, bool at_start) {
  if (decision.through_alias) {
    std::string bytes =
        write_alias(design_alias(decision.use, decision.target, decision.judgement));
    decision.alias_path = scene.cache.store_alias(decision.missing.name, bytes);
    if (decision.alias_path.empty())
      return "its alias cannot be written to any cache folder";
  }
  if (at_start && decision.load_path().find_first_of(": ") != std::string::npos)
    return cat("LD_PRELOAD cannot hold the blank or colon in ", decision.load_path());
  return "";
}

// Writes the aliases of a plan that works, and puts each decision through the smoke gate.
Attempt confirm(Scene& scene, Inventory& inventory, Plan plan, bool at_start) {
  Attempt attempt{std::move(plan)};
  std::vector<Decision>& decisions = attempt.plan.decisions;
  attempt.smokes.assign(decisions.size(), {Smoke::Result::skipped, "it was refused before that"});
  if (!attempt.plan.works())
    return attempt;
  auto refuses = [&](size_t index, const std::string& refusal) {
    if (refusal.empty())
      return false;
    decisions[index].refusal = refusal;
    attempt.plan.unserved.push_back(decisions[index].missing.name);
    attempt.failed = static_cast<int>(index);
    return true;
  };
  for (size_t index = 0; index < decisions.size(); ++index)
    if (refuses(index, why_not_loadable(scene, decisions[index], at_start)))
      return attempt;
  Gate gate = scene.gate();
  for (size_t index = 0; index < decisions.size(); ++index) {
    const Decision& decision = decisions[index];
    attempt.smokes[index] =
        gate.check(smoke_job(attempt.plan, inventory, decision.target, decision.load_path()));
    if (refuses(index, gate.refusal(attempt.smokes[index])))
      break;
  }
  return attempt;
}

// Tries the next target for as long as the smoke gate refuses one. `records` gets every decision.
Plan redirect(Scene& scene, Inventory& inventory, const LinkMap& map,
              const std::vector<Missing>& missing, bool at_start, std::vector<Record>& records) {
  for (Strings excluded;;) {
    Attempt attempt =
        confirm(scene, inventory,
                make_plan(map, missing, inventory, scene.settings.rules, excluded), at_start);
    Plan& plan = attempt.plan;
    if (attempt.failed >= 0 && attempt.smokes[attempt.failed].result == Smoke::Result::failed &&
        excluded.size() + 1 < most_failures) {
      records.push_back(to_record(to_redirect(attempt, attempt.failed)));
      excluded.push_back(plan.decisions[attempt.failed].target.path());
      continue;
    }
    for (size_t index = 0; index < plan.decisions.size(); ++index) {
      if (Decision& decision = plan.decisions[index]; decision.refusal.empty() && !plan.works())
        decision.refusal =
            cat("the load would still fail for want of ", join_some(plan.unserved, 4));
      records.push_back(to_record(to_redirect(attempt, index)));
    }
    return plan;
  }
}

Prospect prospect_in(const Plan& trial, const Missing& missing) {
  const Decision* decision = trial.decision_for(missing.name);
  if (!decision || !decision->refusal.empty())
    return {};
  bool exact = decision->judgement.verdict == Verdict::exact;
  std::string evidence = exact ? "" : decision->judgement.evidence;
  if (!trial.works())
    evidence += cat(exact ? "" : "; ", "once ", join_some(trial.unserved, 3), " can be loaded");
  return {false, exact ? "exact" : "auto", evidence};
}

} // namespace

void repair(Scene& scene, const LinkMap& map, const std::vector<Missing>& missing, bool at_start) {
  Inventory inventory = scene.inventory_for(map);
  std::vector<Record> decisions;
  Plan plan = redirect(scene, inventory, map, missing, at_start, decisions);

  // `auto` is suggested only where it is not in force, and would be accepted.
  std::optional<Plan> trial;
  for (const Missing& one : missing) {
    Finding finding = explain_missing(one, map, inventory);
    finding.prospect.repaired = plan.works();
    const Rule* rule = scene.settings.rules.rule_for(one.name);
    if (!plan.works() && !scene.settings.rules.ban_on(one.name) &&
        (!rule || (rule->kind == Rule::Kind::exact && !plan.decision_for(one.name))) &&
        decisions.empty()) {
      if (!trial)
        trial = make_plan(map, missing, inventory, automatic_rules());
      finding.prospect = prospect_in(*trial, one);
    }
    scene.report(to_record(finding, scene.settings.level));
  }
  for (Record& record : decisions)
    scene.report(std::move(record));
  if (!plan.works())
    return;

  for (const Step& step : plan.steps) {
    const Decision* decision = step.decision >= 0 ? &plan.decisions[step.decision] : nullptr;
    if (decision && !decision->missing.is_needed)
      scene.answer.use = decision->load_path();
    else
      scene.answer.preloads.push_back({decision ? decision->load_path() : step.path, step.keep});
  }
}

} // namespace cudashim
