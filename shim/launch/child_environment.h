// Changes to a child's environment. Each returns what it was given if no change is needed.
#pragma once

#include "shim/launch/launch.h"

namespace cudashim::shim {

// For CUDASHIM_FOLLOW: puts the shim last in LD_PRELOAD, and adds the settings that are missing.
char* const* with_shim(Scratch& scratch, char* const* envp);

// Under `cudashim run`: explains a program that would die before main for want of a library, and
// adds the libraries that cure it to LD_PRELOAD.
char* const* with_startup_repair(Call& call, const Launch& launch);

} // namespace cudashim::shim
