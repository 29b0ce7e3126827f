#pragma once

#include "shim/log/sink.h"

namespace cudashim::shim {

struct Reply {
  View text = ""; // Followed by a NUL.
  long start_error = 0;
  long signal = 0;
  bool timed_out = false;
  bool other_namespace = false;
};

// Then no helper can be started.
bool children_get_other_pids();

// Runs `helper` with `question` as its input, unseen by the program, and returns its output. It is
// killed once it has been silent for `silence_ms`. Its notices are logged as they come.
Reply exchange(Call& call, const char* helper, View question, long silence_ms);

} // namespace cudashim::shim
