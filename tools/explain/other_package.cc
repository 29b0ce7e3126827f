// People install packages, and a missing file or symbol is often only the sign of an extension that
// was built for another release of its base, such as PyTorch. No CUDA install or redirect mends
// that, so this cause comes before the others. There are three kinds of evidence, the cheapest
// first: a requirement that does not allow the base, a library that the base no longer has, and a
// function that it no longer has.
#include "base/files.h"
#include "explain/imports.h"
#include "explain/installer.h"
#include "explain/packages.h"
#include "explain/refusals.h"

#include <set>

namespace cudashim {
namespace {

// A package that is installed with `pip install -e` keeps its files in its source folder.
std::optional<Package> package_with(const std::string& path, Inventory& inventory) {
  if (std::optional<OwnedFile> owner = inventory.packages().owner_of(path))
    return owner->package;
  for (const Package& package : inventory.own_packages())
    if (is_file(package.record + "/direct_url.json"))
      if (Origin origin = origin_of(package);
          origin.is_editable && ("file://" + real_path(path)).starts_with(origin.source + '/'))
        return package;
  return std::nullopt;
}

// "torch 2.5.1 (CUDA 12.4)".
std::string title_with_cuda(const Package& package, Inventory& inventory) {
  Span cuda = cuda_of(package, inventory.packages());
  return cuda.known() ? phrase("{} (CUDA {})", package.title(), to_string(cuda)) : package.title();
}

// Python prefers ~/.local to a conda environment, so a package there hides the environment's own.
// That is the cause if the environment has its own `user` and `base`, and those go together.
void blame_user_folder(Cause& cause, const std::optional<Package>& user, const Package& base,
                       Inventory& inventory) {
  const Package& hiding = user && !is_users_packages_folder(base.root) ? *user : base;
  if (!is_users_packages_folder(hiding.root))
    return;
  PackageList own = inventory.own_packages();
  std::erase_if(own, [](const Package& it) { return is_users_packages_folder(it.root); });
  const Package* hidden = installed_as(hiding.name, false, own);
  const Package* own_user = user ? installed_as(user->name, user->is_conda(), own) : nullptr;
  if (!hidden || (user && !own_user) ||
      (own_user &&
       ranges::any_of(violations_of(*own_user, own, inventory.packages()),
                      [&base](const Violation& it) { return it.installed.name == base.name; })))
    return;
  cause.why.add({"{} in {user_packages} hides the environment's {}", hiding.title(), hiding.root,
                 hidden->version});
  cause.fixes.insert(cause.fixes.begin(), set_variable("PYTHONNOUSERSITE", "1"));
}

// The file at `path` does not fit `base`, as `evidence` shows.
Cause misfit(CauseId id, const std::string& path, const Package& base, const Message& evidence,
             Inventory& inventory) {
  std::optional<Package> ours = package_with(path, inventory);
  Cause cause{
      id,
      {"{} was built for another release or build of {other_package} than {installed_version}",
       ours ? ours->title() : base_name(path), base.name, base.version}};
  cause.why.add(evidence);
  if (std::optional<Fix> fix = ours ? rebuild(*ours, inventory) : std::nullopt)
    cause.fixes.push_back(*fix);
  cause.fixes.emplace_back(
      ours ? phrase("install a build of {} for {}, or build it here from source", ours->name,
                    title_with_cuda(base, inventory))
           : phrase("delete it and its build folder, and build it again with {}", base.title()));
  blame_user_folder(cause, ours, base, inventory);
  return cause;
}

struct Base {
  Package package;
  Strings libraries; // Those beside the one that is linked to.
};

// The packages that `file` is linked to. A framework counts even if it has not been imported yet.
std::vector<Base> bases_of(const elf::File& file, const loader::LinkMap& map,
                           Inventory& inventory) {
  Packages& packages = inventory.packages();
  PackageList frameworks;
  ranges::copy_if(inventory.own_packages(), std::back_inserter(frameworks), framework_of);
  std::optional<OwnedFile> self = packages.owner_of(file.path);
  std::vector<Base> bases;
  for (const std::string& name : file.needed) {
    int object = map.find(name);
    std::optional<OwnedFile> owner;
    if (object != loader::nobody && !packages_folder_of(map.file(object).path).empty())
      owner = packages.owner_of(map.file(object).path);
    else if (auto files = packages.files_named(name, frameworks, {}); !files.empty())
      owner = files[0];
    if (!owner || family_of(name) || (self && self->package.name == owner->package.name) ||
        ranges::any_of(bases,
                       [&](const Base& it) { return it.package.name == owner->package.name; }))
      continue;
    Strings libraries = packages.libraries_of(owner->package);
    std::erase_if(libraries,
                  [&](const std::string& path) { return dir_name(path) != dir_name(owner->path); });
    bases.push_back({owner->package, libraries});
  }
  return bases;
}

// One such as libtorch_cuda.so, which is named after a library that the base has, libtorch.so.
std::string lost_library(const elf::File& file, const Base& base, const loader::LinkMap& map,
                         Inventory& inventory) {
  for (const std::string& name : file.needed)
    if (map.find(name) == loader::nobody && !family_of(name) &&
        ranges::none_of(base.libraries,
                        [&](const std::string& path) { return base_name(path) == name; }) &&
        ranges::count(base.libraries, first_word_of_name(name), first_word_of_name) > 0 &&
        inventory.versions_of(name).empty())
      return name;
  return "";
}

// A function in one of the base's namespaces that nothing defines, or "".
std::string lost_symbol(const elf::File& file, const Base& base, const loader::LinkMap& map) {
  std::set<std::string> wanted, spaces;
  for (const elf::Symbol& symbol : elf::imports(file.path))
    if (!symbol.weak && !namespace_in(symbol.name).empty())
      wanted.insert(symbol.name);
  Strings others;
  for (const std::string& name : file.needed) {
    if (int object = map.find(name); object != loader::nobody)
      others.push_back(map.file(object).path);
    else if (!family_of(name) && ranges::count(base.libraries, name, base_name) == 0)
      return ""; // That one may have it.
  }
  std::erase_if(others, [&](const std::string& path) { return has_file(base.libraries, path); });
  for (const Strings* paths : {&base.libraries, &std::as_const(others)}) {
    for (const std::string& path : *paths) {
      for (const elf::Symbol& symbol : wanted.empty() ? elf::Symbols{} : elf::exports(path)) {
        wanted.erase(symbol.name);
        if (paths != &others)
          spaces.insert(namespace_in(symbol.name));
      }
    }
  }
  auto lost = ranges::find_if(
      wanted, [&](const std::string& name) { return spaces.contains(namespace_in(name)); });
  return lost == wanted.end() ? "" : *lost;
}

// Best is a later release of `package`, since its base is the larger and has more users.
Fixes ways_to_match(const Package& package, const Violation& it, Inventory& inventory) {
  const Package& base = it.installed;
  // If only the build differs, as +cpu from +cu128, an upgrade would change nothing.
  if (!package.is_conda() && it.requirement.allows(public_version(base.version)))
    return {phrase("install {} from the index that has that build", it.requirement.text())};
  Installer installer = Installer::of(package, inventory);
  Fixes fixes;
  std::optional<Requirement> limits = inventory.within_limits({package.name}, package.is_conda());
  if (limits && limits->overlaps({"", "!=" + public_version(package.version)})) {
    // A local part such as +cu128 is not on PyPI, and the installed package satisfies the rest.
    // conda takes a bare name as installed already.
    Strings names{package.is_conda() ? cat(package.name, '>', package.version) : package.name,
                  base.is_conda() ? base.requirement()
                                  : cat(base.name, "==", public_version(base.version))};
    if (!limits->versions.empty())
      add_unique(names, limits->text());
    action::Install upgrade =
        package.is_conda() ? installer.change(package, names) : installer.pip(names);
    upgrade.upgrade = true;
    fixes.emplace_back(upgrade,
                       contains(base.version, "+cu")
                           ? phrase("keeps {} as it is; add the index that it came from", base.name)
                           : phrase("keeps {} as it is", base.name));
  } else if (std::optional<Requirement> wanted =
                 inventory.within_limits(it.requirement, base.is_conda())) {
    fixes.emplace_back(installer.change(base, {wanted->text()}),
                       phrase("another package holds {} as it is", package.name));
  }
  fixes.emplace_back(phrase("install {} in a new environment, together with {}",
                            it.requirement.text(), package.name));
  return fixes;
}

} // namespace

// NVIDIA's libraries keep their functions within a soname, so another version of one is no cause.
bool is_linked_to(const elf::File& file, const Strings& libraries) {
  return ranges::any_of(libraries, [&file](const std::string& path) {
    return has(file.needed, base_name(path)) && !family_of(path);
  });
}

Cause mismatch(const Package& package, const Violation& it, Inventory& inventory) {
  const Package& other = it.installed;
  std::string required =
      it.requirement.versions + (it.requirement.build.empty() ? "" : ' ' + it.requirement.build);
  Cause cause{
      CauseId::other_package,
      {"{} was built for {other_package}{required}; this environment has {} {installed_version}",
       package.title(), other.name, required, other.name, other.version}};
  cause.fixes = ways_to_match(package, it, inventory);
  blame_user_folder(cause, package, other, inventory);
  return cause;
}

std::optional<Cause> for_other_package(const std::string& path, const loader::LinkMap& map,
                                       Inventory& inventory) {
  Packages& packages = inventory.packages();
  elf::File file = elf::read(path);
  if (family_of(path))
    return std::nullopt;
  if (std::optional<OwnedFile> owner = packages.owner_of(path))
    for (const Violation& it : violations_of(owner->package, inventory.own_packages(), packages))
      if (is_linked_to(file, packages.libraries_of(it.installed)))
        return mismatch(owner->package, it, inventory);
  for (const Base& base : bases_of(file, map, inventory)) {
    std::string library = lost_library(file, base, map, inventory);
    if (contains(library, "cuda") && is_cpu_build(base.package)) {
      Cause cause{
          CauseId::cpu_build,
          {"{other_package} {installed_version} is built without CUDA, so it has no {library}",
           base.package.name, base.package.version, library},
          way_to_cuda_build(base.package, inventory)};
      blame_user_folder(cause, package_with(path, inventory), base.package, inventory);
      return cause;
    }
    if (!library.empty())
      return misfit(CauseId::other_package, path, base.package,
                    {"that one has no {library}", library}, inventory);
  }
  return std::nullopt;
}

std::optional<Cause> for_lost_function(const std::string& path, const loader::LinkMap& map,
                                       Inventory& inventory) {
  elf::File file = elf::read(path);
  for (const Base& base : family_of(path) ? std::vector<Base>{} : bases_of(file, map, inventory))
    if (std::string symbol = lost_symbol(file, base, map); !symbol.empty())
      return misfit(CauseId::other_package, path, base.package,
                    {"{symbol} is also missing", plain_name(symbol)}, inventory);
  return std::nullopt;
}

std::optional<Cause> for_other_build(const std::string& requester, const std::string& symbol,
                                     const loader::LinkMap& map, Inventory& inventory) {
  std::string space = namespace_in(symbol);
  auto has_namespace = [&space](const std::string& path) {
    return ranges::any_of(elf::exports(path), [&space](const elf::Symbol& one) {
      return namespace_in(one.name) == space;
    });
  };
  for (const Base& base :
       space.empty() ? std::vector<Base>{} : bases_of(elf::read(requester), map, inventory)) {
    if (ranges::none_of(base.libraries, has_namespace))
      continue;
    if (contains(symbol, "4cuda") && is_cpu_build(base.package))
      return Cause(
          CauseId::cpu_build,
          {"{other_package} {installed_version} is built without CUDA, so it has no {symbol}",
           base.package.name, base.package.version, plain_name(symbol)},
          way_to_cuda_build(base.package, inventory));
    return misfit(CauseId::undefined_symbol, requester, base.package,
                  {"it needs {symbol}", plain_name(symbol)}, inventory);
  }
  return std::nullopt;
}

} // namespace cudashim
