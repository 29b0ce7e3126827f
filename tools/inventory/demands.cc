#include "inventory/demands.h"

#include "base/files.h"

namespace cudashim {

bool Demand::is_met_by(const Package& package) const {
  return requirement.allows(package.version) &&
         (requirement.build.empty() || matches(requirement.build, package.build));
}

const Package* installed_as(const std::string& name, bool of_conda, const PackageList& installed) {
  auto found = ranges::find_if(installed, [&](const Package& one) {
    return one.name == name && one.is_conda() == of_conda;
  });
  return found == installed.end() ? nullptr : &*found;
}

Demands demands_of(const Package& package, const PackageList& installed, Packages& packages) {
  Demands demands;
  for (const Requirement& requirement : packages.requirements_of(package)) {
    if (!requirement.for_extra.empty())
      continue;
    demands.push_back({package, requirement});
    if (const Package* other =
            requirement.extras.empty() ? nullptr : installed_as(requirement.name, false, installed))
      for (const Requirement& further : packages.requirements_of(*other))
        if (has(requirement.extras, further.for_extra))
          demands.push_back({package, further});
  }
  return demands;
}

Demands demands_on(const std::string& name, bool of_conda, const PackageList& installed,
                   Packages& packages) {
  Demands demands;
  for (const Package& package : installed)
    for (const Demand& demand :
         package.is_conda() == of_conda ? demands_of(package, installed, packages) : Demands{})
      if (demand.requirement.name == name && package.name != name)
        demands.push_back(demand);
  return demands;
}

std::vector<Violation> violations_of(const Package& package, const PackageList& installed,
                                     Packages& packages) {
  std::vector<Violation> violations;
  for (const Demand& demand : demands_of(package, installed, packages)) {
    const Package* other = installed_as(demand.requirement.name, package.is_conda(), installed);
    // An upgrade that was broken off can leave the records of two versions.
    auto fits = [&](const Package& one) {
      return one.name == other->name && one.root == other->root && demand.is_met_by(one);
    };
    // conda has its own records for what it installs, and often loosens a wheel's pins.
    auto is_condas = [](const Package& one) {
      return !one.is_conda() && origin_of(one).installer == "conda";
    };
    if (other && !demand.is_met_by(*other) && ranges::none_of(installed, fits) &&
        !(is_condas(package) && is_condas(*other)))
      violations.push_back({demand.requirement, *other});
  }
  return violations;
}

} // namespace cudashim
