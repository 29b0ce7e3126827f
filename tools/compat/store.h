#pragma once

#include "compat/plan.h"

namespace cudashim {

// Writes the plan's aliases into the cache, and sets their paths. False if no folder takes them.
bool store_aliases(Plan& plan, Cache& cache);

} // namespace cudashim
