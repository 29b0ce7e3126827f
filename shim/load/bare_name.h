// LD_PRELOAD=libcudashim.so may owe its success to LD_LIBRARY_PATH. A child with another such path
// would lose the shim, and its loader would print an error. That child gets the shim's full path.
#pragma once

#include "shim/base/scratch.h"

namespace cudashim::shim {

// Returns `envp` itself if the child needs no change. It is async-signal-safe.
char* const* with_reachable_shim(Scratch& scratch, char* const* envp);

} // namespace cudashim::shim
