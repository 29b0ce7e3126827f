// Source builds, and the compilers inside frameworks, under `cudashim run`.
#pragma once

#include "helper/helper.h"

namespace cudashim {

// A step of a build has ended with an error. Within a run, its finding is kept for the summary.
void note_failed_step(Helper& helper, subject::FailedTool step);

// For the summary: what XLA and Triton will miss and, if the job has `failed`, what its builds did.
void check_builds(Helper& helper, const std::string& program, bool failed);

} // namespace cudashim
