// Where an alias sends a call that its target cannot be trusted with.
#include "base/process.h"
#include "log/ledger.h"
#include "log/record.h"

using namespace cudashim;
using namespace cudashim::shim;

// The settings are read while the environment is still the one that the shim saw, or near it.
__attribute__((constructor)) static void at_start() {
  active();
}

// `not_supported` is a status, or the address of a text.
HOOK long cudashim_trap(const char* function, const char* library, long not_supported) {
  if (active() && logs(Level::error) && remember(hash(function, hash(library, process.pid)))) {
    Call call;
    Record record(call, Level::error, "trap", function);
    record.field("library", library);
    record << function << " was called, but what stands in for " << library;
    (record << " has no safe version of it; it returns \"not supported\"").send();
  }
  return not_supported;
}
