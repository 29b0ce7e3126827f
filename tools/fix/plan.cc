// The environment is surveyed twice. The first survey tells which failures are problems. In the
// second, each of those goes down a ladder: a copy that is installed, then the exact library from a
// package, then a sound redirect. The planner of a real run judges each copy, so a pin that would
// harm another package is never made. A load that waits for a download counts as served. After the
// download the plan is made again, and then finds the copy in the store.
#include "fix/plan.h"

#include "catalog/downloads.h"
#include "catalog/packages.h"
#include "inventory/builds.h"

namespace cudashim::fix {
namespace {

using loader::LinkMap;
using Kind = Rule::Kind;

class Ladder {
public:
  Ladder(const Request& request, const Home& home, const Store& store, Repairs& repairs)
      : request_(request), repairs_(repairs), survey_(request, home), examiner_(survey_.examiner),
        entries_(store.roots()), rules_(examiner_.own_rules) {
    append(examiner_.context.settings.search, entries_);
    examiner_.repair = [this](const subject::Load& load, const Findings& found) {
      return serve(load, found);
    };
    survey_.repair_launch = [this, in_force = survey_.repair_launch](const subject::Launch& it) {
      return in_force(it) || serve(it);
    };
    for (const Finding& finding : repairs.before)
      wanted_.push_back(finding.name);
  }

  Findings run() {
    Findings left = survey_.run();
    for (Finding& finding : left)
      if (auto reason = reasons_.find(finding.name); reason != reasons_.end())
        finding.note = reason->second;
    return left;
  }

private:
  // A package has all the parts of its family.
  bool is_downloaded(const std::string& name) const {
    auto brings_it = [&name](const std::string& library) {
      return family_of(name) && family_of(library) == family_of(name) &&
             suffix_of(library) == suffix_of(name);
    };
    return ranges::any_of(repairs_.downloads, [&](const Download& it) {
      return ranges::any_of(it.libraries, brings_it);
    });
  }

  std::optional<LinkMap> serve(const subject::Load& load, const Findings& found) {
    if (!rules_.empty())
      if (Diagnosis now = examiner_.under(rules_, load); now.plan && now.plan->works())
        return now.plan->map;
    if (ranges::all_of(found, [this](const Finding& it) { return is_downloaded(it.name); }))
      return load.loaded.map;
    if (!ranges::all_of(found, wants_a_copy) ||
        ranges::none_of(found, [this](const Finding& it) { return has(wanted_, it.name); }) ||
        ranges::any_of(found, [this](const Finding& it) { return rules_.ban_on(it.name); }))
      return std::nullopt;
    std::string reason = "downloads are turned off", refusal;
    for (Kind kind : {Kind::exact, Kind::automatic}) {
      Diagnosis tried = examiner_.under(Rules({general_rule(kind)}, {}), load);
      if (tried.plan && tried.plan->works())
        return take(*tried.plan, *tried.inventory, title_of(found[0].asker), reason);
      if (kind == Kind::exact && request_.may_download)
        reason = choose_libraries(load, found, examiner_, repairs_.downloads);
      if (reason.empty())
        return load.loaded.map;
      for (const Decision& it : tried.plan ? tried.plan->decisions : std::vector<Decision>{})
        if (!it.refusal.empty() && (kind == Kind::exact || refusal.empty()))
          refusal = phrase("{} is refused: {}", it.target.path(),
                           it.refusal.text == it.judgement.evidence.text ? it.judgement.summary()
                                                                         : it.refusal.text);
    }
    for (const Finding& finding : found)
      reasons_[finding.name] = Message(reason).add(refusal).text;
    return std::nullopt;
  }

  bool serve(const subject::Launch& launch) {
    const std::string& name = launch.launch.name;
    Context context = examiner_.context;
    context.settings.rules = Rules({general_rule(Kind::exact)}, {});
    for (const Program& program : diagnose(context, launch).programs) {
      Gate& gate = survey_.machine.gate;
      if (Smoke smoke = gate.check(smoke_job(launch.map, name, program.path));
          !smoke.too_old && gate.refusal(smoke).empty()) {
        pin({base_name(name), program.path, base_name(launch.launch.chain.front())});
        return true;
      }
    }
    std::string reason = request_.may_download ? choose_tool(launch, examiner_, repairs_.downloads)
                                               : "downloads are turned off";
    reasons_[name] = reason;
    return reason.empty();
  }

  void pin(const Pin& added) {
    auto same = ranges::find_if(repairs_.pins, [&](const Pin& it) {
      return it.name == added.name && it.target == added.target;
    });
    if (same == repairs_.pins.end())
      repairs_.pins.push_back(added);
    else if (!added.asker.empty())
      *same = added;
    rules_ = rules_.with(named_rule(added.verdict == Verdict::exact ? Kind::exact : Kind::automatic,
                                    added.name, added.target));
  }

  LinkMap take(const Plan& plan, Inventory& inventory, const std::string& asker,
               const std::string& why_not_exact) {
    for (const Decision& it : plan.decisions)
      pin({base_name(it.missing.name), real_folder(it.target.path()), asker, it.judgement.verdict,
           it.judgement.summary(), why_not_exact});
    for (const Decision& it : plan.decisions) {
      if (it.judgement.verdict == Verdict::exact)
        pin_neighbours(it.target, inventory);
      open_what_it_uses(it.target, plan.map, inventory);
    }
    return plan.map;
  }

  // The file keeps its name, which outlasts an update of its package.
  static std::string real_folder(const std::string& path) {
    return cat(real_path(dir_name(path)), '/', base_name(path));
  }

  // The job may open more than any survey has seen: the other parts of a family, and what else has
  // been downloaded with it. A name that other CUDA majors have too may be another package's.
  void pin_neighbours(const Library& target, Inventory& inventory) {
    for (const Library& part : inventory.parts_of(target))
      if (part.excluded.empty() && is_same_release(target, part))
        pin({part.soname, real_folder(part.path())});
    if (!target.install || !has(entries_, target.install->root))
      return;
    for (const std::string& folder : target.install->library_folders)
      for (const std::string& name : inventory.listing(folder))
        if (const Family* family = family_of(name);
            family && family->versioning == Versioning::toolkit &&
            !depends_on_major(family, toolkits_of(name)) &&
            elf::read(cat(folder, '/', name)).soname == name)
          pin({name, cat(folder, '/', name)});
  }

  void open_what_it_uses(const Library& target, const LinkMap& map, Inventory& inventory) {
    if (!target.family || !target.toolkits.known() ||
        has(opened_, dir_name(target.path()) + target.family->id))
      return;
    opened_.push_back(dir_name(target.path()) + target.family->id);
    for (const std::string& stem : stems_named_by(target, inventory)) {
      std::string name = soname_of_last(stem, target.toolkits);
      if (name.empty() || has(opened_, name))
        continue;
      opened_.push_back(name);
      wanted_.push_back(name);
      survey_.open(map, name, map.find_file(target.path()));
    }
  }

  const Request& request_;
  Repairs& repairs_;
  Survey survey_;
  Examiner& examiner_;
  Strings entries_;
  Rules rules_; // Those in force, and the pins so far.
  Strings wanted_, opened_;
  std::map<std::string, std::string> reasons_; // Why a name is left.
};

// `doctor` only notes that a framework fails unless the job's own code helps it. Few jobs do.
Findings problems_among(Findings found, Packages& packages) {
  std::erase_if(found, [&packages](const Finding& it) {
    if (it.is_problem())
      return false;
    std::optional<OwnedFile> owner =
        it.is_failure() ? packages.owner_of(it.asker.requester) : std::nullopt;
    return !owner || !framework_of(owner->package);
  });
  for (Finding& finding : found) {
    finding.level = std::min(finding.level, Level::warn);
    std::erase_if(finding.cause.fixes, is_call_of_fix);
  }
  return found;
}

} // namespace

std::string title_of(const Asker& asker) {
  return asker.package.empty() ? base_name(asker.requester)
                               : cat(asker.package, ' ', asker.package_version);
}

bool is_for_fix(const Finding& finding) {
  return (finding.is_failure() && !(family_of(finding.name) &&
                                    family_of(finding.name)->versioning == Versioning::driver)) ||
         is_about_packages(finding);
}

Findings problems_in(Survey& survey) {
  return problems_among(survey.run(), *survey.examiner.context.packages);
}

Repairs plan_repairs(const Request& request, const Home& home, const Store& store) {
  Repairs repairs;
  Survey first(request, home);
  repairs.left = repairs.before = problems_in(first);
  if (ranges::any_of(repairs.before, wants_a_copy))
    repairs.left = problems_among(Ladder(request, home, store, repairs).run(),
                                  *first.examiner.context.packages);
  repairs.enables_again =
      std::erase_if(repairs.left, [](const Finding& it) { return it.name == "enabled"; }) > 0 &&
      home.enabling;
  if (request.may_change_packages && home.read_only.empty())
    repairs.changes = plan_changes(repairs.left, home.python, first.examiner.context.environment);
  for (Finding& finding : repairs.left)
    if (!request.may_change_packages && can_change_packages_for(finding))
      finding.note = "only another package will do; `cudashim fix --packages` can install it";
  return repairs;
}

} // namespace cudashim::fix
