// Where an alias sends a call that its target cannot be trusted with.
#include "shim/base/process.h"
#include "shim/log/record.h"
#include "shim/log/shared_state.h"
#include "shim/log/sink.h"
#include "shim/shared/adapt.h"
#include "shim/shared/trail.h"

using namespace cudashim;
using namespace cudashim::shim;

// The settings are read while the environment is still the one that the shim saw, or near it.
__attribute__((constructor)) static void at_start() {
  active();
}

// For the summary of `cudashim run`.
static void note_in_session(Call& call, const char* function, const char* library) {
  if (!process.session)
    return;
  Text path = call.scratch.text(path_limit), line = call.scratch.text(2 * path_limit);
  (path << process.session << '/' << trail::trap_prefix)
      .number(static_cast<long>(hash(function, hash(library)) >> 1));
  if (sys(SYS_faccessat, AT_FDCWD, path.c_str(), F_OK) != 0)
    append_to_file(path.c_str(), (line << function << ' ' << library << '\n').str());
}

// Once for each function, library and argument. `argument` is null if every call is refused.
void adapt::log_refusal(const char* function, const char* library, const char* argument) {
  if (!active() || !logs(Level::error) ||
      !remember(hash(argument ? argument : "", hash(function, hash(library, process.pid)))))
    return;
  Call call;
  note_in_session(call, function, library);
  Record record(call, Level::error, "trap", function);
  record.field("library", library);
  record << function << " was called";
  if (argument)
    record << " with " << argument;
  record << ", but what stands in for " << library;
  record << (argument ? " does not have that value" : " has no safe version of it");
  (record << "; it returns \"not supported\"").send();
}

// `not_supported` is a status, or the address of a text.
HOOK long cudashim_trap(const char* function, const char* library, long not_supported) {
  adapt::log_refusal(function, library, nullptr);
  return not_supported;
}
