// Failed loads that are part of a healthy program's search, and so are neither news nor to be
// cured.
#pragma once

#include "loader/link_map.h"

namespace cudashim {

// cuDNN opens each of its parts as .so.9.19.0, .so.9.19, .so.9 and .so in turn. Returns the one
// name that such a ladder stands for, or `name` itself.
std::string name_behind_ladder(const std::string& name, const elf::File& requester);

// Why the failure to open `name` is harmless, or "". `opened` has the digest of each name that the
// caller has opened lately.
std::string why_harmless(const std::string& name, const loader::LinkMap& map, int caller,
                         const Strings& opened);

} // namespace cudashim
