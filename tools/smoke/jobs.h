#pragma once

#include "compat/plan.h"
#include "smoke/gate.h"

namespace cudashim {

// The job that runs the kernel of a step's library, through its alias if it has one, with the very
// files that the program will have after `plan`. Its family is "" if there is no kernel for it.
SmokeJob smoke_job(const Plan& plan, Inventory& inventory, const Step& step);

SmokeJob smoke_job(const loader::LinkMap& map, const std::string& wanted,
                   const std::string& program);

} // namespace cudashim
