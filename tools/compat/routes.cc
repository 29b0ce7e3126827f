#include "compat/routes.h"

#include "abi/abi.h"

#include <algorithm>

namespace cudashim {
namespace {

using Fit = Route::Fit;

bool is_newer_minor(const Span& wanted, const Span& offered) {
  return wanted.known() && offered.known() && wanted.last.major == offered.first.major &&
         wanted.first.major == offered.last.major && wanted.first < offered.first;
}

} // namespace

const char* to_string(Fit fit) {
  constexpr const char* names[] = {"same", "presumed", "adapted", "unknown", "changed", "missing"};
  return names[static_cast<int>(fit)];
}

Exports::Exports(const std::string& path) {
  for (elf::Symbol& symbol : elf::exports(path).value_or(elf::Symbols{}))
    symbols_.emplace(std::string(symbol.name), std::move(symbol));
}

const elf::Symbol* Exports::find(const std::string& name, const std::string& version) const {
  const elf::Symbol* found = nullptr;
  for (auto [entry, end] = symbols_.equal_range(name); entry != end; ++entry)
    if (entry->second.version == version || (!found && !entry->second.hidden))
      found = &entry->second;
  return found;
}

Strings Exports::functions() const {
  Strings names;
  for (const auto& [name, symbol] : symbols_)
    if (symbol.is_function && !symbol.hidden)
      names.push_back(name);
  return names;
}

Strings Exports::lacking(const elf::Symbols& symbols) const {
  Strings names;
  for (const elf::Symbol& symbol : symbols)
    if (!symbol.weak && !find(symbol.name, symbol.version))
      names.push_back(symbol.name);
  return names;
}

Routes find_routes(const Use& use, const Library& target, const Exports& exports,
                   const Strings& names) {
  bool comparable = use.family && use.releases.known() && target.releases.known();
  abi::Comparison comparison =
      abi::compare(comparable ? use.family->id : "", use.releases, target.releases, names);
  bool presumable = !comparison.from_headers && is_newer_minor(use.releases, target.releases);
  Routes routes{{}, comparison.from_headers, comparable ? comparison.evidence : ""};
  for (abi::FunctionFit& function : comparison.functions) {
    Route route{function.name,     Fit::unknown,    function.reason, function.target,
                function.recipe,   function.helper, function.is_new, function.has_two_meanings,
                function.behaviour};
    const elf::Symbol* defined = exports.find(function.target);
    if (function.fit == abi::Fit::same)
      route.fit = Fit::same;
    else if (function.fit == abi::Fit::adapted)
      route.fit = Fit::adapted;
    else if (function.fit == abi::Fit::changed)
      route.fit = Fit::changed;
    else if (presumable)
      route.fit = Fit::presumed;

    if (route.fit == Fit::same)
      route.reason = route.behaviour;

    if (!defined)
      route = {route.name, Fit::missing, "the target does not have it"};
    else if (!defined->is_function && !defined->version.empty())
      route = {route.name, Fit::changed, "it is data, which an alias cannot pass on"};
    else if (!route.helper.empty() && !exports.find(route.helper))
      route = {route.name, Fit::changed,
               phrase("its adapter needs {}, which the target lacks", route.helper)};
    // An alias tells its own function from the target's by their versions.
    else if (route.fit == Fit::adapted &&
             (defined->version.empty() || defined->version == use.wanted))
      route = {route.name, Fit::changed,
               route.reason + ", and this target leaves no room for an adapter"};
    routes.functions.push_back(std::move(route));
  }
  return routes;
}

Strings whole_api(const Use& use, const Exports& exports) {
  Strings names = use.family ? abi::api(use.family->id, use.releases) : Strings{};
  if (!names.empty())
    return names;
  names = exports.functions();
  std::erase_if(names, [&use](const std::string& name) {
    return use.family && family_of_function(name) != use.family;
  });
  return names;
}

int not_supported(const Use& use) {
  if (!use.family)
    return 1;
  // Any status but 0 is a failure in every CUDA library, and that is the answer without facts.
  int status = abi::not_supported(use.family->id, use.releases);
  return status != 1 ? status : use.family->not_supported;
}

} // namespace cudashim
