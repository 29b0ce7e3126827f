#include "compat/judge.h"

#include "base/files.h"
#include "compat/jit.h"
#include "compat/lookups.h"
#include "inventory/machine.h"

#include <algorithm>

namespace cudashim {
namespace {

using Fit = Route::Fit;

Strings having(const std::vector<Route>& functions, Fit fit, bool with_reasons) {
  Strings names;
  for (const Route& route : functions)
    if (route.fit == fit)
      names.push_back(with_reasons ? cat(route.name, " (", route.reason, ")") : route.name);
  return names;
}

// Functions that share a change, such as the ways to launch a kernel, are named once.
Strings behaviour_changes(const std::vector<Route>& functions) {
  Strings seen, changes;
  for (const Route& route : functions) {
    if (route.behaviour.empty() || has(seen, route.behaviour))
      continue;
    seen.push_back(route.behaviour);
    changes.push_back(cat(route.name, " (", route.behaviour, ")"));
  }
  return changes;
}

std::string scope(const Use& use, size_t count) {
  return cat(count == 1 ? "the " : "all ", counted(count, "function"),
             use.source == Use::Source::imports   ? " used"
             : use.source == Use::Source::strings ? " named in the program"
                                                  : " of the API, as the program names none");
}

Judgement judge_same_library(const Use& use, const Library& target) {
  Strings lacking =
      use.source == Use::Source::imports ? Exports(target.path()).lacking(use.symbols) : Strings{};
  if (!lacking.empty())
    return {Verdict::unsafe, phrase("it lacks {}, which the program uses", join_some(lacking, 8))};
  for (const std::string& version : use.versions)
    if (!target.file.versions.empty() && !has(target.file.versions, version) &&
        target.soname == use.wanted)
      return {Verdict::unsafe, "it lacks the symbol version " + version};
  return {Verdict::exact, "it is the same library"};
}

std::string describe_fit(const Use& use, const Library& target, const Routes& routes, Fit worst) {
  const std::vector<Route>& functions = routes.functions;
  Strings parts;
  if (Strings missing = having(functions, Fit::missing, false); !missing.empty())
    parts.push_back(phrase("{} lacks {}", target.version(), join_some(missing, 8)));
  if (Strings changed = having(functions, Fit::changed, true); !changed.empty())
    parts.push_back("changed: " + join_some(changed, 4));
  if (worst >= Fit::changed)
    parts.push_back("judged on " + scope(use, functions.size()));
  else
    parts.push_back(phrase("{} has {}", target.version(), scope(use, functions.size())));
  if (Strings adapted = having(functions, Fit::adapted, true); !adapted.empty())
    parts.push_back("adapted: " + join_some(adapted, 4));
  if (Strings changes = behaviour_changes(functions);
      !changes.empty() && (worst < Fit::changed || use.source != Use::Source::whole_api))
    parts.push_back("behaves differently: " + join(changes, ", "));

  bool some_layouts = ranges::any_of(functions, [](const Route& route) {
    return route.fit == Fit::same || route.fit == Fit::adapted;
  });
  std::string symbols_only = some_layouts
                                 ? "beyond published struct layouts, only symbols were compared"
                                 : "only symbols were compared";
  if (routes.from_headers && worst == Fit::unknown)
    parts.push_back("not in the headers: " + join_some(having(functions, Fit::unknown, false), 4));
  else if (routes.from_headers)
    parts.push_back("compared " + routes.basis);
  else if (worst == Fit::unknown)
    parts.push_back(
        cat(use.family ? "it is not a newer minor of the same major, and " : "", symbols_only));
  else if (worst < Fit::unknown)
    parts.push_back("a newer minor with no known change; " + symbols_only);
  return join(parts, "; ");
}

Judgement judge_functions(Use& use, const Library& target) {
  Exports exports(target.path());
  UsedFunctions used = functions_used(use, exports);
  Routes routes = find_routes(use, target, exports, used.all);
  if (routes.functions.empty())
    return {Verdict::unknown, "there is no function to judge it by"};
  Fit worst = ranges::max_element(routes.functions, [](const Route& a, const Route& b) {
                return a.fit < b.fit;
              })->fit;
  Verdict verdict = worst >= Fit::changed   ? Verdict::unsafe
                    : worst == Fit::unknown ? Verdict::unknown
                    : worst == Fit::adapted ? Verdict::adapted
                                            : Verdict::compatible;
  Judgement judgement{verdict, describe_fit(use, target, routes, worst), routes.functions};
  if (std::string doubt = why_form_is_unclear(used, routes.functions); !doubt.empty())
    judgement.worsen(Judgement{Verdict::unknown, Message(doubt).add(judgement.evidence)});
  return judgement;
}

// Frameworks check this rule themselves, and a version query is never falsified.
std::optional<Judgement> judge_cudnn_rule(const Use& use, const Library& target) {
  if (use.family->id != "cudnn" || !use.releases.known() ||
      (target.releases.first.major == use.releases.first.major &&
       target.releases.last >= use.releases.first))
    return std::nullopt;
  return Judgement{
      Verdict::unsafe,
      phrase("cuDNN serves only the same major with an equal or older minor, and this is {} for {}",
             to_string(target.releases), to_string(use.releases))};
}

} // namespace

void Judgement::worsen(const std::optional<Judgement>& other) {
  if (other && other->verdict > verdict) {
    verdict = other->verdict;
    evidence = other->evidence;
  }
}

bool is_same_library(const std::string& wanted, const Library& target) {
  std::string name = base_name(wanted);
  // A name without a version asks for whichever there is. A full one is the file's own.
  return name == target.soname || (name == stem_of(target.soname) + ".so") ||
         (name.starts_with(target.soname + ".") && name == base_name(real_path(target.path())));
}

bool is_for_another_major(const Use& use, const Library& target) {
  return use.toolkits.known() && !use.toolkits.whole_majors().overlaps(target.toolkits);
}

Judgement judge(Use& use, const Library& target) {
  if (!target.file.ok())
    return {Verdict::unsafe, target.file.problem};
  if (use.family && target.family && stem_of(use.wanted) != stem_of(target.soname))
    return {Verdict::unsafe, phrase("it is another library, {}", target.soname)};
  bool same = is_same_library(use.wanted, target);
  if (same && !is_for_another_major(use, target))
    return judge_same_library(use, target);
  if (!use.family)
    return judge_functions(use, target);
  if (use.family->versioning == Versioning::driver)
    return {Verdict::unsafe, "no other version can stand in for the driver"};

  std::string majors =
      phrase("it has the same soname, but is built for CUDA {} and the program for {}",
             to_string(target.toolkits.whole_majors()), to_string(use.toolkits.whole_majors()));
  if (same && (use.family->versioning == Versioning::own || !use.releases.known())) {
    Judgement judgement = judge_same_library(use, target);
    judgement.worsen(Judgement{Verdict::unknown, majors});
    return judgement;
  }
  if (same) {
    // The major that rules out `exact` is also the one to compare with.
    Use of_its_major = use;
    of_its_major.releases = use.releases.narrowed(use.toolkits);
    Judgement judgement = judge_functions(of_its_major, target);
    judgement.evidence = Message(majors).add(judgement.evidence);
    return judgement;
  }
  Judgement judgement = judge_functions(use, target);
  if (std::optional<Judgement> broken = judge_cudnn_rule(use, target))
    judgement = {broken->verdict, broken->evidence, judgement.functions};
  judgement.worsen(judge_architectures_named(use, target));
  return judgement;
}

std::optional<Judgement> judge_limits(const Use& use, const Library& target, const Limits& limits) {
  if (!target.family || !target.toolkits.known())
    return std::nullopt;
  Release needed = target.toolkits.first;
  // The PTX of a newer compiler is beyond a driver's own, minor compatibility or not.
  bool other_compiler = target.family->id == "nvrtc" && !is_same_library(use.wanted, target);
  if (limits.driver &&
      (other_compiler ? needed > *limits.driver : !driver_runs(*limits.driver, needed)))
    return Judgement{Verdict::unsafe,
                     phrase("it is from CUDA {}, and the driver supports CUDA up to {}",
                            to_string(target.toolkits), to_string(*limits.driver))};
  if (int oldest = oldest_capability(needed); limits.capability > 0 && limits.capability < oldest)
    return Judgement{Verdict::unsafe,
                     phrase("CUDA {} needs compute capability {}.{}, and the GPU has {}.{}",
                            needed.major, oldest / 10, oldest % 10, limits.capability / 10,
                            limits.capability % 10)};
  return judge_gpu_too_new(use, target, limits.capability);
}

} // namespace cudashim
