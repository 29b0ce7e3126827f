// Whether the GPU code that the processes of a `cudashim run` have loaded runs on their GPUs.
#pragma once

#include "helper/helper.h"

namespace cudashim {

// The message that tells the collector that there are files to check. No record looks like it.
inline constexpr std::string_view gpu_check_wanted{"\0", 1};

// The job is waiting to end, and a stuck driver may be why it has failed.
inline constexpr std::chrono::seconds wait_after_failure{3};

// Leaves the files of a process that has the driver to the checker, and does not wait.
void queue_gpu_check(const Helper& helper, const Question& question);

// The checker, in a process of the collector's. It checks what is queued each time that `wakes` can
// be read, and returns once that is closed.
void serve_gpu_checks(const Environment& environment, int wakes);

// At the end of the job's own process. Only a failed one waits for the driver.
void report_gpu_code(Helper& helper, const Question& question);
// For another process of a failed job, or one that has crashed.
void report_gpu_code(Helper& helper, const Trail& trail);
// What the checker has found, and nobody has reported yet.
void report_checked_gpu_code(Helper& helper);

} // namespace cudashim
