// A program that calls dup2 or freopen on descriptor 2 has chosen a new stderr, as Jupyter and
// pytest do. A file that merely lands on a closed descriptor 2 is none, and must never get a
// record.
#include "shim/base/next.h"
#include "shim/base/process.h"

#include <climits>
#include <cstdio>

using namespace cudashim::shim;

namespace {

// A shell ends a redirection by putting back the descriptor that it has saved.
void count_change(int& changes, int old_fd) {
  if (old_fd < first_saved_descriptor)
    changes += changes < INT_MAX;
  else
    changes -= changes > 0;
}

int note_stderr(int new_fd, int old_fd = -1) {
  if (new_fd == STDOUT_FILENO && active() && !process.forked_from && !in_vfork_child())
    count_change(process.stdout_changes, old_fd);
  if (new_fd != STDERR_FILENO || !active() || in_vfork_child())
    return new_fd;
  process.stderr_id = current_stderr();
  count_change(process.forked_from ? process.stderr_changes_in_forks : process.stderr_changes,
               old_fd);
  return new_fd;
}

FILE* reopen(decltype(freopen)* real, const char* path, const char* mode, FILE* stream) {
  bool had_stderr =
      active() && process.stderr_id != FileId{} && process.stderr_id == current_stderr();
  stream = real(path, mode, stream);
  if (stream && had_stderr)
    note_stderr(NEXT(fileno)(stream));
  return stream;
}

} // namespace

HOOK int dup2(int old_fd, int new_fd) noexcept {
  return note_stderr(NEXT(dup2)(old_fd, new_fd), old_fd);
}

HOOK int dup3(int old_fd, int new_fd, int flags) noexcept {
  return note_stderr(NEXT(dup3)(old_fd, new_fd, flags), old_fd);
}

HOOK FILE* freopen(const char* path, const char* mode, FILE* stream) {
  return reopen(NEXT(freopen), path, mode, stream);
}

// musl has one function for both.
HOOK FILE* freopen64(const char* path, const char* mode, FILE* stream) {
  return reopen(runs_on_glibc() ? NEXT(freopen64) : NEXT(freopen), path, mode, stream);
}
