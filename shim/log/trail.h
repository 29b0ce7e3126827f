// Writes the trail that shim/shared/trail.h describes. Outside `cudashim run` these do nothing.
#pragma once

#include "shim/log/sink.h"

namespace cudashim::shim {

// Whether this is the command's own process.
bool is_the_job();

// By its memory alone, with no system call. A child of vfork seems to have its parent's.
bool seems_to_have_trail();

bool keeps_trails();
// The most that is added at once.
inline constexpr size_t trail_piece_limit = 256 << 10;

// At the start of a program.
void trail_start(Call& call);
// Only if keeps_trails(). Each of `paths` ends with a NUL.
void trail_new_objects(Call& call, View paths);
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
