// What `exact` and `auto` never take of their own accord. Each function gives the reason, or "".
#pragma once

#include "elf/file.h"
#include "inventory/families.h"
#include "inventory/layouts.h"

namespace cudashim {

// For what the file is.
std::string bar_on_library(const elf::File& file, const Family* family);
// For where it lies, since someone else may have put it there.
std::string bar_on_place(const std::string& path, const Install* install);

} // namespace cudashim
