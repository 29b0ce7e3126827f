// Weighs all that a run has seen by how the command ended.
#pragma once

#include "helper/helper.h"

namespace cudashim {

struct JobVerdict {
  Findings problems; // One for each fact. After a failure, the likeliest cause is first.
  Findings perhaps;  // They seemed harmless, and yet the job failed. The latest is first.
  Strings unneeded;  // The names that a job which succeeded has done without.
};

// It also reports what comes to light only now. `used` are the CUDA files of the whole job.
JobVerdict weigh_job(Helper& helper, Ending ending, std::vector<Trail> trails, const Strings& used);

} // namespace cudashim
