#pragma once

#include "health/output.h"

namespace cudashim {

// `cudashim why`. `subject` is a file, or the bare name of a library or program. A library is taken
// as opened by `python`, or by the interpreter that it is installed for, unless `alone`.
// Throws Refusal.
Output why(const std::string& subject, const std::string& python, bool alone);

} // namespace cudashim
