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

Strings declared_api(const Use& use) {
  return use.family ? abi::api(use.family->id, use.releases) : Strings{};
}

// Without headers, any other name counts as a function, so that a missing one is never overlooked.
bool may_be_function(const std::string& name) {
  for (const char* ending :
       {"_t", "Success", "Prop", "Attributes", "Desc", "Status", "Handle", "Kind"})
    if (name.ends_with(ending))
      return false;
  return !name.starts_with("cudaError") && lower(name) != name &&
         std::all_of(name.begin(), name.end(), is_identifier_char);
}

Strings functions_among_strings(const Use& use, const Exports& exports) {
  Strings declared = declared_api(use), names;
  std::sort(declared.begin(), declared.end());
  auto is_function = [&](const std::string& name) {
    return declared.empty() ? exports.find(name) != nullptr
                            : std::binary_search(declared.begin(), declared.end(), name);
  };
  for (const std::string& consumer : use.consumers) {
    for (const std::string& word :
         elf::words_in_constants(consumer, use.family->function_prefixes)) {
      if (family_of_function(word) != use.family)
        continue;
      // A string may be the name in the header, where the library exports that name with _v2.
      if (!is_function(word) && is_function(word + "_v2"))
        add_unique(names, word + "_v2");
      else if (is_function(word) || (declared.empty() && may_be_function(word)))
        add_unique(names, word);
    }
  }
  return names;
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
    Route route{function.name, Fit::unknown, function.reason, function.target, function.recipe};
    const elf::Symbol* defined = exports.find(function.target);
    if (function.fit == abi::Fit::same)
      route.fit = Fit::same;
    else if (function.fit == abi::Fit::adapted)
      route.fit = Fit::adapted;
    else if (function.fit == abi::Fit::changed)
      route.fit = Fit::changed;
    else if (presumable)
      route.fit = Fit::presumed;

    if (!defined)
      route = {route.name, Fit::missing, "the target does not have it"};
    else if (!defined->is_function && !defined->version.empty())
      route = {route.name, Fit::changed, "it is data, which an alias cannot pass on"};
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
  Strings names = declared_api(use);
  if (!names.empty())
    return names;
  names = exports.functions();
  std::erase_if(names, [&use](const std::string& name) {
    return use.family && family_of_function(name) != use.family;
  });
  return names;
}

Strings functions_used(Use& use, const Exports& exports) {
  if (use.source == Use::Source::unexamined) {
    for (const std::string& name : use.family ? functions_among_strings(use, exports) : Strings{})
      use.symbols.push_back({.name = name, .is_function = true});
    use.source = use.symbols.empty() ? Use::Source::whole_api : Use::Source::strings;
  }
  if (use.source == Use::Source::whole_api)
    return whole_api(use, exports);
  Strings names;
  for (const elf::Symbol& symbol : use.symbols)
    if ((!symbol.weak || exports.find(symbol.name)) &&
        (names.empty() || names.back() != symbol.name))
      names.push_back(symbol.name);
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
