#pragma once

#include "shim/ask/helper.h"
#include "shim/log/sink.h"

#include <dlfcn.h>

namespace cudashim::shim {

// One call of dlopen or dlmopen.
struct Load {
  const char* name;
  int mode;
  bool has_namespace;
  Lmid_t name_space;
  const void* caller;
  const void* ret_instruction; // Null if the caller makes no difference.
  int errno_before;
};

// The real call, with errno as the program left it.
void* open_for_real(const Load& load);

// After a failure: logs it, and returns a handle if a redirect cures it. Otherwise errno and
// dlerror() are left as the failure set them.
void* explain_and_repair(Call& call, const Load& load);

// After a success. The name is noted, because a program that probes several names needs only one of
// them.
void note_opened(const Load& load);
void add_loaded_objects(Question& question);
// Adds the load, the process's objects, and what the same caller has lately opened.
void describe(Question& question, const Load& load, View requester);

// How many objects the process has ever loaded.
uint64_t count_loads();
// Logs the file that `handle` is, and the others that came with it since `loads_before`.
void trace_load(Call& call, const Load& load, void* handle, uint64_t loads_before);

} // namespace cudashim::shim
