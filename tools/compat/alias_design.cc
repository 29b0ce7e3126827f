// Decides what each alias of a plan holds, and stores it. An alias covers the whole API, since
// dlsym and later consumers reach it too. Each function is forwarded, adapted or trapped.
#include "abi/abi.h"
#include "base/files.h"
#include "compat/alias.h"
#include "compat/guides.h"

#include <set>

namespace cudashim {
namespace {

using Fit = Route::Fit;
using Kind = AliasFunction::Kind;

bool returns_text(const std::string& name) {
  constexpr const char* endings[] = {"GetErrorString", "GetErrorName",     "GetStatusString",
                                     "GetStatusName",  "ncclGetLastError", "nppGetGpuName"};
  return ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

std::vector<Route> all_routes(const RequiredSymbols& required, const Library& target,
                              const Exports& exports, bool is_exact) {
  std::set<std::string> names;
  for (const Strings& more :
       {exports.functions(), is_exact ? Strings{} : whole_api(required, exports),
        exports.lacking(required.symbols)})
    names.insert(more.begin(), more.end());
  if (!is_exact)
    return find_routes(required, target, exports, {names.begin(), names.end()}).functions;
  std::vector<Route> routes;
  routes.reserve(names.size());
  for (const std::string& name : names)
    routes.push_back({name, Fit::same, "", name});
  return routes;
}

// An alias that only gives `target` another name.
Alias plain_alias(const std::string& name, const Library& target) {
  return {.soname = name,
          .target_path = target.path(),
          .runtime_path = own_file("libexec/libcudashim-alias.so"),
          .versions = {elf::alias_mark},
          .needed = {target.path()}};
}

Alias design_alias(const Decision& decision) {
  const RequiredSymbols& required = decision.required;
  const Library& target = decision.target;
  const Strings& trapped = decision.trapped();
  Verdict verdict = decision.judgement.verdict;
  bool is_exact =
      verdict == Verdict::exact || (!trapped.empty() && is_same_library(required.wanted, target));
  Alias alias = plain_alias(required.wanted, target);
  // The soname is always a version, because a later consumer will ask for it.
  std::string main_version = base_name(required.wanted);
  alias.versions.insert(alias.versions.begin(), main_version);
  for (const std::string& version : required.versions)
    add_unique(alias.versions, version);
  if (required.family)
    alias.not_supported = abi::not_supported(required.family->id, required.releases);

  Exports exports(target.path());
  // A rule that takes the target without evidence takes its unknown functions too.
  Fit worst_forwarded =
      verdict >= Verdict::unknown && trapped.empty() ? Fit::unknown : Fit::adapted;
  auto add = [&](const Route& route, const std::string& version) {
    const elf::Symbol* defined = exports.find(route.target, version);
    AliasFunction function{Kind::forward, route.name, version, version == main_version};
    // A program takes a new function's presence as a sign that it works, so it is never trapped.
    if (!defined || (route.fit > worst_forwarded && !route.is_new) || has(trapped, route.name)) {
      function.kind = returns_text(route.name) ? Kind::text_trap : Kind::trap;
    } else if (route.target == route.name &&
               (defined->version.empty() || defined->version == version)) {
      // A stub would find itself under that name and version, and not the target.
      alias.passed_on.emplace_back(route.name, version);
      return;
    } else {
      function.kind = route.recipe.empty() ? Kind::forward : Kind::adapt;
      function.target_name = route.target;
      function.target_version = defined->version;
      function.recipe = route.recipe;
      if (const elf::Symbol* helper = exports.find(route.helper)) {
        function.helper_name = helper->name;
        function.helper_version = helper->version;
      }
    }
    alias.functions.push_back(std::move(function));
  };

  std::multimap<std::string, std::string> other_versions;
  for (const elf::Symbol& used : required.symbols)
    if (!used.version.empty() && used.version != main_version)
      other_versions.emplace(used.name, used.version);
  for (const Route& route : all_routes(required, target, exports, is_exact)) {
    add(route, main_version);
    for (auto [entry, end] = other_versions.equal_range(route.name); entry != end; ++entry)
      add(route, entry->second);
  }
  for (const elf::Symbol& used : required.symbols) {
    const elf::Symbol* defined = exports.find(used.name, used.version);
    if (defined && !defined->is_function && has(alias.versions, used.version) && is_exact)
      alias.passed_on.emplace_back(used.name, used.version);
  }
  return alias;
}

// All that an alias's bytes depend on. The tool's own file stands for its facts and its place.
std::string key_of(const Step& step, const Decision* decision) {
  std::string key = cat("alias\n", file_identity(own_file("bin/cudashim")), '\n', step.alias_name,
                        '\n', step.library.path(), '\n', file_identity(step.library.path()), '\n',
                        to_string(step.library.releases));
  if (!decision)
    return key;
  const RequiredSymbols& required = decision->required;
  std::string symbols;
  for (const elf::Symbol& symbol : required.symbols)
    symbols += cat(symbol.name, '@', symbol.version, symbol.weak ? "?" : " ");
  return cat(key, '\n', to_string(decision->judgement.verdict), '\n', to_string(required.releases),
             '\n', join(required.versions, " "), '\n',
             digest(symbols + join(decision->trapped(), " ")));
}

} // namespace

bool store_aliases(Plan& plan, Cache& cache) {
  for (Step& step : plan.steps) {
    if (step.alias_name.empty())
      continue;
    const Decision* decision = step.decision >= 0 ? &plan.decisions[step.decision] : nullptr;
    auto store = [&] {
      return cache.store_alias(step.alias_name,
                               write_alias(decision ? design_alias(*decision)
                                                    : plain_alias(step.alias_name, step.library)));
    };
    // Comparing a whole API takes most of a redirect's time, so the alias that came of it is noted.
    std::string noted = cache.result(
        key_of(step, decision), std::chrono::seconds(1), [] {},
        [&] {
          return Cache::Result{store(), std::chrono::hours(24 * 30)};
        });
    step.alias_path = cache.has_alias(noted) ? noted : store();
    if (step.alias_path.empty())
      return false;
  }
  return true;
}

} // namespace cudashim
