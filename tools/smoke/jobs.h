#pragma once

#include "compat/plan.h"
#include "smoke/gate.h"

namespace cudashim {

// The job that runs `library`'s kernel through `entry`, an alias or the library itself, with the
// very files that the program will have after `plan`. Its family is "" if there is no kernel for
// it.
SmokeJob smoke_job(const Plan& plan, Inventory& inventory, const Library& library,
                   const std::string& entry);

SmokeJob smoke_job(const loader::LinkMap& map, const std::string& wanted,
                   const std::string& program);

} // namespace cudashim
