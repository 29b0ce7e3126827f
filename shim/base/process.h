// What the shim knows about its process. Variables are copied once, at start: later a program may
// clear its environment, overwrite it to set its title, or change it in another thread.
#pragma once

#include "shim/base/scratch.h"
#include "shim/base/sys.h"
#include "shim/base/text.h"
#include "shim/shared/logging.h"
#include "shim/shared/variables.h"

#include <atomic>

namespace cudashim::shim {

struct FileId {
  uint64_t device, inode;
  bool operator==(const FileId&) const = default;
};

// Shells keep the descriptors that they will restore from this number on.
inline constexpr int first_saved_descriptor = 10;

struct SharedState;

struct Process {
  pid_t pid;
  pid_t parent; // Noted before a fork, for the records that the child writes in this one's name.
  pid_t forked_from; // 0 unless this process is a fork that has not called exec.
  FileId stderr_id;  // The file that the program means by stderr. Zero if none.
  FileId parents_stderr_id;
  // How many of a shell's redirections of stderr are in force: the script's, and its subshells'.
  int stderr_changes, stderr_changes_in_forks;
  int stdout_changes; // The same for the script's stdout.

  char** settings; // NAME=VALUE for CUDASHIM_*, LD_LIBRARY_PATH, HOME and ranks. Null-ended.
  const char* start_folder;
  const char* session; // The folder of `cudashim run`, or null.
  // It is kept here because every exit reads it, and elsewhere that would cost a page fault.
  std::atomic<SharedState*> shared_state;
  Level level;
  bool json;
  bool follow;
  bool came_by_path;     // LD_PRELOAD had the shim's path at the start, not its bare name.
  bool redirects;        // Whether any rule may be in force. The helper reads them.
  bool has_settings;     // Whether any CUDASHIM_* variable is set.
  bool launch_explained; // This is a shell, and its command is already reported as missing.
};

extern Process process; // NOLINT(bugprone-dynamic-static-initializers): it starts as zeros.

// False while the shim must only pass calls on: in secure-execution mode, under musl, in the
// helper, or before libc is ready. Hooks can run before the shim's constructor, so the first call
// does the setting up.
bool active();

inline bool logs(Level level) {
  return process.level >= level;
}

// "" if unset.
inline View setting(View name) {
  return view(find_variable(process.settings, name));
}

// For a variable that people write by hand: removes the blanks and quotes that pasting leaves.
View plain_setting(View name);

// Zero if descriptor 2 is closed.
FileId current_stderr();
// True in a child that still shares its parent's memory, where `process` describes the parent.
// In a fork that no hook saw, this brings `process` up to date.
bool in_vfork_child();
void note_fork_child();
const char* program_path(Scratch& scratch);
View host_name(Scratch& scratch);
// The rank that a launcher gave the process, or "".
View own_rank();
// A relative `path` is taken from the folder that the process started in.
void append_absolute(Text& text, View path);

} // namespace cudashim::shim
