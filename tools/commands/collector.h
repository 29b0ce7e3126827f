#pragma once

#include "base/process.h"

namespace cudashim {

// Called in the collector, with the session's folder, once the job has ended.
using AtEnd = std::function<void(const std::string& session)>;

// Starts the process that writes the records of all descendants to this process's stderr, until
// this process ends. Returns the session's folder, or "" with errno set.
std::string start_collector(const Environment& environment, const AtEnd& at_end);

} // namespace cudashim
