// How a program's name leads to a file.
#pragma once

#include "base/process.h"

namespace cudashim {

// The paths that a launch of `name` tries. Without a search path, that is only the name.
Strings paths_tried(const std::string& name, const std::optional<std::string>& search_path);
// The executable that a shell would start, or "". Windows folders under WSL2 are passed over.
std::string find_on_path(const std::string& name, const Environment& environment);
// The program after #!, or "" if `path` is no such script.
std::string script_interpreter(const std::string& path);
// The ELF file that the kernel runs for `path`, following #! lines.
std::string binary_behind(const std::string& path);

} // namespace cudashim
