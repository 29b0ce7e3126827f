// Each kind of subject takes the same three steps: explain/ gives the causes, compat/ plans a
// repair under the user's rules, and if there is none, a trial plan shows which rule would give
// one.
#include "diagnose/diagnose.h"

#include "base/files.h"
#include "base/snapshot.h"
#include "diagnose/examine.h"
#include "diagnose/mendable.h"
#include "diagnose/plans.h"
#include "explain/refusals.h"
#include "inventory/packages.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

// An optional file is harmless only if no copy is installed, and the user has no rule for it.
void pass_as_optional(const Context& context, Findings& findings, const std::string& why) {
  for (Finding& finding : findings) {
    CauseId cause = finding.cause.id;
    // Outside CUDA, a program that misses one name of a library commonly goes on to the next.
    bool is_absent = cause == CauseId::not_installed ||
                     (!family_of(finding.name) &&
                      (cause == CauseId::missing_dev_link || cause == CauseId::other_version));
    if (!why.empty() && finding.is_failure() && is_absent &&
        !has(context.settings.rules.names(), finding.name))
      finding.mark_harmless(why);
  }
}

Diagnosis diagnose_missing(const Context& context, const subject::Load& it) {
  const Rules& rules = context.settings.rules;
  Diagnosis result = begin(context, it.loaded.map);
  if (it.loaded.missing.empty())
    return result;
  Plans plans(context, it, *result.inventory);
  if (!rules.empty()) {
    result.load = it.load;
    result.plan = plans.under(rules);
    result.further = plans.rules_to_go_further(*result.plan);
  }
  for (const Missing& missing : it.loaded.missing) {
    Finding& finding =
        result.findings.emplace_back(explain_missing(missing, it.loaded.map, *result.inventory));
    if (it.load.at_start())
      finding.matters.clear(); // The program cannot go on without it.
    if (!(result.plan && result.plan->works()) && !finding.installed.empty() &&
        finding.cause.id != CauseId::other_package && finding.cause.id != CauseId::cpu_build)
      append(finding.cause.fixes, plans.rules_to_repair(missing.name));
  }
  return result;
}

// A copy that hides a better one counts as missing, so that a redirect can replace it. That is too
// late if the process had the copy before, or if the user preloads it.
std::optional<Diagnosis> diagnose_shadow(Context context, const subject::Load& it,
                                         const Shadow& shadow) {
  const LinkMap& map = it.loaded.map;
  if (shadow.object < std::ssize(it.load.before.objects()) ||
      ranges::any_of(it.load.preloads,
                     [&](const std::string& name) { return map.find(name) == shadow.object; }))
    return std::nullopt;
  loader::Loaded loaded = it.load.make({{shadow.name, {}}});
  elf::File copy = map.file(shadow.object);
  copy.problem = "it lacks " + shadow.lacks;
  for (const std::string& path : shadow.unfit)
    context.unfit[path] = copy.problem;
  // The caller may know that the program finds some names by itself.
  std::erase_if(loaded.missing, [&](const Missing& one) {
    return one.name != shadow.name &&
           ranges::count(it.loaded.missing, one.name, &Missing::name) == 0;
  });
  auto missing = ranges::find(loaded.missing, shadow.name, &Missing::name);
  if (missing == loaded.missing.end())
    return std::nullopt;
  missing->search = {missing->search.places, {copy}};
  if (int requester = loaded.map.find_file(map.file(shadow.requester).path);
      requester != loader::nobody)
    missing->requester = requester;
  return diagnose_missing(context, {it.load, loaded});
}

Diagnosis examine(const Context& context, const subject::Load& it) {
  Diagnosis result = diagnose_missing(context, it);
  const LinkMap& map = it.loaded.map;
  for (const LoadError& error : it.errors) {
    RefusedLoad refused{error, map, *result.inventory};
    std::optional<Shadow> shadow = find_shadow(refused);
    std::optional<Diagnosis> replaced =
        shadow ? diagnose_shadow(context, it, *shadow) : std::nullopt;
    if (replaced && result.findings.empty())
      result = std::move(*replaced);
    else if (replaced)
      add_new(result.findings, replaced->findings);
    else if (shadow || !error.is_guess)
      result.findings.push_back(explain_with_releases(
          refused, it.load.at_start() ? map.file(LinkMap::program).path : it.load.name,
          it.load.caller));
  }
  return result;
}

Diagnosis examine(const Context& context, subject::FailedOpen it) {
  loader::Load& load = it.load;
  const elf::File& caller = load.before.file(load.caller);
  if (std::string why = why_harmless(load.given, load.before, load.caller, it.opened);
      !why.empty()) {
    Finding probe{.name = load.given,
                  .headline = phrase("{} tried {}", base_name(caller.path), load.given),
                  .asker = caller.path};
    probe.mark_harmless(why);
    return {nullptr, {probe}};
  }
  if (std::string plain = name_behind_ladder(load.given, caller);
      plain != load.given && it.error.file == load.given)
    it.error.file = load.name = load.given = plain;
  loader::Loaded loaded = load.make();
  loaded.missing =
      confirm_missing(std::move(loaded.missing), load.given, it.error, loaded.map, load.caller);
  if (loaded.missing.empty())
    return examine(context, subject::Load{load, loaded, {it.error}});
  Diagnosis result = diagnose_missing(context, {load, loaded});
  pass_as_optional(context, result.findings, why_optional_library(loaded.missing, loaded.map));
  if (ranges::any_of(result.findings,
                     [](const Finding& one) { return one.is_failure() && !family_of(one.name); }))
    if (std::string why = why_other_build_is_meant(load); !why.empty())
      for (Finding& finding : result.findings)
        if (!family_of(finding.name) && !has(context.settings.rules.names(), finding.name))
          finding.mark_harmless(why);
  join_needs_of_build(load, result.findings);
  return result;
}

Diagnosis examine(const Context& context, const subject::Loaded& it) {
  Diagnosis result = begin(context, it.map);
  result.findings = find_suspects(it.map, *result.inventory);
  return result;
}

Diagnosis examine(const Context& context, const subject::Launch& it) {
  Diagnosis result = begin(context, it.map);
  const std::string& name = it.launch.name;
  auto [finding, program_at_fault] = explain_launch(it.launch, *result.inventory);
  const Rule* rule = context.settings.rules.rule_for(name);
  if (program_at_fault && !context.settings.rules.ban_on(name)) {
    std::vector<Program> programs = program_candidates(
        *result.inventory, name, rule ? *rule : Rule{Rule::Kind::exact}, it.runtime);
    // The file that has just failed is no cure for that.
    Strings tried = paths_tried(name, it.launch.search_path);
    std::erase_if(programs, [&](const Program& one) { return has_file(tried, one.path); });
    if (rule && programs.empty() && !rule->target.empty())
      programs.push_back({rule->target, nullptr, {}, false});
    if (rule)
      result.programs = programs;
    else if (!programs.empty())
      finding.cause.fixes.push_back(use_rules(context, {general_rule(Rule::Kind::exact)}));
  }
  // A file that is there and cannot run is a fault, whatever the caller expects.
  if (std::string why = why_expected(it.launch);
      !why.empty() && result.programs.empty() && !has(context.settings.rules.names(), name) &&
      (finding.cause.id == CauseId::not_installed || finding.cause.id == CauseId::not_on_path))
    finding.mark_harmless(why);
  std::string why_optional = why_optional_program(name, it.launch.chain.back());
  if (!why_optional.empty() && finding.cause.id == CauseId::no_driver)
    finding.mark_harmless(why_optional);
  result.findings = {finding};
  pass_as_optional(context, result.findings, why_optional);
  return result;
}

Diagnosis examine(const Context& context, const subject::AllPackages& it) {
  Diagnosis result = begin(context, it.map);
  result.findings = check_packages(*result.inventory);
  return result;
}

// The nearest file in the chain that a package owns. The program itself only runs the packages.
void name_package(Finding& finding, Packages& packages) {
  Asker& asker = finding.asker;
  for (size_t at = 0; at + 1 < asker.chain.size() && asker.package.empty(); ++at) {
    if (std::optional<OwnedFile> owner = packages.owner_of(asker.chain[at]);
        owner && owner->package.name != "python") {
      asker.package = owner->package.name;
      asker.package_version = owner->package.version;
    }
  }
  // Python opens an extension on behalf of its package.
  if (auto owner = asker.package.empty() && finding.event == Event::load_failed &&
                           !packages_folder_of(finding.name).empty()
                       ? packages.owner_of(finding.name)
                       : std::nullopt) {
    asker.package = owner->package.name;
    asker.package_version = owner->package.version;
    asker.is_through_python = true;
  }
}

} // namespace

subject::Load foresee(const loader::Load& load) {
  loader::Loaded loaded = load.make();
  return {load, loaded,
          foresee_errors(loaded.map, load.at_start() ? 0 : std::ssize(load.before.objects()))};
}

Diagnosis diagnose(const Context& context, const Subject& subject) {
  Snapshot snapshot;
  Diagnosis result =
      std::visit([&context](const auto& it) { return examine(context, it); }, subject);
  for (Finding& finding : result.findings)
    if (finding.is_problem())
      name_package(finding, *context.packages);
  join_roots(result.findings);
  bool can_be_made_again = std::holds_alternative<subject::Load>(subject) ||
                           std::holds_alternative<subject::FailedOpen>(subject) ||
                           std::holds_alternative<subject::Launch>(subject) ||
                           std::holds_alternative<subject::AllPackages>(subject);
  if (can_be_made_again && result.inventory && !(result.plan && result.plan->works()))
    offer_fix(result.findings, *result.inventory);
  return result;
}

} // namespace cudashim
