// A CUDA compiler that starts and then fails is often the wrong copy. Its pid is noted when it is
// launched, and the helper is told if a wait finds that it failed.
#pragma once

#include "shim/launch/launch.h"

namespace cudashim::shim {

// False unless `launch`, made in process `pid` (0 for this one), is of such a compiler.
bool watch_compiler(const Launch& launch, pid_t pid);
// A wait has found that `pid` ended. `exit_status` is 0 if a signal killed it.
void note_end(pid_t pid, int exit_status);

} // namespace cudashim::shim
