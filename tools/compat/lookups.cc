// What a program passes to dlsym is not recorded anywhere, so every function name among its strings
// counts. A name is a function if the wanted release or the target has it. One that neither has is
// absent with the redirect as without it.
//
// Two kinds of consumer say little about the use, since they only provide the library to others:
// one that is linked to it and imports nothing, and one that has a stub for each function. Then
// every file of the process and of the package is asked.
#include "compat/routes.h"

#include "abi/abi.h"
#include "base/files.h"
#include "compat/file_evidence.h"
#include "compat/package_files.h"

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
using Source = RequiredSymbols::Source;

// A name with a suffix counts too: error messages name an import without the _v2 that a macro adds.
bool is_imported(const std::string& name, const elf::Symbols& imports) {
  std::string stem = name + "_";
  return ranges::any_of(imports, [&](const elf::Symbol& symbol) {
    return symbol.name == name || symbol.name.starts_with(stem);
  });
}

Names strong_imports(const RequiredSymbols& required, const Exports& exports) {
  Names names;
  for (const elf::Symbol& symbol : required.symbols)
    if (!symbol.weak || exports.find(symbol.name))
      names.insert(symbol.name);
  return names;
}

// Finds the use of a CUDA library that one target would have to serve.
class UseSearch {
public:
  UseSearch(RequiredSymbols& required, const Exports& exports)
      : required_(required), exports_(exports), family_(*required.family) {}

  UsedFunctions by_linked() {
    Strings files = required_.consumers;
    if (required_.process_files) {
      append(files, other_files());
      for (const std::string& path : files)
        add_imports_of(path);
    }
    Names all = strong_imports(required_, exports_), looked_up;
    // The program's own release has such a function, so the program would call it there.
    for (const elf::Symbol& symbol : required_.symbols)
      if (symbol.weak && is_wanted(symbol.name))
        all.insert(symbol.name);
    bool has_imports = !all.empty();
    for (const std::string& path : files) {
      if (!linkage_of(path).looks_things_up || names_only_its_own(path))
        continue;
      Names names = functions_among(words(path), !has_imports);
      if (has_imports && is_tracer(path, names))
        continue;
      for (const std::string& name : names)
        if (!is_imported(name, linkage_of(path).imports))
          looked_up.insert(name);
      is_open_ended_ |= !has_imports && names.empty() && names_the_library(path);
      all.merge(names);
    }
    if (!has_imports && is_open_ended_)
      return everything();
    required_.source = has_imports   ? Source::imports
                       : all.empty() ? Source::unused
                                     : Source::strings;
    return {{all.begin(), all.end()}, {looked_up.begin(), looked_up.end()}};
  }

  UsedFunctions by_opener() {
    Names named;
    for (const std::string& consumer : required_.consumers)
      named.merge(functions_among(words(consumer), true));
    size_t unused_stubs = 0;
    if (Names called = behind_stubs(); !called.empty() && !is_open_ended_) {
      named = std::move(called);
      unused_stubs = ranges::count_if(unused_stubs_, [&](auto& it) { return !named.contains(it); });
    }
    // Which strings are functions depends on the target, so an earlier target's answer is not kept.
    required_.symbols.clear();
    if (named.empty())
      return everything();
    for (const std::string& name : named)
      required_.symbols.push_back({.name = name, .is_function = true});
    required_.source = Source::strings;
    // A stub is called as its header declares it, just as an import is.
    Strings looked_up(named.begin(), named.end());
    std::erase_if(looked_up, [this](auto& it) {
      return with_stub_.contains(it) && !without_stub_.contains(it);
    });
    return {{named.begin(), named.end()}, looked_up, unused_stubs};
  }

private:
  // These read the facts, which a program that only imports does not need.
  const Strings& declared() const {
    return declared_
               ? *declared_
               : declared_.emplace(abi::api(family_.id, required_.releases, required_.wanted));
  }
  const Strings& undeclared() const {
    return undeclared_ ? *undeclared_
                       : undeclared_.emplace(abi::undeclared_exports(family_.id, required_.releases,
                                                                     required_.wanted));
  }

  UsedFunctions everything() {
    required_.source = Source::whole_api;
    Strings api = whole_api(required_, exports_);
    return {api, api};
  }

  // What is used through the stubs that the opener loads the library for. None if it has no stubs.
  Names behind_stubs() {
    auto loads_through_opener = [this](const std::string& path) {
      return has(required_.consumers, path) ||
             ranges::any_of(required_.consumers, [&](const std::string& opener) {
               return has(linkage_of(path).file.needed, linkage_of(opener).file.soname);
             });
    };
    // Without a soname, nothing can be linked to the opener. That spares reading the other files.
    bool may_be_needed = ranges::any_of(
        required_.consumers, [](auto& opener) { return !linkage_of(opener).file.soname.empty(); });
    if (!required_.process_files ||
        ranges::none_of(may_be_needed ? *required_.process_files : required_.consumers,
                        [&](auto& path) { return loads_through_opener(path) && has_stubs(path); }))
      return {};

    Names used;
    for (Strings files = other_files();
         const std::string& path : append(files, required_.consumers)) {
      for (const elf::Symbol& symbol : linkage_of(path).imports)
        if (may_be_its_function(symbol.name))
          used.insert(symbol.name);
      if ((!linkage_of(path).looks_things_up && !loads_through_opener(path)) ||
          names_only_its_own(path))
        continue;
      Strings names = words(path);
      bool is_opener = has(required_.consumers, path), is_table = has_stubs(path);
      is_open_ended_ |= names.empty() && !is_opener && names_the_library(path);
      elf::Stubs stubs = is_table ? stubs_of(path, required_.around) : elf::Stubs{};
      for (const std::string& name : names)
        (has(stubs.used, name) || has(stubs.unused, name) ? with_stub_ : without_stub_)
            .insert(name);
      for (const std::string& stub : stubs.unused)
        if (std::erase(names, stub) > 0)
          unused_stubs_.insert(stub);
      used.merge(functions_among(names, is_opener || is_table));
    }
    return used;
  }

  bool has_stubs(const std::string& path) const {
    if (words(path).empty())
      return false;
    elf::Stubs stubs = stubs_of(path, required_.around);
    return ranges::any_of(append(stubs.used, stubs.unused),
                          [this](auto& name) { return family_of_function(name) == &family_; });
  }

  // The files of the process and of the consumers' packages that can use the library.
  Strings other_files() {
    Names paths;
    for (const std::string& path : *required_.process_files)
      paths.insert(real_path(path));
    for (const std::string& consumer : required_.consumers) {
      const PackageFiles& package = libraries_around(consumer);
      paths.insert(package.paths.begin(), package.paths.end());
      is_open_ended_ |= !package.is_whole;
    }
    for (const std::string& consumer : required_.consumers)
      paths.erase(real_path(consumer));
    Strings others;
    for (const std::string& path : paths)
      if (const elf::File& file = linkage_of(path).file;
          file.ok() && !has_other_cuda(file, required_) && !elf::is_alias_or_guide(file) &&
          (!family_of(file.soname) || has(file.needed, required_.wanted)))
        others.push_back(path);
    return others;
  }

  bool may_be_its_function(const std::string& name) const {
    return family_of_function(name) == &family_ &&
           (declared().empty() || is_wanted(name) || exports_.find(name));
  }

  // A file need not be linked to the library: after RTLD_GLOBAL, a plain import binds to it.
  bool may_bind(const elf::Symbol& symbol) const {
    return symbol.version.empty() ? may_be_its_function(symbol.name)
                                  : symbol.file == required_.wanted;
  }

  void add_imports_of(const std::string& path) {
    for (const elf::Symbol& symbol : linkage_of(path).imports) {
      auto covers = [&symbol](const elf::Symbol& known) {
        return known.name == symbol.name && known.version == symbol.version &&
               known.weak <= symbol.weak;
      };
      if (!may_bind(symbol) || ranges::any_of(required_.symbols, covers))
        continue;
      required_.symbols.push_back(symbol);
      if (!symbol.version.empty())
        add_unique(required_.versions, symbol.version);
    }
  }

  Strings words(const std::string& path) const {
    Strings found = words_of(path, family_.function_prefixes, required_.around);
    std::erase_if(found, [this](auto& word) { return family_of_function(word) != &family_; });
    return found;
  }

  bool is_wanted(const std::string& name) const {
    return declared().empty() ? exports_.find(name) != nullptr
                              : ranges::binary_search(declared(), name) ||
                                    ranges::binary_search(undeclared(), name);
  }

  // With `may_guess`, and without headers, a word that only looks like a function counts too.
  Names functions_among(const Strings& found, bool may_guess) const {
    Names names;
    for (const std::string& word : found) {
      // A string may be the name in the header, where the library exports that name with _v2.
      bool has_v2 = is_wanted(word + "_v2");
      if (has_v2)
        names.insert(word + "_v2");
      if (is_wanted(word) || exports_.find(word) ||
          (may_guess && !has_v2 && declared().empty() && may_be_function(word)))
        names.insert(word);
    }
    return names;
  }

  bool names_the_library(const std::string& path) const {
    return !words_of(path, {stem_of(required_.wanted) + ".so"}, required_.around).empty();
  }

  // A static runtime names all of its functions, and looks up only those of the driver.
  bool names_only_its_own(const std::string& path) const {
    return family_.id == "cudart" && !has(required_.consumers, path) && !words(path).empty() &&
           has_static_runtime(path, required_.around) && !names_the_library(path);
  }

  // A tracer looks nothing up. It is known by naming most of the API, but never the library.
  bool is_tracer(const std::string& path, const Names& names) const {
    Strings api = names.empty() ? Strings{} : whole_api(required_, exports_);
    size_t named = ranges::count_if(api, [&](auto& name) { return names.contains(name); });
    return named > api.size() / 2 && !names_the_library(path);
  }

  RequiredSymbols& required_;
  const Exports& exports_;
  const Family& family_;
  mutable std::optional<Strings> declared_, undeclared_;
  Names unused_stubs_, with_stub_, without_stub_; // By whether the file that names it has one.
  bool is_open_ended_ = false; // Something may use the library in a way that cannot be seen.
};

} // namespace

UsedFunctions functions_used(RequiredSymbols& required, const Exports& exports) {
  // Without a prefix, as with NVBLAS, a function of the library cannot be told by its name.
  if (required.family && !required.family->function_prefixes.empty()) {
    UseSearch search(required, exports);
    return required.is_linked || required.source == Source::imports ? search.by_linked()
                                                                    : search.by_opener();
  }
  if (required.source == Source::imports) {
    Names names = strong_imports(required, exports);
    return {{names.begin(), names.end()}};
  }
  required.source = Source::whole_api;
  Strings api = whole_api(required, exports);
  return {api, api};
}

} // namespace cudashim
