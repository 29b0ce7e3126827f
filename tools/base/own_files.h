#pragma once

#include "base/strings.h"

namespace cudashim {

// A file of this installation, such as "lib/libcudashim.so". The tree may have been moved.
std::string own_file(std::string_view relative);

} // namespace cudashim
