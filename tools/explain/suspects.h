// Loads that worked and will hurt. These checks run during a healthy job's start, so each turns to
// the inventory only once it has seen something odd.
#pragma once

#include "explain/finding.h"
#include "loader/link_map.h"

namespace cudashim {

std::vector<Finding> find_suspects(const loader::LinkMap& map, Inventory& inventory);
// The same without the driver: a family from two installs, or a package without its own copy.
std::vector<Finding> find_wrong_copies(const loader::LinkMap& map, Inventory& inventory);

} // namespace cudashim
