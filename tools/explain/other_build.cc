// Another release or build of the package that asks may fit the libraries that are installed.
#include "catalog/packages.h"
#include "explain/installer.h"
#include "explain/packages.h"

namespace cudashim {

void offer_other_build(Cause& cause, const Package& package, const std::string& missing,
                       Inventory& inventory) {
  auto has_usable = [&inventory](const std::string& soname) {
    return ranges::any_of(inventory.versions_of(soname), [&soname](const Library& it) {
      return it.excluded.empty() && it.soname == soname;
    });
  };
  for (const PackageBuild& row : package_builds) {
    std::optional<Requirement> build = parse_requirement(row.requirement);
    Strings needs = split(row.needs, ' ');
    if (!build || package.is_conda() || !matches(row.package, package.name) ||
        (build->name == package.name && build->allows(package.version)) ||
        ranges::any_of(needs,
                       [&missing](const std::string& name) {
                         return family_of(name) == family_of(missing) &&
                                suffix_of(name) == suffix_of(missing);
                       }) ||
        !ranges::all_of(needs, has_usable))
      continue;
    Demands demands =
        demands_on(package.name, false, inventory.all_own_packages(), inventory.packages());
    bool is_renamed = build->name != package.name;
    if (ranges::any_of(demands, [&](const Demand& it) {
          return is_renamed || !it.requirement.overlaps(*build);
        }))
      continue;
    Installer installer = Installer::of(package, inventory);
    Fix fix = is_renamed ? installer.replace(package, build->text())
                         : Fix(installer.pip({build->text()}));
    if (fix.text.empty())
      fix.text = phrase("is built for {}, which this machine has", join(needs, " and "));
    // Another release may behave differently, so only the same package under another name leads.
    cause.fixes.insert(is_renamed ? cause.fixes.begin() : cause.fixes.end(), fix);
    return;
  }
}

Fixes for_older_system(const std::string& path, Inventory& inventory) {
  std::optional<OwnedFile> owner = inventory.packages().owner_of(path);
  if (!owner || owner->package.is_conda() || family_of(path))
    return {};
  const Package& package = owner->package;
  Strings numbers = split(public_version(package.version), '.');
  numbers.resize(std::min<size_t>(numbers.size(), 2));
  Requirement earlier{package.name, "<" + join(numbers, ".")};
  Fixes fixes{
      phrase("build {} here from its source, and do not let its installer fetch a ready build",
             package.name)};
  if (ranges::any_of(
          demands_on(package.name, false, inventory.all_own_packages(), inventory.packages()),
          [&earlier](const Demand& it) { return !it.requirement.overlaps(earlier); }))
    return fixes;
  action::Install install = Installer::of(package, inventory).plain_pip({earlier.text()});
  // Its earlier release must not bring an earlier framework.
  install.options.emplace_back("--no-deps");
  if (origin_of(package).is_built_here)
    install.options.emplace_back("--no-build-isolation");
  fixes.insert(fixes.begin(), Fix(install, "an earlier release may be built for an older system"));
  return fixes;
}

} // namespace cudashim
