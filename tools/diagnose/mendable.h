// Which findings `cudashim fix` can mend.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"

namespace cudashim {

// The bare name of a CUDA library or tool, other than the driver.
bool is_plain_cuda_name(const std::string& name);
// A failed load or launch that another copy of that library or tool would mend.
bool wants_a_copy(const Finding& finding);

// A package does not go with another.
bool is_about_packages(const Finding& finding);
// The fix's one action, if that is an install which `fix --packages` can make and take back.
const action::Install* plain_install(const Fix& fix);
bool can_change_packages_for(const Finding& finding);

// Adds the command to the fixes of each finding that it can mend.
void offer_fix(Findings& findings, Inventory& inventory);

} // namespace cudashim
