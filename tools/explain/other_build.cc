// Another release or build of the package that asks may fit the libraries that are installed.
#include "catalog/packages.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "explain/packages.h"

namespace cudashim {

std::optional<OtherBuild> other_build_of(const Package& package, const loader::Missing& missing,
                                         const loader::LinkMap& map, Inventory& inventory) {
  auto has_usable = [&](const std::string& soname) {
    return ranges::any_of(inventory.versions_of(soname), [&](const Library& it) {
      return it.excluded.empty() && it.soname == soname &&
             (map.find(soname) != loader::nobody || is_on_loaders_path(it, map, missing.requester));
    });
  };
  for (const PackageBuild& row : package_builds) {
    std::optional<Requirement> build = parse_requirement(row.requirement);
    Strings needs = split(row.needs, ' ');
    if (!build || package.is_conda() || !matches(row.package, package.name) ||
        (build->name == package.name && build->allows(package.version)) ||
        ranges::any_of(needs,
                       [&missing](const std::string& name) {
                         return family_of(name) == family_of(missing.name) &&
                                suffix_of(name) == suffix_of(missing.name);
                       }) ||
        !ranges::all_of(needs, has_usable))
      continue;
    bool is_renamed = build->name != package.name;
    build = inventory.within_limits(*build);
    if (!build || (is_renamed && !inventory.demands_on(package).empty()))
      continue;
    Installer installer = Installer::of(package, inventory);
    Fix fix = is_renamed ? installer.replace(package, build->text())
                         : Fix(installer.pip({build->text()}));
    if (fix.text.empty())
      fix.text = phrase("is built for {}, which this machine has", join(needs, " and "));
    return OtherBuild{fix, is_renamed};
  }
  return std::nullopt;
}

Fixes for_older_system(const std::string& path, Inventory& inventory) {
  std::optional<OwnedFile> owner = inventory.packages().owner_of(path);
  if (!owner || owner->package.is_conda() || family_of(path))
    return {};
  const Package& package = owner->package;
  Strings numbers = split(public_version(package.version), '.');
  numbers.resize(std::min<size_t>(numbers.size(), 2));
  std::optional<Requirement> earlier =
      inventory.within_limits({package.name, "<" + join(numbers, ".")});
  Fixes fixes{phrase("build {} here from its source, with its CUDA option, and do not let its "
                     "installer fetch a ready build",
                     package.name)};
  // One that pins a package exactly, as torchvision does torch, has only one release that fits.
  if (!earlier ||
      ranges::any_of(inventory.packages().requirements_of(package), [](const Requirement& it) {
        return it.for_extra.empty() && it.versions.starts_with("==");
      }))
    return fixes;
  action::Install install = Installer::of(package, inventory).plain_pip({earlier->text()});
  // Its earlier release must not bring an earlier framework.
  install.options.emplace_back("--no-deps");
  if (origin_of(package).is_built_here)
    install.options.emplace_back("--no-build-isolation");
  // It comes second, since the usual index may have only a build without CUDA.
  fixes.emplace_back(install, "an earlier release may be built for an older system; add the index "
                              "that you took it from, if any");
  return fixes;
}

} // namespace cudashim
