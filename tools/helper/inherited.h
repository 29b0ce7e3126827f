#pragma once

#include "helper/scene.h"

namespace cudashim {

// Whether the asking process got all its settings from a parent under the shim, which has therefore
// been told what is wrong with them.
bool has_parents_settings(const Scene& scene);

} // namespace cudashim
