// Loads that worked can still hurt, as a stub driver or two releases of one library do. The helper
// judges that, and is told whenever CUDA libraries have arrived in the process.
#pragma once

#include "shim/load/load.h"

#include <link.h>

namespace cudashim::shim {

// After any load; `opened` is null if it failed. It may put the question off, to bound what a
// healthy program pays.
void report_arrivals(Call& call, const Load& load, const link_map* opened);
// At exit: asks what was put off.
void report_late_arrivals();

} // namespace cudashim::shim
