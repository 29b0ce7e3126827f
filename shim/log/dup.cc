// A program that calls dup2 onto descriptor 2 has chosen a new stderr, as Jupyter and pytest do. A
// file that merely lands on a closed descriptor 2 is none, and must never get a record.
#include "base/next.h"
#include "base/process.h"

using namespace cudashim::shim;

namespace {

int note_stderr(int new_fd) {
  if (new_fd == STDERR_FILENO && active() && !in_vfork_child())
    process.stderr_id = current_stderr();
  return new_fd;
}

} // namespace

HOOK int dup2(int old_fd, int new_fd) noexcept {
  return note_stderr(NEXT(dup2)(old_fd, new_fd));
}

HOOK int dup3(int old_fd, int new_fd, int flags) noexcept {
  return note_stderr(NEXT(dup3)(old_fd, new_fd, flags));
}
