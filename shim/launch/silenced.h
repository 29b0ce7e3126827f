// Whether a program has sent a launch's errors to /dev/null, and so expects that it may fail.
#pragma once

#include "shim/log/sink.h"

namespace cudashim::shim {

// For the launch that this process is making now.
bool is_silenced(Call& call);

} // namespace cudashim::shim
