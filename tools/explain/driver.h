// What can be wrong with the NVIDIA driver. Nothing here loads it.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// Why `name`, a library or program of the driver, is nowhere to be found.
Cause absent_driver(const std::string& name, const loader::LinkMap& map, Inventory& inventory);

// The driver that the process has, or would find, is a stub or does not go with the kernel.
std::optional<Finding> check_driver(const loader::LinkMap& map, Inventory& inventory);

// The same for NVML's library, which must have exactly the kernel module's version.
std::optional<Finding> check_nvml(const loader::LinkMap& map, Inventory& inventory);

// The driver is older than `user`, which is built for one of `toolkits`, needs.
std::optional<Finding> check_driver_age(const loader::LinkMap& map, const std::string& user,
                                        const Span& toolkits);

} // namespace cudashim
