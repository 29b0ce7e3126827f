// It is not enough that stderr is /dev/null. A daemon or a job that is started with 2>/dev/null has
// that for its whole life, and its log file must still get every failure. So the program has to
// have chosen it for this launch, or for a part of its script.
#include "shim/launch/silenced.h"

#include "shim/base/process.h"

namespace cudashim::shim {
namespace {

bool is_null_device(const struct stat& status) {
  constexpr dev_t null_device = 0x103; // Major 1, minor 3.
  return S_ISCHR(status.st_mode) && status.st_rdev == null_device;
}

// The process was forked for this launch, and its parent still has a real stderr.
bool parent_has_stderr(const Call& call) {
  pid_t parent = owner_of(call);
  char path[40];
  (Text(path, sizeof path) << "/proc/").number(parent) << "/fd/2";
  struct stat status {};
  return parent != sys(SYS_getpid) && sys(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
         !is_null_device(status);
}

// A shell saves what it redirects for a while. It saves nothing for `exec 2>/dev/null`.
bool has_saved_stderr() {
  int saved = 0;
  for (int fd = first_saved_descriptor; fd < 2 * first_saved_descriptor; ++fd)
    if (sys(SYS_fcntl, fd, F_GETFD) == FD_CLOEXEC &&
        (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
      ++saved;
  return saved > process.stdout_changes;
}

} // namespace

bool is_silenced(Call& call) {
  struct stat status {};
  if (sys(SYS_fstat, STDERR_FILENO, &status) != 0 || !is_null_device(status))
    return false;
  if (parent_has_stderr(call))
    return true;
  Scratch::Temporary temporary(call.scratch);
  return has_word("sh dash bash busybox zsh mksh ksh93", base_name(program_path(call.scratch))) &&
         (process.stderr_changes_in_forks > 0 ||
          (process.stderr_changes > 0 && has_saved_stderr()));
}

} // namespace cudashim::shim
