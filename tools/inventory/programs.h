// How a program's name leads to a file, and which Python is meant.
#pragma once

#include "base/process.h"

namespace cudashim {

// The paths that a launch of `name` tries. Without a search path, that is only the name.
Strings paths_tried(const std::string& name, const std::optional<std::string>& search_path);
// The executable that a shell would start, or "". Windows folders under WSL2 are passed over.
std::string find_on_path(const std::string& name, const Environment& environment);
// "cudashim" if a shell would start this very program by that name, or else its path.
std::string own_command(const Environment& environment);
// The program after #!, or "" if `path` is no such script.
std::string script_interpreter(const std::string& path);
// The ELF file that the kernel runs for `path`, following #! lines.
std::string binary_behind(const std::string& path);

// A Python interpreter and the folders that it imports from, found without running it.
struct Python {
  std::string path; // As it is started, which for a virtual environment is a link. "" if none.
  Strings packages; // In the order of sys.path.
  std::string bare_prefix; // A conda environment that is meant, and has no interpreter. May be "".
};

// `named` is an interpreter's path or name, or an environment's folder. Without it, this is the
// active environment's, else the current project's, else the python on PATH.
Python find_python(const std::string& named, const Environment& environment);

// The interpreter of the environment that a running job takes its packages from, or "".
std::string python_of_job(const std::string& requester, const Strings& programs);

} // namespace cudashim
