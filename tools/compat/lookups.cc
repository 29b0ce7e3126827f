// What a program passes to dlsym is not recorded anywhere, so every function name among its strings
// counts. A name is a function if the wanted release or the target has it. One that neither has is
// absent with the redirect as without it.
#include "compat/routes.h"

#include "abi/abi.h"

#include <set>

namespace cudashim {
namespace {

// Without headers, any other name counts as a function, so that a missing one is never overlooked.
bool may_be_function(const std::string& name) {
  for (const char* ending :
       {"_t", "Success", "Prop", "Attributes", "Desc", "Status", "Handle", "Kind"})
    if (name.ends_with(ending))
      return false;
  return !name.starts_with("cudaError") && lower(name) != name &&
         ranges::all_of(name, is_identifier_char);
}

using Names = std::set<std::string>;

// The functions among the strings of the file at `path`. With `may_guess`, and without headers, a
// word that only looks like a function counts too.
Names functions_named(const std::string& path, const RequiredSymbols& required,
                      const Exports& exports, bool may_guess) {
  const Family& family = *required.family;
  Strings declared = abi::api(family.id, required.releases);
  Strings undeclared = abi::undeclared_exports(family.id, required.releases);
  auto is_wanted = [&](const std::string& name) {
    return declared.empty()
               ? exports.find(name) != nullptr
               : ranges::binary_search(declared, name) || ranges::binary_search(undeclared, name);
  };
  Names names;
  for (const std::string& word : elf::words_in_constants(path, family.function_prefixes)) {
    if (family_of_function(word) != &family)
      continue;
    // A string may be the name in the header, where the library exports that name with _v2.
    bool has_v2 = is_wanted(word + "_v2");
    if (has_v2)
      names.insert(word + "_v2");
    if (is_wanted(word) || exports.find(word) ||
        (may_guess && !has_v2 && declared.empty() && may_be_function(word)))
      names.insert(word);
  }
  return names;
}

bool looks_things_up(const elf::Symbols& imports) {
  return ranges::any_of(imports, [](const elf::Symbol& symbol) {
    return symbol.name == "dlsym" || symbol.name == "dlvsym";
  });
}

// A name with a suffix counts too: error messages name an import without the _v2 that a macro adds.
bool is_imported(const std::string& name, const elf::Symbols& imports) {
  std::string stem = name + "_";
  return ranges::any_of(imports, [&](const elf::Symbol& symbol) {
    return symbol.name == name || symbol.name.starts_with(stem);
  });
}

UsedFunctions used_by_linked(const RequiredSymbols& required, const Exports& exports) {
  Names all;
  Strings looked_up;
  for (const elf::Symbol& symbol : required.symbols)
    if (!symbol.weak || exports.find(symbol.name))
      all.insert(symbol.name);
  for (const std::string& consumer : required.family ? required.consumers : Strings{}) {
    elf::Symbols imports = elf::imports(consumer);
    if (!looks_things_up(imports))
      continue;
    Names names = functions_named(consumer, required, exports, false);
    // A tracer looks nothing up. It is known by naming most of the API, but never the library.
    Strings api = whole_api(required, exports);
    size_t named = ranges::count_if(api, [&](auto& name) { return names.contains(name); });
    if (named > api.size() / 2 &&
        elf::words_in_constants(consumer, {stem_of(required.wanted) + ".so"}).empty())
      continue;
    for (const std::string& name : names)
      if (!is_imported(name, imports))
        looked_up.push_back(name);
    all.merge(names);
  }
  return {{all.begin(), all.end()}, looked_up};
}

} // namespace

UsedFunctions functions_used(RequiredSymbols& required, const Exports& exports) {
  using Source = RequiredSymbols::Source;
  if (required.source == Source::imports)
    return used_by_linked(required, exports);
  // Which strings are functions depends on the target, so an earlier target's answer is not kept.
  Names named;
  for (const std::string& consumer : required.family ? required.consumers : Strings{})
    named.merge(functions_named(consumer, required, exports, true));
  required.symbols.clear();
  for (const std::string& name : named)
    required.symbols.push_back({.name = name, .is_function = true});
  required.source = named.empty() ? Source::whole_api : Source::strings;
  Strings names =
      named.empty() ? whole_api(required, exports) : Strings(named.begin(), named.end());
  return {names, names};
}

} // namespace cudashim
