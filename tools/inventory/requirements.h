// What a wheel declares that it needs, and whether the installed packages are that.
#pragma once

#include "inventory/packages.h"

namespace cudashim {

struct Requirement {
  std::string name;     // As in Package.
  std::string versions; // "==2.10.0", ">=9.3,<10". "" for any.

  // Where a version cannot be compared, it is allowed.
  bool allows(const std::string& version) const;
};

// From the first MiB of its METADATA. Those for extras, for other systems, or with a condition that
// depends on the interpreter are left out.
std::vector<Requirement> requirements_of(const Package& wheel);
std::vector<Requirement> parse_requirements(std::string_view metadata);

// A requirement that names an installed package, and does not allow its version.
struct Violation {
  Requirement requirement;
  Package installed;
};
std::vector<Violation> violations_of(const Package& wheel, const std::vector<Package>& installed);

} // namespace cudashim
