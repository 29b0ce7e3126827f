// The little that the shim does when a process starts and ends.
#include "shim/ask/failure.h"
#include "shim/ask/settings.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/shell.h"
#include "shim/load/arrivals.h"
#include "shim/log/shared_state.h"
#include "shim/shared/protocol.h"

#include <cstdlib>

namespace cudashim::shim {
namespace {

bool is_the_job() {
  return process.session && parse_number(setting(protocol::job_variable)) == sys(SYS_getpid);
}

// The collector also asks, in case the job ends some other way. But by then the prompt is back, and
// the exit status is not known.
void ask_for_summary(int status, void*) {
  if (!is_the_job() || !logs(Level::warn))
    return;
  Call call;
  Question question(call, "summary");
  question.add("status", status & 255);
  add_loaded_objects(question);
  log_answer(call, ask(call, question));
}

__attribute__((constructor)) void at_start(int argc, char** argv) {
  if (!active())
    return;
  check_settings();
  // This is registered before the loader registers the destructors, and so runs after them.
  if (auto* register_handler = is_the_job() ? NEXT(on_exit) : nullptr)
    register_handler(ask_for_summary, nullptr);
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
}

} // namespace
} // namespace cudashim::shim

// AddressSanitizer's shared runtime ends any program in which it is not the first library. Its
// reason is interposers that take calls away from it, and every hook here passes them on.
HOOK const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
