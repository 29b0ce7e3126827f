// The little that the shim does when a process starts and ends.
#include "ask/failure.h"
#include "base/process.h"
#include "launch/child_environment.h"
#include "launch/shell.h"
#include "log/ledger.h"

namespace cudashim::shim {
namespace {

__attribute__((constructor)) void at_start(int argc, char** argv) {
  if (!active())
    return;
  if (process.session)
    drop_own_preloads();
  if (argc >= 3)
    check_own_shell_command(argv);
}

__attribute__((destructor)) void at_exit() {
  if (!existing_ledger())
    return;
  deliver_letters();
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
