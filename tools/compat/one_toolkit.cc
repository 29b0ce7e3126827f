#include "compat/plan.h"

#include "inventory/builds.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// The names for which the loader has found a copy that does not go with the plan.
LinkMap::Steering names_of_other_majors(const LinkMap& map, const Plan& plan,
                                        const Planning& planning) {
  Span program, targets;
  for (const Decision& decision : plan.decisions) {
    program = program.narrowed(decision.required.toolkits.whole_majors());
    targets = targets.narrowed(decision.target.toolkits.whole_majors());
  }
  LinkMap::Steering names;
  for (const loader::Object& object : map.objects()) {
    const std::string& name = object.file.soname;
    const Family* family = family_of(name);
    if (object.present || !object.is_needed || !depends_on_major(family, toolkits_of(name)) ||
        !has(map.file(object.parent).needed, name) || !planning.rules.rule_for(name))
      continue;
    // One load may hold packages for two majors, each with its own copies.
    Span wanted = linked_toolkits(map.file(object.parent));
    wanted = wanted.first.major == wanted.last.major ? wanted : wanted.narrowed(program);
    Span built_for =
        with_toolkits(planning.inventory, planning.inventory.library_at(object.file.path)).toolkits;
    // cuDNN and NCCL may be for the targets' major too, since each build has the same functions.
    bool follows_targets =
        family->versioning == Versioning::own && targets.known() && targets.overlaps(built_for);
    if (!wanted.overlaps(built_for) && !follows_targets)
      names[name] = {};
  }
  return names;
}

} // namespace

Plan plan_on_one_toolkit(const loader::Load& load, const loader::Loaded& loaded,
                         const Planning& planning) {
  Plan plan = make_plan(loaded.map, loaded.missing, planning);
  LinkMap::Steering hidden =
      plan.works() ? names_of_other_majors(loaded.map, plan, planning) : LinkMap::Steering{};
  if (hidden.empty())
    return plan;
  // The load is made again without those copies. A name that was missing keeps its first search.
  for (const loader::Missing& missing : loaded.missing)
    hidden[missing.name] = {};
  loader::Loaded again = load.make(hidden);
  for (loader::Missing& missing : again.missing)
    for (const loader::Missing& earlier : loaded.missing)
      if (earlier.name == missing.name)
        missing.search = earlier.search;
  return make_plan(again.map, again.missing, planning);
}

} // namespace cudashim
