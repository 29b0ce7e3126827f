// The variables that runs and source builds depend on.
#pragma once

#include "health/examiner.h"

namespace cudashim {

// The names of those that are checked.
Strings checked_variables();
Records check_variables(const Examiner& examiner);

} // namespace cudashim
