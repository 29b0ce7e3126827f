// People install packages, and a missing file or symbol is often only the sign of a package that
// was built for another release of a second one. No CUDA install or redirect mends that, so these
// causes come before the others. A violated requirement counts only if the first package is linked
// to a library of the second.
#include "base/files.h"
#include "explain/explain.h"
#include "explain/install_advice.h"
#include "inventory/demands.h"

namespace cudashim {
namespace {

// NVIDIA's libraries keep their functions within a soname, so another version of one is no cause.
bool is_linked_to(const elf::File& file, const Strings& libraries) {
  return ranges::any_of(libraries, [&file](const std::string& path) {
    return has(file.needed, base_name(path)) && !family_of(path);
  });
}

Cause mismatch(const Package& package, const Violation& it, Inventory& inventory) {
  const Package& other = it.installed;
  Installer installer({package.root + '/'}, inventory);
  // A local part such as +cu128 is not on PyPI, and the installed package satisfies the rest.
  action::Install upgrade = installer.pip(
      {package.name, cat(other.name, "==", other.version.substr(0, other.version.find('+')))});
  upgrade.upgrade = true;
  Cause cause{
      CauseId::other_package,
      {"{} {} was built for {other_package}{required}; this environment has {} {installed_version}",
       package.name, package.version, other.name, it.requirement.versions, other.name,
       other.version},
      {{upgrade, phrase("keeps {} as it is", other.name)},
       phrase("install {}{} in a new environment, together with {}", other.name,
              it.requirement.versions, package.name)}};
  // If only the build differs, as +cpu from +cu128, an upgrade would change nothing.
  if (it.requirement.allows(other.version.substr(0, other.version.find('+'))))
    cause.fixes = {phrase("install {}{} from the index that has that build", other.name,
                          it.requirement.versions)};
  return cause;
}

// "3c10" for a function of c10::Error, and "" for one that is in no namespace, or in the C++
// library's.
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

} // namespace

std::optional<Cause> for_other_package(const std::string& path, Inventory& inventory) {
  std::optional<OwnedFile> owner =
      packages_folder_of(path).empty() ? std::nullopt : inventory.packages().owner_of(path);
  if (!owner)
    return std::nullopt;
  for (const Violation& violation :
       violations_of(owner->package, inventory.own_packages(), inventory.packages()))
    if (is_linked_to(elf::read(path), inventory.packages().libraries_of(violation.installed)))
      return mismatch(owner->package, violation, inventory);
  return std::nullopt;
}

std::optional<Cause> for_other_build(const std::string& requester, const std::string& symbol,
                                     const loader::LinkMap& map, Inventory& inventory) {
  std::string space = namespace_in(symbol);
  std::optional<OwnedFile> owner =
      space.empty() ? std::nullopt : inventory.packages().owner_of(requester);
  if (!owner)
    return std::nullopt;
  for (const std::string& name : elf::read(requester).needed) {
    int object = map.find(name);
    if (object == loader::nobody || packages_folder_of(map.file(object).path).empty() ||
        ranges::none_of(elf::exports(map.file(object).path), [&space](const elf::Symbol& one) {
          return namespace_in(one.name) == space;
        }))
      continue;
    std::optional<OwnedFile> other = inventory.packages().owner_of(map.file(object).path);
    if (!other || other->package.name == owner->package.name)
      continue;
    const Package &ours = owner->package, &theirs = other->package;
    return Cause(
        CauseId::undefined_symbol,
        {"{} {} was probably built for another release of {other_package} than {installed_version}",
         ours.name, ours.version, theirs.name, theirs.version},
        {phrase("install a build of {} for {} {}, or build it here from source", ours.name,
                theirs.name, theirs.version)});
  }
  return std::nullopt;
}

Findings check_requirements(const std::vector<Package>& wheels, Inventory& inventory) {
  Findings findings;
  for (const Package& wheel : wheels) {
    for (const Violation& violation : violations_of(wheel, wheels, inventory.packages())) {
      Strings theirs = inventory.packages().libraries_of(violation.installed);
      if (theirs.empty() || ranges::none_of(inventory.packages().libraries_of(wheel),
                                            [&theirs](const std::string& path) {
                                              return is_linked_to(elf::read(path), theirs);
                                            }))
        continue;
      findings.push_back(suspect(wheel.name,
                                 phrase("{} {} does not match {} {}", wheel.name, wheel.version,
                                        violation.installed.name, violation.installed.version),
                                 mismatch(wheel, violation, inventory), {}));
      findings.back().asker.package = wheel.name;
      findings.back().asker.package_version = wheel.version;
      findings.back().matters = "its compiled code may fail to load, or crash";
    }
  }
  return findings;
}

} // namespace cudashim
