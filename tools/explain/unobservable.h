// Which programs a preloaded library can get into.
#pragma once

#include "elf/file.h"

namespace cudashim {

// The ELF file that the kernel runs for `path`, following #! lines.
std::string binary_behind(const std::string& path);

// Why the shim cannot see into `program`, or "".
std::string why_out_of_reach(const elf::File& program);

} // namespace cudashim
