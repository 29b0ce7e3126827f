// Variables that must name one folder, such as CUDA_HOME, and that programs put before "/bin/nvcc".
#pragma once

#include "explain/finding.h"

namespace cudashim {

const Strings& folder_variables();

// Nothing if the variable is unset, empty or sound. The cause is `bad-variable`.
std::optional<Finding> check_folder_variable(const std::string& name,
                                             const Environment& environment);

} // namespace cudashim
