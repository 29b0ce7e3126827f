// Where an alias sends a call that its target cannot be trusted with.
#include "shim/base/process.h"
#include "shim/log/record.h"
#include "shim/log/shared_state.h"
#include "shim/shared/adapt.h"
#include "shim/shared/protocol.h"
#include "shim/shared/trail.h"

#include <sys/mman.h>

using namespace cudashim;
using namespace cudashim::shim;

// The settings are read while the environment is still the one that the shim saw, or near it.
__attribute__((constructor)) static void at_start() {
  // After clearenv there is no list at all, which would pass for a process that has not started.
  static char* none[] = {nullptr};
  char** expected = nullptr;
  __atomic_compare_exchange_n(&environ, &expected, &none[0], false, __ATOMIC_SEQ_CST,
                              __ATOMIC_SEQ_CST);
  active();
  expected = none;
  __atomic_compare_exchange_n(&environ, &expected, nullptr, false, __ATOMIC_SEQ_CST,
                              __ATOMIC_SEQ_CST);
}

// The program may have cleared its variables before it loaded the alias.
static void add_first_session(Call& call, Text& path) {
  constexpr size_t most_bytes = 4 << 20;
  char* bytes = map_memory(most_bytes, MAP_PRIVATE);
  long file = sys(SYS_openat, AT_FDCWD, "/proc/self/environ", O_RDONLY | O_CLOEXEC), size = 0;
  for (long got = 1; bytes && file >= 0 && got > 0; size += got > 0 ? got : 0)
    got = sys(SYS_read, file, bytes + size, most_bytes - 1 - size);
  Text start = call.scratch.text(64);
  start << protocol::session_variable << '=';
  for (long at = 0; at < size; at += static_cast<long>(View(bytes + at).size()) + 1)
    if (const char* value = after(bytes + at, start.c_str()))
      path << value;
  if (file >= 0)
    sys(SYS_close, file);
  if (bytes)
    sys(SYS_munmap, bytes, most_bytes);
}

// For the summary of `cudashim run`. A link takes no descriptor, of which none may be left.
static void note_in_session(Call& call, const char* function, const char* library) {
  Text path = call.scratch.text(path_limit), line = call.scratch.text(path_limit);
  if (process.session)
    path << process.session;
  else
    add_first_session(call, path);
  if (path.str().empty())
    return;
  (path << '/' << trail::trap_prefix).number(static_cast<long>(hash(function, hash(library)) >> 1));
  sys(SYS_symlinkat, (line << function << ' ' << library).c_str(), AT_FDCWD, path.c_str());
}

// Once for each function, library and argument. `argument` is null if every call is refused.
void adapt::log_refusal(const char* function, const char* library, const char* argument) {
  if (!active() ||
      !remember(hash(argument ? argument : "", hash(function, hash(library, process.pid)))))
    return;
  Call call;
  note_in_session(call, function, library);
  if (!logs(Level::error))
    return;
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
