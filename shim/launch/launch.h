// What the exec and spawn hooks share. Everything on this path is async-signal-safe: it may run in
// a vfork child, in the forked child of a threaded program, or in a signal handler.
#pragma once

#include "shim/log/sink.h"

namespace cudashim::shim {

struct Launch {
  const char* file;
  bool search; // Whether a `file` without a slash is looked up on PATH.
  char* const* argv;
  char* const* envp;
  bool may_move = false; // A spawn's file actions can give the child another folder.
};

// How a hook makes its real call. `changed` is false while the launch is as the program gave it.
struct Launcher {
  const char* function;
  const void* caller;
  bool is_exec;
  int (*call)(void* context, const Launch& launch, bool changed); // Returns an errno value, or 0.
  void* context;
  const pid_t* child; // Where a spawn leaves the pid, or null.
};

// Makes the launch, explains a failure and tries a redirect. Returns the errno value of the launch
// as the program gave it, or 0.
int run_launch(const Launch& launch, const Launcher& launcher);

template <typename Real>
int run_launch(const Launch& launch, const char* function, const void* caller, bool is_exec,
               Real real, const pid_t* child = nullptr) {
  auto call = [](void* context, const Launch& now, bool changed) -> int {
    return (*static_cast<Real*>(context))(now, changed);
  };
  return run_launch(launch, {function, caller, is_exec, call, &real, child});
}

struct FailedLaunch {
  const char* name;
  int error;
  bool searched;
  View search_path;
  const void* caller;
  bool silences_itself = false; // It is a shell command that sends its errors to /dev/null.
};
// Logs it, and returns the program to run instead, or null.
const char* explain_launch(Call& call, const FailedLaunch& failed);

void trace_launch(Call& call, const char* function, const char* file, char* const* argv);

// A copy of a null-ended list, with room for `extra` more. Null without memory.
char** copy_list(Scratch& scratch, char* const* list, size_t extra = 0);

} // namespace cudashim::shim
