// Failures that are part of a healthy program's search. Each `why` function gives the reason, or
// "".
#pragma once

#include "loader/link_map.h"

namespace cudashim {

// cuDNN opens each of its parts as .so.9.19.0, .so.9.19, .so.9 and .so in turn. Returns the one
// name that such a ladder stands for, or `name` itself.
std::string name_behind_ladder(const std::string& name, const elf::File& requester);

// The caller has another name for it. `opened` has the digest of each name that it has opened
// lately.
std::string why_harmless(const std::string& name, const loader::LinkMap& map, int caller,
                         const Strings& opened);

// These two hold only if no copy is installed. `program` is the one that tried to start `name`.
std::string why_optional_library(const std::vector<loader::Missing>& missing,
                                 const loader::LinkMap& map);
std::string why_optional_program(const std::string& name, const std::string& program);

} // namespace cudashim
