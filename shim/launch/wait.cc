// A parent waits for a child whose launch failed. That is when it writes the records that the
// child, with its descriptors closed or captured, could not.
#include "shim/base/next.h"
#include "shim/launch/compilers.h"
#include "shim/log/trail.h"

#include <sys/resource.h>
#include <sys/wait.h>

using namespace cudashim::shim;

namespace {

template <typename Real>
pid_t wait_with(int* status, Real real) {
  int unwanted = 0;
  status = status ? status : &unwanted;
  pid_t child = real(status);
  write_pending_records();
  if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status))) {
    note_end(child, WIFEXITED(*status) ? WEXITSTATUS(*status) : 0);
    end_childs_trail(child, *status);
  }
  return child;
}

} // namespace

HOOK pid_t wait(int* status) {
  return wait_with(status, NEXT(wait));
}

HOOK pid_t waitpid(pid_t pid, int* status, int options) {
  return wait_with(status, [&](int* into) { return NEXT(waitpid)(pid, into, options); });
}

HOOK pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return wait_with(status, [&](int* into) { return NEXT(wait3)(into, options, usage); });
}

HOOK pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return wait_with(status, [&](int* into) { return NEXT(wait4)(pid, into, options, usage); });
}

HOOK int waitid(idtype_t type, id_t id, siginfo_t* end, int options) {
  int result = NEXT(waitid)(type, id, end, options);
  write_pending_records();
  if (result == 0 && end && end->si_code >= CLD_EXITED && end->si_code <= CLD_DUMPED) {
    note_end(end->si_pid, end->si_code == CLD_EXITED ? end->si_status : 0);
    end_childs_trail(end->si_pid,
                     end->si_code == CLD_EXITED ? W_EXITCODE(end->si_status, 0) : end->si_status);
  }
  return result;
}
