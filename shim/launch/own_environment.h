// The program's own environment, which another thread may change at any time. setenv then frees the
// list. glibc's system and popen never walk that list, so such a program works without the shim.
#pragma once

#include "shim/base/scratch.h"

namespace cudashim::shim {

// A copy of the list `environ`. Null if there is no room, or if it does not hold still.
char* const* copy_of_environ(Scratch& scratch);

} // namespace cudashim::shim
