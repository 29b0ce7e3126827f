// Loads that worked and will hurt. These checks run during a healthy job's start, so each turns to
// the inventory only once it has seen something odd.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

Findings find_suspects(const loader::LinkMap& map, Inventory& inventory);

// A part of that. Names such as libcurand.so.10 and libnccl.so.2 span CUDA majors, so the loader
// takes any major's copy without a word. Adds each such copy whose name is not in `findings` yet.
void check_majors(const loader::LinkMap& map, Inventory& inventory, Findings& findings);

} // namespace cudashim
