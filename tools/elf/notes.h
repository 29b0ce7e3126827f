// The notes that a vendor puts into an ELF file.
#pragma once

#include "base/strings.h"

namespace cudashim::elf {

// The contents of each note that has this owner. Only the first 64 KiB of a note segment are read,
// and damage ends the list.
Strings notes_of(const std::string& path, std::string_view owner);

} // namespace cudashim::elf
