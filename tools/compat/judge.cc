// Judges a target by what the program requires of it. The same library only has to have the
// symbols. Another version is compared function by function, and the worst fit gives the verdict.
#include "compat/judge.h"

#include "abi/abi.h"
#include "base/files.h"
#include "compat/objections.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

using Fit = Route::Fit;
using Source = RequiredSymbols::Source;

Strings having(const std::vector<Route>& functions, Fit fit, bool with_reasons = false) {
  Strings names;
  for (const Route& route : functions)
    if (route.fit == fit)
      names.push_back(with_reasons ? phrase("{} ({})", route.name, route.reason) : route.name);
  return names;
}

// A change that several functions share, such as the ways to launch a kernel, is listed once.
Strings behaviour_changes(const std::vector<Route>& functions) {
  Strings changes;
  for (const Route& route : functions)
    if (!route.behaviour.empty() &&
        &route == &*ranges::find(functions, route.behaviour, &Route::behaviour))
      changes.push_back(phrase("{} ({})", route.name, route.behaviour));
  return changes;
}

// A trap is code, and so cannot stand in for a variable.
bool can_trap(const Strings& names, const RequiredSymbols& required, const Exports& exports) {
  auto is_data = [&](const elf::Symbol& symbol) {
    const elf::Symbol* defined = exports.find(symbol.name);
    return has(names, symbol.name) &&
           (defined ? !defined->is_function : !symbol.is_function && !symbol.version.empty());
  };
  return required.family && required.family->versioning != Versioning::driver &&
         ranges::none_of(required.symbols, is_data);
}

// The functions that do not fit. None if traps are no answer to one of them.
Strings functions_to_trap(const Routes& routes, const RequiredSymbols& required,
                          const Library& target, const Exports& exports) {
  Strings names;
  for (const Route& route : routes.functions) {
    if (route.fit < Fit::unknown)
      continue;
    // Without headers the doubt is about the whole library. A function that the wanted release
    // lacks must work if it is there. Under the target's own soname, a trap would also catch the
    // calls of those who are built for the target.
    if ((route.fit == Fit::unknown && !routes.from_headers) || route.is_new ||
        (target.soname == required.wanted && exports.find(route.name)))
      return {};
    names.push_back(route.name);
  }
  return can_trap(names, required, exports) ? names : Strings{};
}

Judgement judge_same_library(const RequiredSymbols& required, const Library& target) {
  Judgement judgement{Verdict::exact, "it is the same library"};
  if (required.source == Source::imports) {
    Exports exports(target.path());
    if (Strings lacking = exports.lacking(required.symbols); !lacking.empty())
      judgement = {
          .verdict = Verdict::unsafe,
          .evidence = {"it lacks {lacking}, which the program uses", join_some(lacking, 8)},
          .main_point = phrase("it lacks {}, which the program uses", join_some(lacking, 2)),
          .to_trap = can_trap(lacking, required, exports) ? lacking : Strings{}};
  }
  for (const std::string& version : required.versions)
    if (!target.file.versions.empty() && !has(target.file.versions, version) &&
        target.soname == required.wanted)
      judgement.worsen(
          {Verdict::unsafe, {"it lacks the symbol version {lacking_version}", version}});
  return judgement;
}

Message what_was_compared(const RequiredSymbols& required, const Routes& routes, Fit worst) {
  if (routes.from_headers && worst == Fit::unknown)
    return {"not in the headers: {not_in_headers}",
            join_some(having(routes.functions, Fit::unknown), 4)};
  if (routes.from_headers)
    return {"compared {compared}", routes.basis};
  if (worst > Fit::unknown)
    return {};
  bool some_layouts = !having(routes.functions, Fit::same).empty() ||
                      !having(routes.functions, Fit::adapted).empty();
  std::string symbols = some_layouts ? "beyond published struct layouts, only symbols were compared"
                                     : "only symbols were compared";
  if (worst < Fit::unknown)
    return "a newer minor with no known change; " + symbols;
  return required.family ? "it is not a newer minor of the same major, and " + symbols : symbols;
}

Judgement describe_fit(const RequiredSymbols& required, const Library& target,
                       const Routes& routes) {
  const std::vector<Route>& functions = routes.functions;
  Fit worst = ranges::max_element(functions, {}, &Route::fit)->fit;
  Strings worst_ones = having(functions, worst);
  std::string release = target.version();
  auto [judged_on, which] =
      required.source == Source::imports ? std::pair("imports", "used")
      : required.source == Source::strings
          ? std::pair("strings", "named in the program")
          : std::pair("whole_api", "of the library, since the program names none");
  std::string scope = phrase("{} {} {}", functions.size() == 1 ? "the" : "all",
                             counted(functions.size(), "function"), which);

  Message evidence;
  if (worst == Fit::missing)
    evidence = {"{target_release} lacks {lacking}", release, join_some(worst_ones, 8)};
  if (Strings changed = having(functions, Fit::changed, true); !changed.empty())
    evidence.add({"changed: {changed}", join_some(changed, 4)});
  evidence.add(worst >= Fit::changed ? Message("judged on {}", scope)
                                     : Message("{target_release} has {}", release, scope));
  Strings adapted = having(functions, Fit::adapted, true);
  if (!adapted.empty())
    evidence.add({"adapted: {adapted}", join_some(adapted, 4)});
  if (Strings changes = behaviour_changes(functions);
      !changes.empty() && (worst < Fit::changed || required.source != Source::whole_api))
    evidence.add({"behaves differently: {behaves_differently}", join(changes, ", ")});
  evidence.add(what_was_compared(required, routes, worst));
  const char* basis = routes.from_headers ? "headers" : "symbols";
  evidence.details.insert(
      {{"judged_on", judged_on}, {"function_count", cat(functions.size())}, {"basis", basis}});

  std::string point =
      worst == Fit::missing   ? phrase("{} lacks {}", release, join_some(worst_ones, 2))
      : worst == Fit::changed ? phrase("{} changed in {}", join_some(worst_ones, 2), release)
      : worst == Fit::unknown && routes.from_headers
          ? phrase("nothing is known about {}", join_some(worst_ones, 2))
          : phrase("{} has {}{}", release, scope,
                   adapted.empty() ? "" : phrase(", {} adapted", adapted.size()));
  Verdict verdict = worst >= Fit::changed   ? Verdict::unsafe
                    : worst == Fit::unknown ? Verdict::unknown
                    : worst == Fit::adapted ? Verdict::adapted
                                            : Verdict::compatible;
  return {verdict, evidence,
          phrase("{} ({}{} were compared)", point, routes.from_headers ? "" : "only ", basis),
          functions};
}

// An adapter expects the wanted release's form of a call. A program that can see the target's
// release, by a version query or by a function that only the target has, may use the new form.
Judgement judge_form_of_calls(const Strings& looked_up, const Judgement& fit) {
  if (looked_up.empty())
    return {};
  Strings signs, unclear;
  for (const Route& route : fit.functions) {
    if (route.is_new || abi::is_version_query(route.name))
      signs.push_back(route.name);
    if (route.fit == Fit::adapted && route.has_two_meanings && has(looked_up, route.name))
      unclear.push_back(route.name);
  }
  if (signs.empty() || unclear.empty())
    return {};
  Message doubt("it may call {unclear_calls} in the old way or in the new way",
                join_some(unclear, 3));
  Message evidence("the program can tell the release by {tells_release}, so {}", signs[0], doubt);
  return {Verdict::unknown,
          evidence.add(fit.evidence),
          "the program can tell the release, so " + doubt.text,
          {},
          unclear};
}

Judgement judge_functions(RequiredSymbols& required, const Library& target) {
  Exports exports(target.path());
  UsedFunctions used = functions_used(required, exports);
  if (required.source == Source::unused) {
    Message evidence("the program is linked to it, but imports and names none of its functions");
    evidence.details.insert({{"judged_on", "unused"}, {"function_count", "0"}});
    return {Verdict::compatible, evidence};
  }
  Routes routes = find_routes(required, target, exports, used.all);
  if (routes.functions.empty())
    return {Verdict::unknown, "there is no function to judge it by"};
  Judgement judgement = describe_fit(required, target, routes);
  judgement.to_trap = functions_to_trap(routes, required, target, exports);
  if (used.unused_stubs > 0)
    judgement.evidence.add(
        {"not counted: {unused_stubs} with a stub that nothing calls", used.unused_stubs});
  Judgement doubt = judge_form_of_calls(used.looked_up, judgement);
  // Under `try`, this is why more is trapped than the evidence names.
  if (judgement.verdict >= doubt.verdict && !doubt.to_trap.empty())
    judgement.evidence.add(doubt.main_point);
  judgement.worsen(doubt);
  return judgement;
}

// cuDNN must have the same major and no older minor, because frameworks check its version.
Judgement judge_cudnn_rule(const RequiredSymbols& required, const Library& target) {
  if (!required.family->is(trait::checked_minor) || !required.releases.known() ||
      (target.releases.first.major == required.releases.first.major &&
       target.releases.last >= required.releases.first))
    return {};
  return {Verdict::unsafe,
          {"cuDNN {wanted_release} needs the same major and no older minor, not {target_release}",
           required.releases, target.releases}};
}

} // namespace

std::string Judgement::summary() const {
  Strings differing;
  for (const Route& route : functions)
    if (!route.behaviour.empty())
      differing.push_back(route.name);
  std::string line = main_point.empty() ? evidence.text : main_point;
  if (differing.size() > 1)
    return phrase("{}; {} functions behave differently", line, differing.size());
  return differing.empty() ? line : phrase("{}; {} behaves differently", line, differing[0]);
}

void Judgement::worsen(const Judgement& objection) {
  for (const Judgement* one : {static_cast<const Judgement*>(this), &objection})
    if (beyond_traps.empty() && one->verdict > Verdict::adapted)
      beyond_traps = one->to_trap.empty() ? one->evidence : one->beyond_traps;
  for (const std::string& name : objection.to_trap)
    add_unique(to_trap, name);
  if (objection.verdict > verdict) {
    verdict = objection.verdict;
    evidence = objection.evidence;
    main_point = objection.main_point;
  }
}

bool is_same_library(const std::string& wanted, const Library& target) {
  std::string name = base_name(wanted);
  // A name without a version asks for whichever there is. A full one is the file's own.
  return name == target.soname || (name == stem_of(target.soname) + ".so") ||
         (name.starts_with(target.soname + ".") && name == base_name(real_path(target.path())));
}

bool is_for_another_major(const RequiredSymbols& required, const Library& target) {
  return required.toolkits.known() && !required.toolkits.whole_majors().overlaps(target.toolkits);
}

Judgement judge(RequiredSymbols& required, const Library& target, bool has_moved) {
  if (!target.file.ok())
    return {Verdict::unsafe, {"{problem}", target.file.problem}};
  if (required.family && target.family && !are_versions_of_one(required.wanted, target.soname))
    return {Verdict::unsafe, {"it is another library, {other_library}", target.soname}};
  bool same = is_same_library(required.wanted, target);
  if (same && !is_for_another_major(required, target))
    return judge_same_library(required, target);
  if (!required.family)
    return judge_functions(required, target);
  if (required.family->versioning == Versioning::driver)
    return {Verdict::unsafe, "no other version can stand in for the driver"};

  Message majors("it is built for CUDA {target_cuda} and the program for {program_cuda}",
                 to_string(target.toolkits.whole_majors()),
                 to_string(required.toolkits.whole_majors()));
  if (same && (required.family->versioning == Versioning::own || !required.releases.known())) {
    Judgement judgement = judge_same_library(required, target);
    // Such a library has the same functions in each build. It must go with the cuBLAS and the
    // runtime that it meets, and those are then of its own major.
    judgement.worsen(
        has_moved && required.family->versioning == Versioning::own
            ? Judgement{Verdict::compatible,
                        {"it is the same library, built for CUDA {target_cuda}, which serves the "
                         "program's other libraries too",
                         target.toolkits.whole_majors()}}
            : Judgement{Verdict::unknown, majors});
    return judgement;
  }
  if (same) {
    // One soname spans several majors. Only the releases of the program's own are compared.
    RequiredSymbols of_its_major = required;
    of_its_major.releases = required.releases.narrowed(required.toolkits);
    Judgement judgement = judge_functions(of_its_major, target);
    judgement.evidence = majors.add(judgement.evidence);
    return judgement;
  }
  Judgement judgement = judge_functions(required, target);
  if (required.source == Source::unused)
    return judgement;
  if (Judgement broken = judge_cudnn_rule(required, target); broken.verdict == Verdict::unsafe)
    judgement = {broken.verdict, broken.evidence, "", judgement.functions};
  judgement.worsen(judge_architectures_named(required, target));
  return judgement;
}

Judgement judge_limits(const RequiredSymbols& required, const Library& target,
                       const Limits& limits) {
  if (!target.family || !target.toolkits.known())
    return {};
  Release needed = target.toolkits.first;
  // Another NVRTC must not be newer than the driver at all, since a driver rejects newer PTX.
  bool other_compiler =
      target.family->is(trait::makes_ptx) && !is_same_library(required.wanted, target);
  if (limits.driver &&
      (other_compiler ? needed > *limits.driver : !driver_runs(*limits.driver, needed)))
    return {
        Verdict::unsafe,
        Message("it is from CUDA {target_cuda}, and the driver supports CUDA up to {driver_cuda}",
                target.toolkits, *limits.driver)};
  if (int oldest = cuda_release(needed).oldest_capability;
      limits.capability > 0 && limits.capability < oldest)
    return {Verdict::unsafe,
            {"CUDA {} needs compute capability {needs_capability}, and the GPU has {capability}",
             needed.major, capability_text(oldest), capability_text(limits.capability)}};
  return judge_gpu_too_new(required, target, ranges::max(limits.gpus()));
}

} // namespace cudashim
