// Why the loader does not find a library.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

Finding explain_missing(const loader::Missing& missing, const loader::LinkMap& map,
                        Inventory& inventory);

} // namespace cudashim
