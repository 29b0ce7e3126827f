// Writes the trail that shim/shared/trail.h describes. Outside `cudashim run` these do nothing.
#pragma once

#include "shim/log/sink.h"

#include <link.h>

namespace cudashim::shim {

// Whether this is the command's own process.
bool is_the_job();

// By its memory alone, with no system call. A child of vfork seems to have its parent's.
bool seems_to_have_trail();

// Adds `first` and the objects after it. Null stands for all, at the start of a program.
void trail_objects(Call& call, const link_map* first);
// A dlopen has failed with `error`, which the program may read next.
void trail_failed_load(Call& call, View error);
void trail_failed_redirect(Call& call, const char* name, const void* caller, View error);
// `caller` has read `error` from dlerror(). It is added if it is a failed dlsym on a CUDA library.
void trail_error(View error, const void* caller);

// These three are async-signal-safe. The first is called before an exec, and after one that failed.
void trail_exec(bool is_under_way);
// `status` is as wait gives it.
void end_own_trail(int status);
// If the loader may have ended the child, the helper is asked why.
void end_childs_trail(pid_t child, int status);

} // namespace cudashim::shim
