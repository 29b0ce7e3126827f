// Whether a framework would get the CUDA libraries and tools that it needs.
#pragma once

#include "health/frameworks.h"

namespace cudashim {

struct Needs {
  Strings used;    // The CUDA libraries that it would load, by path.
  Strings missing; // By name. The driver is in neither list.
  Records findings;
};

Needs check_needs(const Framework& framework, Examiner& examiner, Inventory& inventory);

} // namespace cudashim
