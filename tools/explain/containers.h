// What to tell someone whose container lacks the GPU, or a part of the driver. Each kind of
// container is started in its own way.
#pragma once

#include "finding/finding.h"
#include "inventory/devices.h"

namespace cudashim {

// The container has no GPU. Adds to `why` if a variable has kept the GPUs out.
Cause container_without_gpu(Message why, const Environment& environment);
// The container has `other`, a part of the driver, but not the part `name`.
Cause container_without_part(const std::string& name, const std::string& other,
                             const Environment& environment);

} // namespace cudashim
