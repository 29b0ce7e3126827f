// LD_PRELOAD=libcudashim.so may owe its success to LD_LIBRARY_PATH. A child with another such path
// would lose the shim, and its loader would print an error. That child gets the shim's full path.
#pragma once

#include "shim/base/scratch.h"

namespace cudashim::shim {

// Returns `envp` itself if the child needs no change. It is async-signal-safe.
char* const* with_reachable_shim(Scratch& scratch, char* const* envp);

// system and popen start their shell with `environ`, and take no other list. So where that shell
// needs the full path, LD_PRELOAD holds it for as long as one of these exists.
class ReachableShim {
public:
  explicit ReachableShim(Scratch& scratch);
  ReachableShim(const ReachableShim&) = delete;
  ReachableShim& operator=(const ReachableShim&) = delete;
  ~ReachableShim();

private:
  bool is_counted_;
};

} // namespace cudashim::shim
