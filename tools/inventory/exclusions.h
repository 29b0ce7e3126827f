// What `exact` and `auto` never take of their own accord. Each function gives the reason, or "".
#pragma once

#include "catalog/families.h"
#include "elf/file.h"
#include "inventory/layouts.h"

namespace cudashim {

// For what the file is.
std::string why_library_is_excluded(const elf::File& file, const Family* family);
// For where it lies, since someone else may have put it there.
std::string why_place_is_excluded(const std::string& path, const Install* install);

} // namespace cudashim
