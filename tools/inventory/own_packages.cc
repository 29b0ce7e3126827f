// Which packages are the job's own. Another environment's records are no concern of this program.
#include "base/files.h"
#include "inventory/inventory.h"
#include "inventory/programs.h"

namespace cudashim {

const PackageList& Inventory::packages_of(const Install& install) const {
  return install.kind == "conda"
             ? packages().conda_packages_in(install.root)
             : packages().wheels_in(install.kind == "wheels" ? install.root : "");
}

const PackageList& Inventory::own_packages() {
  if (own_packages_)
    return *own_packages_;
  Strings folders, prefixes;
  if (std::string python = python_of_job("", surroundings_.programs); !python.empty())
    folders = find_python(python, environment()).packages;
  for (const std::string& path : surroundings_.libraries)
    if (std::string folder = packages_folder_of(path);
        !folder.empty() && !has(folders, folder) && !has_file(folders, folder))
      folders.push_back(folder);
  own_packages_.emplace();
  for (const std::string& folder : folders) {
    append(*own_packages_, packages().wheels_in(folder));
    prefixes.push_back(prefix_of_packages(folder));
  }
  // The first is the path that it was started by, so a virtual environment's base does not count.
  if (!surroundings_.programs.empty())
    prefixes.push_back(dir_name(dir_name(surroundings_.programs.front())));
  auto prefix = ranges::find_if(
      prefixes, [](const std::string& folder) { return is_folder(folder + "/conda-meta"); });
  return append(*own_packages_,
                packages().conda_packages_in(prefix == prefixes.end() ? "" : *prefix));
}

const PackageList& Inventory::all_own_packages() {
  if (surroundings_.store)
    packages().read_all(own_packages(), surroundings_.store);
  return own_packages();
}

Demands Inventory::demands_on(const Package& package) {
  return cudashim::demands_on(package.name, package.is_conda(), all_own_packages(), packages());
}

std::optional<Requirement> Inventory::within_limits(Requirement wanted, bool of_conda) {
  for (const Demand& demand :
       cudashim::demands_on(wanted.name, of_conda, all_own_packages(), packages())) {
    const std::string& more = demand.requirement.versions;
    if (!demand.requirement.overlaps(wanted))
      return std::nullopt;
    bool is_exact = wanted.versions.starts_with("==") && !wanted.versions.ends_with('*');
    if (!more.empty() && !is_exact && !contains(wanted.versions, more) && !contains(more, "|"))
      wanted.versions += (wanted.versions.empty() ? "" : ",") + more;
  }
  return wanted;
}

} // namespace cudashim
