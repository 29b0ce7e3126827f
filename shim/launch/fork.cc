#include "shim/base/next.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/log/record.h"
#include "shim/log/shared_state.h"

namespace cudashim::shim {
namespace {

void before_fork() {
  shared_state(); // The child can share it only if it exists now.
  if (process.json)
    process.parent = sys(SYS_getppid);
}

// `child` is 0 if it is not known yet.
void trace_fork(const char* function, pid_t child) {
  if (!logs(Level::trace))
    return;
  Call call;
  const char* requester = program_path(call.scratch);
  Record record(call, Level::trace, "fork", function);
  record.field("requester", requester) << base_name(requester) << " calls " << function;
  if (child > 0)
    record.field("child", child) << ": child " << child;
  record.send();
}

} // namespace

// Called by vfork.S, which then jumps to what this returns.
extern "C" void* cudashim_before_vfork() {
  if (active() && !in_vfork_child()) {
    before_fork();
    trace_fork("vfork", 0);
  }
  return reinterpret_cast<void*>(NEXT(vfork)); // NOLINT(bugprone-unsafe-functions)
}

} // namespace cudashim::shim

using namespace cudashim::shim;

HOOK pid_t fork() noexcept {
  if (!active() || in_vfork_child())
    return NEXT(fork)();
  before_fork();
  begin_fork();
  pid_t child = NEXT(fork)();
  end_fork(child == 0);
  if (child == 0)
    note_fork_child();
  else if (child > 0)
    trace_fork("fork", child);
  return child;
}
