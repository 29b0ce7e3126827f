#pragma once

#include "health/output.h"

namespace cudashim {

// `cudashim doctor`.
Output doctor(Examiner& examiner);

} // namespace cudashim
