// The checks behind `cudashim doctor`.
#pragma once

#include "health/frameworks.h"
#include "health/health.h"

namespace cudashim {

// Whether a framework would get the CUDA libraries and tools that it needs.
struct Needs {
  Strings used;    // The CUDA libraries that it would load, by path.
  Strings missing; // By name. The driver is in neither list.
  Findings findings;
};
Needs check_needs(const Framework& framework, const Examiner& examiner, Inventory& inventory);

// The variables that runs and source builds depend on.
Strings checked_variables();
Findings check_variables(const Examiner& examiner);

} // namespace cudashim
