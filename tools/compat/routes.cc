#include "compat/routes.h"

#include "abi/abi.h"

namespace cudashim {

using Fit = Route::Fit;

const char* to_string(Fit fit) {
  constexpr const char* names[] = {"same", "presumed", "adapted", "unknown", "changed", "missing"};
  return names[static_cast<int>(fit)];
}

Routes find_routes(const RequiredSymbols& required, const Library& target, const Exports& exports,
                   const Strings& names) {
  bool comparable = required.family && required.releases.known() && target.releases.known();
  std::string family = comparable ? required.family->id : "";
  Span wanted = required.releases,
       offered = abi::releases_with(family, target.releases, target.full_version);
  abi::Comparison comparison = abi::compare(family, wanted, offered, names, required.wanted);
  bool is_newer_minor = wanted.known() && offered.known() && wanted.first < offered.first &&
                        wanted.last.major == offered.first.major &&
                        wanted.first.major == offered.last.major;
  Fit without_facts = is_newer_minor && !comparison.from_headers ? Fit::presumed : Fit::unknown;
  Routes routes{{}, comparison.from_headers, comparable ? comparison.evidence : ""};
  for (abi::FunctionFit& function : comparison.functions) {
    Fit fit = function.fit == abi::Fit::same      ? Fit::same
              : function.fit == abi::Fit::adapted ? Fit::adapted
              : function.fit == abi::Fit::changed ? Fit::changed
                                                  : without_facts;
    const std::string& reason = fit == Fit::same ? function.behaviour : function.reason;
    Route route{function.name,
                fit,
                reason,
                function.target,
                function.recipe,
                function.helper,
                function.is_new,
                function.has_two_meanings,
                function.behaviour};
    const elf::Symbol* defined = exports.find(function.target);
    if (!defined)
      route = {route.name, Fit::missing, "the target does not have it"};
    else if (!defined->is_function && !defined->version.empty())
      route = {route.name, Fit::changed, "it is data, which an alias cannot pass on"};
    else if (!route.helper.empty() && !exports.find(route.helper))
      route = {route.name, Fit::changed,
               phrase("its adapter needs {}, which the target lacks", route.helper)};
    // An adapter needs a target function with another symbol version, or it would call itself.
    else if (route.fit == Fit::adapted &&
             (defined->version.empty() || defined->version == required.wanted))
      route = {route.name, Fit::changed,
               route.reason + ", and this target leaves no room for an adapter"};
    routes.functions.push_back(std::move(route));
  }
  return routes;
}

Strings whole_api(const RequiredSymbols& required, const Exports& exports) {
  Strings names = required.family
                      ? abi::api(required.family->id, required.releases, required.wanted)
                      : Strings{};
  if (!names.empty())
    return names;
  names = exports.functions();
  std::erase_if(names, [&required](const std::string& name) {
    return required.family && family_of_function(name) != required.family;
  });
  return names;
}

} // namespace cudashim
