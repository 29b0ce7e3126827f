// A Python interpreter and the folders that it imports from, found without running it.
#pragma once

#include "base/process.h"

namespace cudashim {

struct Python {
  std::string path; // As it is started, which for a virtual environment is a link. "" if none.
  Strings packages; // In the order of sys.path.
};

// `named` is an interpreter's path or name, or an environment's folder. Without it, this is the
// python on PATH, else the active environment's.
Python find_python(const std::string& named, const Environment& environment);

// The interpreter of the environment that a running job takes its packages from, or "".
std::string python_of_job(const std::string& requester, const Strings& programs);

} // namespace cudashim
