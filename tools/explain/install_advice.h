// How to get something that is not installed, in the way that the user installed the rest.
#pragma once

#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// `chain` runs from the requester to the program. These two begin a command that installs into the
// job's environment, which need not be the shell's.
std::string pip_install(const Strings& chain, const Inventory& inventory);
std::string conda_install(const std::string& prefix, const Environment& environment,
                          const std::string& channel = "conda-forge");
// The conda environment that the job runs in, or "".
std::string conda_prefix(const Strings& chain, const Inventory& inventory);

// `toolkits` are those that the requester is built for.
std::string how_to_install_library(const loader::Missing& missing, const Span& toolkits,
                                   const Strings& chain, const Inventory& inventory);

// Makes the command that puts the program at a path to use.
using WayToUse = std::string (*)(const std::string&);
std::string put_on_path(const std::string& program);
// `use` is null if the job looks into wheels by itself. `conda_package` replaces the tool's own,
// for a file that conda ships apart from it.
std::string how_to_install_tool(const Tool& tool, const Strings& chain, Inventory& inventory,
                                WayToUse use, const std::string& conda_package = "");
std::string how_to_install_compiler(const Strings& chain, const Inventory& inventory);

} // namespace cudashim
