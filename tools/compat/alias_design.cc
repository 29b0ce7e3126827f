#include "compat/alias_design.h"

#include "base/files.h"
#include "base/own_files.h"

#include <algorithm>

namespace cudashim {
namespace {

using Fit = Route::Fit;
using Kind = AliasFunction::Kind;

bool returns_text(const std::string& name) {
  for (const char* ending : {"GetErrorString", "GetErrorName", "GetStatusString", "GetStatusName"})
    if (name.ends_with(ending))
      return true;
  return false;
}

std::vector<Route> all_routes(const Use& use, const Library& target, const Exports& exports,
                              Verdict verdict) {
  Strings names = exports.functions();
  if (verdict != Verdict::exact) {
    for (std::string& name : whole_api(use, exports))
      names.push_back(std::move(name));
    for (std::string& name : exports.lacking(use.symbols))
      names.push_back(std::move(name));
  }
  ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (verdict != Verdict::exact)
    return find_routes(use, target, exports, names).functions;
  std::vector<Route> routes;
  routes.reserve(names.size());
  for (const std::string& name : names)
    routes.push_back({name, Fit::same, "", name});
  return routes;
}

} // namespace

Alias plain_alias(const std::string& name, const Library& target) {
  return {name, target.path(), own_file("libexec/libcudashim-alias.so"), {alias_mark}};
}

Alias design_alias(const Use& use, const Library& target, Verdict verdict) {
  Alias alias = plain_alias(use.wanted, target);
  // A consumer that comes later will ask for the soname, as NVIDIA's libraries have it.
  std::string main_version = base_name(use.wanted);
  alias.versions.insert(alias.versions.begin(), main_version);
  for (const std::string& version : use.versions)
    add_unique(alias.versions, version);
  alias.not_supported = not_supported(use);

  Exports exports(target.path());
  // A rule that takes the target without evidence takes its unknown functions too.
  Fit worst_forwarded = verdict >= Verdict::unknown ? Fit::unknown : Fit::adapted;
  auto add = [&](const Route& route, const std::string& version) {
    const elf::Symbol* defined = exports.find(route.target, version);
    AliasFunction function{Kind::forward, route.name, version, version == main_version};
    // A program takes a new function's presence as a sign that it works, so it is never trapped.
    if (!defined || (route.fit > worst_forwarded && !route.is_new)) {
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
  for (const elf::Symbol& used : use.symbols)
    if (!used.version.empty() && used.version != main_version)
      other_versions.emplace(used.name, used.version);
  for (const Route& route : all_routes(use, target, exports, verdict)) {
    add(route, main_version);
    for (auto [entry, end] = other_versions.equal_range(route.name); entry != end; ++entry)
      add(route, entry->second);
  }
  for (const elf::Symbol& used : use.symbols) {
    const elf::Symbol* defined = exports.find(used.name, used.version);
    if (defined && !defined->is_function && has(alias.versions, used.version) &&
        verdict == Verdict::exact)
      alias.passed_on.emplace_back(used.name, used.version);
  }
  return alias;
}

std::string target_behind(const elf::File& file) {
  return has(file.versions, alias_mark) && !file.needed.empty() ? file.needed[0] : "";
}

} // namespace cudashim
