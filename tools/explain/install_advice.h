// How to get something that is not installed, in the way that the user installed the rest.
#pragma once

#include "inventory/families.h"

namespace cudashim {

// `chain` ends with the program. `toolkits` are those that the requester is built for.
std::string how_to_install_library(const std::string& soname, const Span& toolkits,
                                   const Strings& chain);
std::string how_to_install_tool(const Tool& tool, const Strings& chain);

} // namespace cudashim
