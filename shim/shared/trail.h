// Under `cudashim run`, a process keeps a trail: a file in the session's folder that tells what it
// has loaded. It is read only after a failure, when the process may be gone without a word.
//
// A trail is a run of NUL-ended "key=value" fields, in the order in which things happened:
//
//   pid, program, invoked-as, start-folder, library-path    These come first.
//   loaded                      An object's path.
//   at                          When the following fields happened: CLOCK_MONOTONIC, in ms.
//   caller, then lookup         dlerror's text for a function that a CUDA library lacks.
//   caller, name, then refused  dlerror's text for a load that a redirect did not cure.
//   exec                        1 before an exec, and 0 after one that failed.
//   status, or reaped           How it ended, as wait gives that. Its parent writes `reaped`.
#pragma once

namespace cudashim::trail {

// Followed by the pid. A process that succeeds removes its trail.
inline constexpr char open_prefix[] = "trail-";
// A process that fails moves its trail to one of a few places, so that a long job fills no disk.
inline constexpr char failed_prefix[] = "failed-";
inline constexpr int failed_places = 61;
inline constexpr unsigned long size_limit = 1 << 20;
// A trap that is called leaves a link: this, and a number. It holds the function and its library,
// with a blank between.
inline constexpr char trap_prefix[] = "trap-";
// The loader ends a process with this status when it cannot bind a function.
inline constexpr int loader_status = 127;

} // namespace cudashim::trail
