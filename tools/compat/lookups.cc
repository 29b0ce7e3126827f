// What a program passes to dlsym is not recorded anywhere, so every function name among its strings
// counts. A name is a function if the wanted release or the target has it. One that neither has is
// absent with the redirect as without it.
#include "compat/lookups.h"

#include "abi/abi.h"

#include <algorithm>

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

bool has_sorted(const Strings& names, const std::string& name) {
  return ranges::binary_search(names, name);
}

void sort_unique(Strings& names) {
  ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

class NameReader {
public:
  NameReader(const Use& use, const Exports& exports)
      : use_(use), exports_(exports), declared_(abi::api(use.family->id, use.releases)),
        undeclared_(abi::undeclared_exports(use.family->id, use.releases)) {}

  // `may_guess` also takes words that only look like functions, where there are no headers.
  Strings names_in(const std::string& path, bool may_guess) const {
    Strings names;
    for (const std::string& word : elf::words_in_constants(path, use_.family->function_prefixes)) {
      if (family_of_function(word) != use_.family)
        continue;
      // A string may be the name in the header, where the library exports that name with _v2.
      bool has_v2 = is_wanted(word + "_v2");
      if (has_v2)
        names.push_back(word + "_v2");
      if (is_wanted(word) || exports_.find(word) ||
          (may_guess && !has_v2 && declared_.empty() && may_be_function(word)))
        names.push_back(word);
    }
    sort_unique(names);
    return names;
  }

  // A tracer has a table with the name of each function that it may see, and looks none of them up.
  bool is_tracers_table(const std::string& path, const Strings& names) const {
    Strings api = whole_api(use_, exports_);
    size_t named = ranges::count_if(
        api, [&names](const std::string& name) { return has_sorted(names, name); });
    return named > api.size() / 2 &&
           elf::words_in_constants(path, {stem_of(use_.wanted) + ".so"}).empty();
  }

private:
  bool is_wanted(const std::string& name) const {
    return declared_.empty() ? exports_.find(name) != nullptr
                             : has_sorted(declared_, name) || has_sorted(undeclared_, name);
  }

  const Use& use_;
  const Exports& exports_;
  Strings declared_, undeclared_;
};

bool looks_things_up(const elf::Symbols& imports) {
  return ranges::any_of(imports, [](const elf::Symbol& symbol) {
    return symbol.name == "dlsym" || symbol.name == "dlvsym";
  });
}

// Error messages name what a file imports, often without the suffix that a macro adds.
bool is_imported(const std::string& name, const elf::Symbols& imports) {
  std::string stem = name + "_";
  return ranges::any_of(imports, [&](const elf::Symbol& symbol) {
    return symbol.name == name || symbol.name.starts_with(stem);
  });
}

UsedFunctions used_by_linked(const Use& use, const Exports& exports) {
  UsedFunctions used;
  for (const elf::Symbol& symbol : use.symbols)
    if (!symbol.weak || exports.find(symbol.name))
      used.all.push_back(symbol.name);
  for (const std::string& consumer : use.family ? use.consumers : Strings{}) {
    elf::Symbols imports = elf::imports(consumer).value_or(elf::Symbols{});
    if (!looks_things_up(imports))
      continue;
    NameReader reader(use, exports);
    Strings names = reader.names_in(consumer, false);
    if (reader.is_tracers_table(consumer, names))
      continue;
    for (const std::string& name : names) {
      used.all.push_back(name);
      if (!is_imported(name, imports))
        used.looked_up.push_back(name);
    }
  }
  sort_unique(used.all);
  return used;
}

Strings named_by_openers(const Use& use, const Exports& exports) {
  Strings names;
  if (!use.family)
    return names;
  NameReader reader(use, exports);
  for (const std::string& consumer : use.consumers)
    for (std::string& name : reader.names_in(consumer, true))
      names.push_back(std::move(name));
  sort_unique(names);
  return names;
}

} // namespace

UsedFunctions functions_used(Use& use, const Exports& exports) {
  if (use.source == Use::Source::imports)
    return used_by_linked(use, exports);
  // Which strings are functions depends on the target, so an earlier target's answer is not kept.
  Strings names = named_by_openers(use, exports);
  use.symbols.clear();
  for (const std::string& name : names)
    use.symbols.push_back({.name = name, .is_function = true});
  use.source = names.empty() ? Use::Source::whole_api : Use::Source::strings;
  if (names.empty())
    names = whole_api(use, exports);
  return {names, names};
}

// The alias has every function of the wanted release, so only a new one can give the target away.
std::string why_form_is_unclear(const UsedFunctions& used, const std::vector<Route>& routes) {
  Strings signs, unclear;
  for (const Route& route : routes) {
    if (route.is_new || abi::is_version_query(route.name))
      signs.push_back(route.name);
    if (route.fit == Route::Fit::adapted && route.has_two_meanings &&
        has(used.looked_up, route.name))
      unclear.push_back(route.name);
  }
  if (signs.empty() || unclear.empty())
    return "";
  return phrase(
      "the program can tell the release by {}, so it may call {} in the old way or in the new way",
      signs[0], join_some(unclear, 3));
}

} // namespace cudashim
