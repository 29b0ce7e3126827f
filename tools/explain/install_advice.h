// How to get something that is not installed, in the way that the user installed the rest.
#pragma once

#include "inventory/inventory.h"

namespace cudashim {

// `chain` runs from the requester to the program. `toolkits` are those that it is built for.
std::string how_to_install_library(const std::string& soname, const Span& toolkits,
                                   const Strings& chain, const Environment& environment = {});
// `conda_package` replaces the tool's own, for a file that conda ships apart from it.
std::string how_to_install_tool(const Tool& tool, const Strings& chain, Inventory& inventory,
                                const std::string& conda_package = "");
std::string how_to_install_compiler(const Strings& chain);

} // namespace cudashim
