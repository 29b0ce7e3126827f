// An import without a version does not say which library is to define it. If nothing in the model
// does, the real process may still have it: from a plug-in's host, or from a library that was
// opened with RTLD_GLOBAL. So such an import is only a guess, unless one of these holds:
//
//   - It is a CUDA function, and the requester is linked to the library that it belongs in.
//   - The requester is in a Python package, and gets other names of that C++ namespace from a
//     library that it is linked to. No library of either package defines it.
//   - It is the start of a program that opens nothing later.
#include "explain/imports.h"

#include "base/files.h"
#include "catalog/families.h"
#include "catalog/frameworks.h"
#include "elf/definitions.h"
#include "inventory/layouts.h"

namespace cudashim {
namespace {

// Finds a definition among the objects of a process. A table is read when it is first needed.
class Scope {
public:
  explicit Scope(const loader::LinkMap& map) : map_(map), tables_(map.objects().size()) {}

  int definer_of(const std::string& name, const std::vector<int>& likely) {
    elf::Definitions::Name key(name);
    auto defines = [&](int object) {
      std::optional<elf::Definitions>& table = tables_[object];
      return (table ? *table : table.emplace(map_.file(object).path)).has(key);
    };
    if (auto found = ranges::find_if(likely, defines); found != likely.end())
      return *found;
    for (int object = 0; object < std::ssize(tables_); ++object)
      if (defines(object))
        return object;
    return loader::nobody;
  }

private:
  const loader::LinkMap& map_;
  std::vector<std::optional<elf::Definitions>> tables_;
};

// Takes out of `names` what another library of the packages that own `paths` defines.
void drop_packages_own(Strings& names, const Strings& paths) {
  Packages installed;
  for (const std::string& path : paths) {
    std::optional<OwnedFile> owner = installed.owner_of(path);
    for (const std::string& library : owner ? installed.libraries_of(owner->package) : Strings{})
      std::erase_if(names, [table = elf::Definitions(library)](const std::string& name) {
        return table.has(elf::Definitions::Name(name));
      });
  }
}

LoadError lack_of(const Strings& names, const std::string& requester) {
  LoadError error{LoadError::Kind::lack, requester, requester, names[0]};
  error.more.assign(names.begin() + 1, names.end());
  return error;
}

// What one object imports and nothing defines.
struct Undefined {
  std::map<int, elf::Symbols> by_library; // By the library that should have them.
  Strings others;
  std::map<std::string, int> namespaces; // Those that a library which it is linked to serves.
};

Undefined undefined_in(const elf::Symbols& imports, int object, const std::vector<int>& linked,
                       const loader::LinkMap& map, Scope& scope) {
  Undefined undefined;
  for (const elf::Symbol& symbol : imports) {
    if (symbol.weak || symbol.name.empty() || is_system_version(symbol.version) ||
        (!symbol.file.empty() && family_of(symbol.file)))
      continue;
    if (int definer = scope.definer_of(symbol.name, linked); definer != loader::nobody) {
      if (ranges::count(linked, definer) > 0)
        undefined.namespaces.emplace(namespace_in(symbol.name), definer);
      continue;
    }
    int library = symbol.file.empty() ? cuda_library_for(symbol.name, map)
                                      : map.provider(symbol.file, object);
    if (library != loader::nobody)
      undefined.by_library[library].push_back(symbol);
    else if (symbol.file.empty() && !symbol.name.starts_with("Py") &&
             !symbol.name.starts_with("_Py"))
      undefined.others.push_back(symbol.name);
  }
  undefined.namespaces.erase("");
  return undefined;
}

// Those of `undefined.others` that a library of a Python package should have had.
Strings missed_in_packages(const Undefined& undefined, const std::string& requester,
                           const loader::LinkMap& map) {
  Strings names, paths{requester};
  for (const std::string& name : undefined.others) {
    if (auto kin = undefined.namespaces.find(namespace_in(name));
        kin != undefined.namespaces.end()) {
      names.push_back(name);
      add_unique(paths, map.file(kin->second).path);
    }
  }
  if (names.empty() || packages_folder_of(requester).empty())
    return {};
  drop_packages_own(names, paths);
  return names;
}

bool has_every_library(const loader::LinkMap& map, int object) {
  return ranges::all_of(map.closure(object), [&map](int one) {
    return map.file(one).ok() && ranges::all_of(map.file(one).needed, [&](const std::string& name) {
             return map.provider(name, one) != loader::nobody;
           });
  });
}

} // namespace

std::string namespace_in(const std::string& symbol) {
  size_t start = symbol.find_first_of("0123456789");
  if (!symbol.starts_with("_Z") || start > 6 || !contains(symbol.substr(0, start), "N") ||
      contains(symbol.substr(0, start), "NS") || contains(symbol.substr(0, start), "NKS") ||
      symbol.compare(start, 10, "9__gnu_cxx") == 0)
    return "";
  size_t name = symbol.find_first_not_of("0123456789", start);
  return symbol.substr(start,
                       name - start + parse_number(symbol.substr(start, name - start)).value_or(0));
}

bool serves_function(const std::string& path, const std::string& function) {
  auto begins = [&function](std::string_view prefix) {
    return function.starts_with(prefix) && isupper(function[prefix.size()]);
  };
  if (const Family* family = family_of_function(function))
    return family == family_of(path);
  return (begins("cu") && stem_of(path) == "libcuda") ||
         (begins("nvml") && stem_of(path) == "libnvidia-ml");
}

int cuda_library_for(const std::string& function, const loader::LinkMap& map) {
  for (int object = 0; object < std::ssize(map.objects()); ++object)
    if (serves_function(map.file(object).path, function))
      return object;
  return loader::nobody;
}

std::vector<LoadError> undefined_imports(const loader::LinkMap& map, int first) {
  std::vector<LoadError> errors;
  Scope scope(map);
  bool is_closed = first == 0 && map.file(loader::LinkMap::program).is_program;
  for (int object = first; object < std::ssize(map.objects()); ++object) {
    const elf::File& file = map.file(object);
    if (loader::is_part_of_glibc(file.soname) || base_name(file.path) == "libcudashim.so")
      continue;
    std::vector<int> linked;
    for (const std::string& name : file.needed)
      if (int provider = map.provider(name, object); provider != loader::nobody)
        linked.push_back(provider);
    elf::Symbols imports = elf::imports(file.path);
    is_closed = is_closed && ranges::count(imports, "dlopen", &elf::Symbol::name) == 0;
    Undefined undefined = undefined_in(imports, object, linked, map, scope);
    for (const auto& [library, symbols] : undefined.by_library) {
      Strings names(symbols.size());
      ranges::transform(symbols, names.begin(), &elf::Symbol::name);
      LoadError& error = errors.emplace_back(lack_of(names, file.path));
      error.version = symbols[0].version;
      error.provider = map.file(library).path;
      error.is_guess = ranges::count(linked, library) == 0 || linked.size() < file.needed.size();
    }
    // A library that is missing may be the one that has them.
    if (undefined.others.empty() || !has_every_library(map, object))
      continue;
    Strings missed = missed_in_packages(undefined, file.path, map);
    errors.push_back(lack_of(missed.empty() ? undefined.others : missed, file.path));
    errors.back().is_guess = missed.empty();
  }
  for (LoadError& error : errors)
    error.is_guess = error.is_guess && !(is_closed && has_every_library(map, 0));
  return errors;
}

void open_what_comes_first(loader::LinkMap& map, const std::string& path, Packages& installed) {
  std::string packages = packages_folder_of(path);
  if (packages.empty())
    return;
  std::optional<OwnedFile> owner = installed.owner_of(path);
  Strings required, wanted;
  for (const Requirement& it :
       owner ? installed.requirements_of(owner->package) : std::vector<Requirement>{})
    if (it.for_extra.empty())
      required.push_back(it.name);
  // Nothing loads NVIDIA's wheels merely because they are required.
  for (const loader::Missing& missing : loader::LinkMap(map).open(path, loader::LinkMap::program))
    if (!family_of(missing.name))
      wanted.push_back(missing.name);

  for (const Package& wheel : installed.wheels_in(packages)) {
    // Extensions that are built with a framework often leave it out of their requirements.
    auto kind = ranges::find_if(framework_kinds(), [&wheel](const FrameworkKind& row) {
      return row.builds_extensions && has(row.distributions, wheel.name);
    });
    bool is_framework = kind != framework_kinds().end(), is_imported = has(required, wheel.name);
    if ((!is_framework && (!is_imported || wanted.empty())) ||
        (owner && owner->package.name == wheel.name))
      continue;
    Strings libraries = installed.libraries_of(wheel);
    std::erase_if(libraries, [&](const std::string& one) { return !has(wanted, base_name(one)); });
    if (is_framework && (is_imported || !libraries.empty()))
      for (const std::string& pattern : kind->binaries)
        append(libraries, expand_pattern(packages, pattern));
    for (const std::string& library : libraries)
      map.open(library, loader::LinkMap::program);
  }
}

} // namespace cudashim
