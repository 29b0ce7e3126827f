// Variables that must name one folder, such as CUDA_HOME, and that programs put before "/bin/nvcc".
#pragma once

#include "base/process.h"
#include "finding/finding.h"

namespace cudashim {

const Strings& folder_variables();

// Nothing if the variable is unset, empty or sound. The cause is `bad-variable`. The fix
// offers `sound_root` where the value does not tell what was meant.
std::optional<Finding> check_folder_variable(const std::string& name,
                                             const Environment& environment,
                                             const std::string& sound_root = "");

} // namespace cudashim
