// A rule is suggested only after a plan has been made under it. Rules form a ladder: `exact`,
// `auto`, `try`, a named target, `force:`. The last two are suggested for single names only.
#include "diagnose/plans.h"

#include "base/files.h"
#include "shim/shared/protocol.h"

namespace cudashim {
namespace {

using Kind = Rule::Kind;

// A pass may show one more objection, or one more name. It takes few to see them all.
constexpr int most_steps = 8;

Kind weakest_rule_for(const Decision& decision) {
  Verdict verdict = decision.judgement.verdict;
  return verdict == Verdict::exact     ? Kind::exact
         : verdict <= Verdict::adapted ? Kind::automatic
                                       : Kind::trying;
}

const Decision& neediest(const std::vector<Decision>& decisions) {
  return *ranges::max_element(decisions, {}, weakest_rule_for);
}

std::string risk_of_traps(const std::vector<Decision>& decisions) {
  Strings names;
  for (const Decision& decision : decisions)
    if (decision.refusal.empty())
      append(names, decision.trapped());
  return names.empty()
             ? ""
             : phrase("if the job calls {}, it gets \"not supported\"", join_some(names, 2));
}

std::string still_missing(const Plan& plan) {
  return plan.works() ? "" : phrase("works once {} can be loaded", join_some(plan.unserved, 3));
}

// The next rule on the ladder that can take the target. Nothing if it is at the top.
std::optional<Rule> rule_above(const Decision& it) {
  const Rule& rule = it.rule;
  if (rule.target.empty() && rule.kind < Kind::trying)
    return general_rule(rule.kind == Kind::exact ? Kind::automatic : Kind::trying);
  // The verdict is not the reason then, and no rule overrides the other reasons.
  if (rule.kind == Kind::force || !it.target.file.ok() || it.judgement.verdict <= Verdict::adapted)
    return std::nullopt;
  Kind kind = rule.kind != Kind::trying && it.judgement.needs_only_traps() ? Kind::trying
              : it.judgement.verdict == Verdict::unknown                   ? Kind::named
                                                                           : Kind::force;
  std::string name = rule.target.empty() ? it.missing.name : rule.name;
  return named_rule(kind, name,
                    !rule.target.empty()       ? rule.target
                    : it.target.soname == name ? it.target.path()
                                               : it.target.soname);
}

} // namespace

Fix use_rules(const Context& context, const std::vector<Rule>& rules, const std::string& comment) {
  std::vector<Rule> all = rules;
  if (context.settings.problem.empty())
    for (const Rule& given : parse_rules(value_of(context.environment, "CUDASHIM_REDIRECT"),
                                         {"", false, "", value_of(context.environment, "HOME")}))
      if (given.kind != Kind::off && ranges::count(rules, given.name, &Rule::name) == 0)
        all.push_back(given);
  Strings texts;
  for (const Rule& rule : all)
    texts.push_back(contains(rule.text, ",") ? cat('"', rule.text, '"') : rule.text);
  // The variable would have no effect on the same command.
  bool is_option = context.environment.contains(protocol::option_variable);
  return {action::UseRule{texts},
          Message(is_option ? "or give this to --redirect, which overrides the variable" : "")
              .add(comment)
              .text};
}

Plans::Plans(const Context& context, const subject::Load& load, Inventory& inventory)
    : context_(context), load_(load), inventory_(inventory) {}

Planning Plans::planning(const Rules& rules) {
  if (!others_) {
    const loader::Loaded& loaded = load_.loaded;
    others_.emplace(package_roots(loaded.map, inventory_, loaded.missing.front().requester),
                    context_.cache, context_.while_waiting);
    // Only a package with a copy of its own can be harmed. An explanation has no cache and must be
    // quick, so it reads every folder only if a second copy is known.
    auto has_second_copy = [this](const loader::Missing& missing) {
      const std::vector<Library>& copies = inventory_.versions_of(missing.name);
      return ranges::any_of(copies, [&](const Library& one) {
        return ranges::count(copies, one.soname, &Library::soname) > 1;
      });
    };
    if (context_.settings.rules.empty() && ranges::none_of(loaded.missing, has_second_copy))
      others_->most_entries = 500;
  }
  return {inventory_,      rules,
          &*others_,       context_.settings.search_defaults,
          context_.limits, context_.failed_targets,
          judged_};
}

Plan Plans::under(const Rules& rules) {
  return plan_repair(load_.load, load_.loaded, planning(rules));
}

Fixes Plans::rules_to_repair(const std::string& name) {
  const Rules& given = context_.settings.rules;
  const Rule* in_force = given.rule_for(name);
  if (given.ban_on(name) || (in_force && in_force->kind >= Kind::trying))
    return {};
  Rules widest = given.with(general_rule(Kind::trying));
  bool is_first = !trial_;
  const Plan& trial = trial_ ? *trial_ : trial_.emplace(under(widest));
  if (is_first && trial.works())
    later_ = foresee_decisions(trial, planning(widest));
  const Decision* decision = trial.decision_for(name);
  if (!decision || !decision->refusal.empty())
    return {};
  // It is all or nothing, so the load needs the rule of its neediest name.
  Kind now = weakest_rule_for(trial.works() ? neediest(trial.decisions) : *decision);
  Kind later = later_.empty() ? now : weakest_rule_for(neediest(later_));
  if (in_force && now <= in_force->kind)
    return {};
  Message comment = now == Kind::trying                             ? risk_of_traps(trial.decisions)
                    : decision->judgement.verdict == Verdict::exact ? ""
                                                                    : decision->judgement.summary();
  Fixes fixes{use_rules(context_, {general_rule(now)}, comment.add(still_missing(trial)).text)};
  if (later <= now)
    return fixes;
  comment =
      phrase("also serves {} for what the package may load next", neediest(later_).missing.name);
  Fix wider = use_rules(context_, {general_rule(later)}, comment.add(risk_of_traps(later_)).text);
  // A file that uses nothing of what it is linked to is loaded only for the sake of the next.
  const loader::Missing& missing = decision->missing;
  bool is_certain =
      missing.is_needed && imports_from(trial.map.file(missing.requester).path, name).empty();
  fixes.insert(is_certain ? fixes.begin() : fixes.end(), wider);
  return fixes;
}

std::optional<Fix> Plans::rules_to_go_further(const Plan& plan) {
  if (ranges::all_of(plan.decisions, [](const Decision& it) { return it.refusal.empty(); }))
    return std::nullopt;
  Rules rules = context_.settings.rules;
  std::optional<Plan> last;
  for (int step = 0; step < most_steps && !(last ? *last : plan).works(); ++step) {
    bool has_risen = false;
    for (const Decision& decision : (last ? *last : plan).decisions) {
      if (std::optional<Rule> rule =
              decision.refusal.empty() ? std::nullopt : rule_above(decision)) {
        rules = rules.with(*rule);
        has_risen = true;
      }
    }
    // A name without a rule, or without a target under it, has no decision.
    for (const std::string& name : (last ? *last : plan).unserved) {
      if (const Rule* rule = rules.rule_for(name);
          !(last ? *last : plan).decision_for(name) && !rules.ban_on(name) &&
          (!rule || (rule->name.empty() && rule->kind < Kind::trying))) {
        rules = rules.with(general_rule(Kind::trying));
        has_risen = true;
      }
    }
    if (!has_risen)
      break;
    last = under(rules);
  }
  if (!last)
    return std::nullopt;

  // Of the rules that were tried, only those that a taken target needs are kept.
  std::vector<Rule> needed;
  Kind general = Kind::off, boldest = Kind::off;
  for (const Decision& decision : last->decisions) {
    const Rule* given = context_.settings.rules.rule_for(decision.missing.name);
    if (!decision.refusal.empty() || (given && given->text == decision.rule.text))
      continue;
    if (!decision.rule.target.empty()) {
      needed.push_back(decision.rule);
      boldest = std::max(boldest, decision.rule.kind);
    } else if (!given || weakest_rule_for(decision) > given->kind) {
      general = std::max(general, weakest_rule_for(decision));
    }
  }
  if (general != Kind::off)
    needed.insert(needed.begin(), general_rule(general));
  if (needed.empty())
    return std::nullopt;
  Message risk = boldest == Kind::force
                     ? "against the verdict: the job may crash or give wrong results"
                 : boldest == Kind::named ? "nothing shows that it is safe: results may be wrong"
                                          : "";
  if (risk.add(risk_of_traps(last->decisions)).empty())
    risk = "the job gets another version, which is judged compatible";
  return use_rules(context_, needed, risk.add(still_missing(*last)).text);
}

} // namespace cudashim
