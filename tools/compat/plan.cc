// Finds one set of targets that go together, by passes of the planner.
//
// A pass is greedy. If it fails, it names the choices that stood in the way, and the next pass goes
// without one of those. The same happens if the load is served but a later one of the package would
// not be. A plan that draws on several toolkits is made again with each of them in front, in case
// one can serve it all. Passes are counted and not timed, so that every rank comes to one result.
#include "compat/plan.h"

#include "base/files.h"
#include "compat/planner.h"

#include <set>

namespace cudashim {
namespace {

using loader::LinkMap;

constexpr int most_passes = 48;

// The names for which the loader has found a copy that does not go with the plan.
LinkMap::Steering names_of_other_majors(const LinkMap& map, const Plan& plan,
                                        const Planning& planning) {
  Span program, targets;
  for (const Decision& decision : plan.decisions) {
    program = program.narrowed(decision.required.toolkits.whole_majors());
    targets = targets.narrowed(decision.target.toolkits.whole_majors());
  }
  LinkMap::Steering names;
  for (const std::string& name : found_for_other_majors(map, planning.inventory, program, targets))
    if (planning.rules.rule_for(name))
      names[name] = {};
  return names;
}

struct Pass {
  Choices choices;
  Plan plan;
  Strings blamed;
  size_t later_failures = 0;
};

class PlanSearch {
public:
  PlanSearch(const loader::Load& load, const loader::Loaded& loaded, const Planning& planning)
      : load_(load), loaded_(loaded), planning_(planning) {}

  // If no plan works, that of the first pass tells why.
  Plan run(bool takes_traps) {
    Pass best = make_pass({takes_traps});
    std::vector<Choices> untried;
    std::set<Strings> seen;
    auto take_back_each = [&](const Pass& pass) {
      for (const std::string& target : pass.blamed) {
        Choices next = pass.choices;
        next.excluded.insert(ranges::upper_bound(next.excluded, target), target);
        if (seen.insert(next.excluded).second)
          untried.push_back(std::move(next));
      }
    };
    take_back_each(best);
    while (!untried.empty() && passes_ < most_passes &&
           !(best.plan.works() && best.blamed.empty())) {
      Pass pass = make_pass(untried.back());
      untried.pop_back();
      take_back_each(pass);
      if (is_as_good(pass, best) &&
          (!best.plan.works() || pass.later_failures < best.later_failures))
        best = std::move(pass);
    }
    return best.plan.works() ? from_one_toolkit(std::move(best)).plan : std::move(best.plan);
  }

private:
  Pass make_pass(const Choices& choices) {
    ++passes_;
    bool had_choice = !choices.excluded.empty();
    auto serve = [&](const loader::Loaded& loaded) {
      Pass pass{choices, {loaded.map}};
      Planner planner(planning_, choices);
      planner.serve_load(pass.plan, loaded.missing);
      pass.blamed = planner.blamed;
      had_choice = had_choice || planner.had_choice;
      return pass;
    };
    Pass pass = serve(loaded_);
    if (pass.plan.works())
      if (auto hidden = names_of_other_majors(loaded_.map, pass.plan, planning_); !hidden.empty())
        pass = serve(load_without(std::move(hidden)));
    if (pass.plan.works() && had_choice) {
      Outlook outlook = look_ahead(pass.plan, planning_, choices);
      pass.blamed = outlook.blamed;
      pass.later_failures = outlook.failures;
    }
    return pass;
  }

  // A name that was missing before keeps its first search.
  loader::Loaded load_without(LinkMap::Steering hidden) const {
    for (const loader::Missing& missing : loaded_.missing)
      hidden[missing.name] = {};
    loader::Loaded again = load_.make(hidden);
    // The caller may know that the program finds some names by itself.
    std::erase_if(again.missing,
                  [&](const loader::Missing& it) { return !hidden.contains(it.name); });
    for (loader::Missing& missing : again.missing)
      for (const loader::Missing& earlier : loaded_.missing)
        if (earlier.name == missing.name)
          missing.search = earlier.search;
    return again;
  }

  // Nothing is worth giving up the very library that the program wants, or one of its functions.
  static bool is_as_good(const Pass& pass, const Pass& best) {
    auto count = [](const Pass& one, Verdict verdict) {
      return ranges::count_if(one.plan.decisions,
                              [&](const Decision& it) { return it.judgement.verdict > verdict; });
    };
    return pass.plan.works() &&
           (!best.plan.works() || (count(pass, Verdict::exact) <= count(best, Verdict::exact) &&
                                   count(pass, Verdict::adapted) <= count(best, Verdict::adapted) &&
                                   pass.later_failures <= best.later_failures));
  }

  // The environment's own copies stay in any case.
  bool is_free_choice(const Library& library) const {
    return library.family && library.family->versioning == Versioning::toolkit &&
           !(planning_.other_packages && planning_.other_packages->is_own(library));
  }

  Strings toolkits_in(const Plan& plan) const {
    Strings homes;
    for (const Decision& decision : plan.decisions)
      if (is_free_choice(decision.target))
        add_unique(homes, home_of(decision.target));
    return homes;
  }

  Pass from_one_toolkit(Pass best) {
    if (toolkits_in(best.plan).size() < 2)
      return best;
    auto has_all = [&](const Install& install) {
      return ranges::all_of(best.plan.decisions, [&](const Decision& decision) {
        return !is_free_choice(decision.target) ||
               ranges::count(planning_.inventory.versions_of(decision.missing.name), &install,
                             &Library::install) > 0;
      });
    };
    for (const Install& install : planning_.inventory.installs()) {
      if (passes_ >= most_passes || !has_all(install))
        continue;
      Pass pass = make_pass({best.choices.takes_traps, best.choices.excluded, install.root});
      if (is_as_good(pass, best) && toolkits_in(pass.plan).size() < 2)
        return pass;
    }
    return best;
  }

  const loader::Load& load_;
  const loader::Loaded& loaded_;
  const Planning& planning_;
  int passes_ = 0;
};

} // namespace

const Strings& Decision::trapped() const {
  static const Strings none;
  return rule.kind == Rule::Kind::trying ? judgement.to_trap : none;
}

const Decision* Plan::decision_for(const std::string& name) const {
  for (const Decision& decision : decisions)
    if (decision.missing.name == name)
      return &decision;
  return nullptr;
}

Strings found_for_other_majors(const LinkMap& map, Inventory& inventory, const Span& program,
                               const Span& targets) {
  Strings names;
  for (const loader::Object& object : map.objects()) {
    const std::string& name = object.file.soname;
    const Family* family = family_of(name);
    if (object.present || !object.is_needed || !depends_on_major(family, toolkits_of(name)) ||
        !has(map.file(object.parent).needed, name))
      continue;
    // One load may hold packages for two majors, each with its own copies.
    Span wanted = linked_toolkits(map.file(object.parent));
    wanted = wanted.first.major == wanted.last.major ? wanted : wanted.narrowed(program);
    Span built_for = with_toolkits(inventory, inventory.library_at(object.file.path)).toolkits;
    // cuDNN and NCCL may be for the targets' major too, since each build has the same functions.
    bool follows_targets =
        family->versioning == Versioning::own && targets.known() && targets.overlaps(built_for);
    if (!wanted.overlaps(built_for) && !follows_targets)
      names.push_back(name);
  }
  return names;
}

Plan plan_repair(const loader::Load& load, const loader::Loaded& loaded, const Planning& planning) {
  Plan plan = PlanSearch(load, loaded, planning).run(false);
  bool may_trap = ranges::any_of(plan.decisions, [](const Decision& decision) {
    return decision.rule.kind == Rule::Kind::trying;
  });
  return plan.works() || !may_trap ? plan : PlanSearch(load, loaded, planning).run(true);
}

Plan plan_to_load(const LinkMap& map, Inventory& inventory, const Library& library) {
  Plan plan{map};
  Rules none;
  Planner({inventory, none}, {}).add_library(plan, {library}, LinkMap::program);
  return plan;
}

} // namespace cudashim
