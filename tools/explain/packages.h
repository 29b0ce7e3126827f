// Causes that lie in the packages, so that no CUDA install or redirect mends them.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// The package that owns `path` requires another version of one that it links to.
std::optional<Cause> for_other_package(const std::string& path, Inventory& inventory);
// A C++ symbol is undefined, and another package's library has the others of its namespace.
std::optional<Cause> for_other_build(const std::string& requester, const std::string& symbol,
                                     const loader::LinkMap& map, Inventory& inventory);
// The first of these for a whole environment, before anything has failed.
Findings check_requirements(const std::vector<Package>& wheels, Inventory& inventory);

} // namespace cudashim
