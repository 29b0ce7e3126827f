// The requirements of a whole environment: who needs what, and whether it is there.
#pragma once

#include "inventory/packages.h"

namespace cudashim {

struct Demand {
  Package by; // For a requirement of an extra, the package that has asked for the extra.
  Requirement requirement;

  bool is_met_by(const Package& package) const;
};
using Demands = std::vector<Demand>;

// What `package` needs. That includes what the extras need that it asks others for, as PyTorch
// gets NVIDIA's wheels through cuda-toolkit[cudart].
Demands demands_of(const Package& package, const PackageList& installed, Packages& packages);
// What any of `installed` demands of the package called `name`. A wheel's name and a conda
// package's are different things.
Demands demands_on(const std::string& name, bool of_conda, const PackageList& installed,
                   Packages& packages);

// A demand that names an installed package, and does not allow it.
struct Violation {
  Requirement requirement;
  Package installed;
};
std::vector<Violation> violations_of(const Package& package, const PackageList& installed,
                                     Packages& packages);

// The package of that name and kind that is in use, or null.
const Package* installed_as(const std::string& name, bool of_conda, const PackageList& installed);

} // namespace cudashim
