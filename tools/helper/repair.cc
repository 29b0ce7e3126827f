// Puts a diagnosis into effect. For a library, that means writing its aliases and guides; for a
// program, naming another. Each target must first pass the smoke gate, and if it fails, the next
// one is tried. Every decision is logged after the failure that it is about.
#include "base/files.h"
#include "compat/guides.h"
#include "helper/helper.h"

namespace cudashim {
namespace {

Finding decided(const std::string& name, const std::string& requester, const std::string& target,
                const Rule& rule, const Judgement& judgement, const Message& refusal,
                const std::optional<Smoke>& smoke) {
  bool taken = refusal.empty();
  bool forced = rule.kind == Rule::Kind::force && judgement.verdict > Verdict::adapted;
  return {.event = taken ? Event::redirect : Event::redirect_refused,
          .name = name,
          .headline = taken ? phrase("{} -> {}", name, target)
                            : phrase("{} is not redirected to {}", name, target),
          .asker = requester,
          .level = taken && !forced ? Level::info : Level::warn,
          .target = target,
          .redirect = {{rule.text, forced, judgement.verdict, judgement.summary(),
                        judgement.evidence, refusal, smoke}}};
}

// One plan on its way through the cache and the gate.
struct Attempt {
  Plan& plan;
  std::vector<std::optional<Smoke>> smokes{plan.decisions.size()};

  // True if there is a refusal.
  bool refuse(int index, const Message& refusal) {
    if (!refusal.empty()) {
      plan.decisions[index].refusal = refusal;
      plan.unserved.push_back(plan.decisions[index].missing.name);
    }
    return !refusal.empty();
  }

  // Returns the decision whose smoke run has failed, or -1.
  int confirm(Helper& helper, Gate& gate, const loader::Load& load, Inventory& inventory) {
    if (!plan.works() || refuse(0, store_aliases(plan, helper.cache)
                                       ? ""
                                       : "its alias cannot be written to any cache folder"))
      return -1;
    Guidance guidance = write_guides(load, plan, helper.cache);
    if (refuse(0, guidance.obstacle))
      return -1;
    for (const Step& step : plan.steps) {
      if (step.decision < 0)
        continue;
      const Smoke& smoke =
          smokes[step.decision].emplace(gate.check(smoke_job(plan, inventory, step)));
      if (refuse(step.decision, gate.refusal(smoke)))
        return smoke.result == Smoke::Result::failed ? step.decision : -1;
    }
    helper.answer.directions = guidance.directions;
    return -1;
  }

  Finding finding(size_t index, const std::optional<Fix>& further) const {
    const Decision& it = plan.decisions[index];
    bool goes_with_others = it.refusal.empty() && !plan.works();
    Message refusal = goes_with_others
                          ? Message("{also_missing} {} also missing", join_some(plan.unserved, 4),
                                    plan.unserved.size() == 1 ? "is" : "are")
                          : it.refusal;
    Finding finding = decided(it.missing.name, plan.map.file(it.missing.requester).path,
                              it.target.path(), it.rule, it.judgement, refusal, smokes[index]);
    if (finding.redirect && refusal.empty() && !it.trapped().empty()) {
      finding.redirect->trapped = it.trapped();
      finding.level = Level::warn;
    }
    if (!it.refusal.empty() && further)
      finding.cause.fixes = {*further};
    if (it.rule.is_pinned_by_fix && !it.target.file.ok())
      finding.cause.fixes = {"`cudashim fix` has chosen that file; run it again"};
    return finding;
  }
};

// At most one program is taken. A compiler that does not know the GPU is taken only if no better
// one is found, since the job may still compile for another GPU.
Findings choose_program(Helper& helper, Gate& gate, const subject::Launch& it,
                        const std::vector<Program>& programs) {
  const std::string& name = it.launch.name;
  std::vector<std::optional<Smoke>> smokes;
  auto is_poor = [](const std::optional<Smoke>& smoke) {
    return smoke && (smoke->result == Smoke::Result::failed || smoke->too_old);
  };
  for (const Program& program : programs) {
    smokes.push_back(program.executable
                         ? std::optional(gate.check(smoke_job(it.map, name, program.path)))
                         : std::nullopt);
    if (!is_poor(smokes.back()) || smokes.size() == most_smoke_targets)
      break;
  }
  const std::optional<Smoke>& last = smokes.back();
  bool has_better = last && !last->too_old && gate.refusal(*last).empty();
  std::string& taken = helper.answer.directions.use;
  Findings decisions;
  for (size_t at = 0; at < smokes.size(); ++at) {
    const std::string& path = programs[at].path;
    const std::optional<Smoke>& smoke = smokes[at];
    Judgement judgement =
        !smoke                               ? Judgement{Verdict::unsafe,
                           is_file(path) ? "it is not executable" : "there is no such program"}
        : base_name(path) == base_name(name) ? Judgement{Verdict::exact, "it is the same program"}
                                             : Judgement{Verdict::unknown, "it is another program"};
    Message refusal = smoke ? Message(gate.refusal(*smoke)) : judgement.evidence;
    if (smoke && smoke->too_old && refusal.empty() && (has_better || !taken.empty()))
      refusal = "its smoke run shows that it cannot compile for the GPU";
    if (refusal.empty())
      taken = path;
    decisions.push_back(decided(name, it.launch.chain.front(), path,
                                *helper.context.settings.rules.rule_for(name), judgement, refusal,
                                smoke));
  }
  return decisions;
}

} // namespace

void repair(Helper& helper, const Subject& failure) {
  Gate gate = helper.gate();
  Context context = helper.context;
  // Without rules, the job must not notice cudashim: no driver is started, and no cache is written.
  if (!context.settings.rules.empty()) {
    context.limits = [&gate](const loader::LinkMap& map) { return gate.limits(map); };
    context.cache = &helper.cache;
  }
  Diagnosis diagnosis = diagnose(context, failure);
  Findings decisions;
  if (!diagnosis.programs.empty())
    decisions =
        choose_program(helper, gate, std::get<subject::Launch>(failure), diagnosis.programs);
  while (diagnosis.plan && diagnosis.load) {
    Attempt attempt{*diagnosis.plan};
    int failed = attempt.confirm(helper, gate, *diagnosis.load, *diagnosis.inventory);
    if (failed < 0 || context.failed_targets.size() + 1 >= most_smoke_targets) {
      // In text, a target that only waits for another would hide the one refusal that matters.
      const std::vector<Decision>& all = attempt.plan.decisions;
      bool hides_waiting = !context.settings.json && ranges::any_of(all, [](const Decision& it) {
        return !it.refusal.empty();
      });
      for (size_t index = 0; index < all.size(); ++index) {
        decisions.push_back(attempt.finding(index, diagnosis.further));
        if (hides_waiting && all[index].refusal.empty())
          decisions.back().level = Level::debug;
      }
      break;
    }
    decisions.push_back(attempt.finding(failed, {}));
    context.failed_targets.push_back(decisions.back().target);
    diagnosis = diagnose(context, failure);
  }
  for (Finding& finding : diagnosis.findings)
    finding.repaired = ranges::count(decisions, Event::redirect, &Finding::event) > 0;
  // The user has agreed to this repair, and need not read of it at every start.
  if (diagnosis.plan && diagnosis.plan->works() && !context.settings.json &&
      context.failed_targets.empty() &&
      ranges::all_of(diagnosis.plan->decisions, [](const Decision& it) {
        return it.rule.is_pinned_by_fix && it.judgement.verdict <= Verdict::adapted;
      }))
    for (Findings* list : {&diagnosis.findings, &decisions})
      for (Finding& finding : *list)
        finding.level = Level::debug;
  helper.report(diagnosis.findings);
  helper.report(decisions);
}

} // namespace cudashim
