#pragma once

#include "loader/link_map.h"

namespace cudashim {

// What the loader would say of the objects from `first` on once it had found their files: a symbol
// version that a library lacks, or a function that a CUDA library lacks. One error for each
// library.
Strings link_errors(const loader::LinkMap& map, int first);

} // namespace cudashim
