// A parent waits for a child whose launch failed. That is when it writes the records that the
// child, with its descriptors closed or captured, could not.
#include "base/next.h"
#include "log/sink.h"

#include <sys/resource.h>
#include <sys/wait.h>

namespace {

template <typename Result>
Result then_deliver(Result result) {
  cudashim::shim::deliver_letters();
  return result;
}

} // namespace

HOOK pid_t wait(int* status) {
  return then_deliver(NEXT(wait)(status));
}

HOOK pid_t waitpid(pid_t pid, int* status, int options) {
  return then_deliver(NEXT(waitpid)(pid, status, options));
}

HOOK pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return then_deliver(NEXT(wait3)(status, options, usage));
}

HOOK pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return then_deliver(NEXT(wait4)(pid, status, options, usage));
}

HOOK int waitid(idtype_t type, id_t id, siginfo_t* information, int options) {
  return then_deliver(NEXT(waitid)(type, id, information, options));
}
