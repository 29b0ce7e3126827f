// The little that the shim does when a process starts and ends.
#include "shim/ask/failure.h"
#include "shim/ask/settings.h"
#include "shim/base/process.h"
#include "shim/launch/shell.h"
#include "shim/load/arrivals.h"
#include "shim/log/shared_state.h"
#include "shim/shared/protocol.h"

namespace cudashim::shim {
namespace {

__attribute__((constructor)) void at_start(int argc, char** argv) {
  if (!active())
    return;
  check_settings();
  if (argc >= 3)
    check_own_shell_command(argv);
}

__attribute__((destructor)) void at_exit() {
  if (!existing_shared_state() && !process.session)
    return;
  write_pending_records();
  report_late_arrivals();
  Call call;
  log_unlogged_counts(call, true);
  // The collector also asks, in case the job ends some other way, but by then the prompt is back.
  if (process.session && logs(Level::warn) &&
      parse_number(setting(protocol::job_variable)) == sys(SYS_getpid)) {
    Question question(call, "summary");
    add_loaded_objects(question);
    log_answer(call, ask(call, question));
  }
}

} // namespace
} // namespace cudashim::shim

// AddressSanitizer's shared runtime ends any program in which it is not the first library. Its
// reason is interposers that take calls away from it, and every hook here passes them on.
HOOK const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
