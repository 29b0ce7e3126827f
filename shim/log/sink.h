// Gets a finished record to the user's log.
#pragma once

#include "shim/base/scratch.h"
#include "shim/base/sys.h"

namespace cudashim::shim {

// What one hook call needs in order to log.
struct Call {
  Scratch scratch;
  // Set by the exec hooks. A child that calls exec acts for its parent, and may have swapped its
  // stderr for a pipe that the parent captures.
  bool is_exec = false;
  pid_t owner = 0; // Set while the courier, which is another process, logs for this call.
};

// The process whose failure this is.
pid_t owner_of(const Call& call);

// Returns 0 or a negated errno value, and raises no signal.
long append_to_file(const char* path, View record);

// To the log file, else to `cudashim run`, else to stderr, in one write.
void deliver(Call& call, View record);

// Writes the records that children left for this process.
void write_pending_records();

} // namespace cudashim::shim
