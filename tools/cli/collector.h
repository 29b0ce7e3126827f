#pragma once

#include "base/process.h"

namespace cudashim {

// Starts the process that writes the records of all descendants to this process's stderr, until
// this process ends. Returns the session's folder, or "" with errno set.
std::string start_collector(const Environment& environment);

} // namespace cudashim
