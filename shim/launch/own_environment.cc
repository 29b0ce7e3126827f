// The hooks count the changes that have begun and ended. A reader takes no lock: it copies the
// pointers without following them, and keeps the copy only if no change has begun meanwhile.
#include "shim/launch/own_environment.h"

#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/load/bare_name.h"
#include "shim/log/sink.h"

#include <cstdlib>
#include <unistd.h>

namespace cudashim::shim {
namespace {

std::atomic<unsigned> changes_begun, changes_ended;

template <typename Change>
int counted(Change change) {
  ++changes_begun;
  int result = change();
  ++changes_ended;
  return result;
}

// system, popen and wordexp start a shell with `environ`, and take no other list. To change that
// list during such a call would race with other threads. So where that shell needs the shim's full
// path, it is put in when the program itself changes the list.
int after_change(View entry, int result) {
  View variable = take_until(entry, "=");
  if (result != 0 || (variable != "LD_LIBRARY_PATH" && variable != "LD_PRELOAD") || !active())
    return result;
  Call call;
  char* const* now = copy_of_environ(call.scratch);
  if (char* const* wanted = with_reachable_shim(call.scratch, now); wanted != now)
    counted(
        [wanted] { return NEXT(setenv)("LD_PRELOAD", find_variable(wanted, "LD_PRELOAD"), 1); });
  return result;
}

} // namespace

char* const* copy_of_environ(Scratch& scratch) {
  for (int tries = 0; tries < 20; ++tries) {
    unsigned ended = changes_ended;
    char** list = __atomic_load_n(&environ, __ATOMIC_SEQ_CST);
    auto holds_still = [ended] { return changes_begun == ended; };
    size_t count = 0;
    while (list && holds_still() && __atomic_load_n(list + count, __ATOMIC_SEQ_CST))
      ++count;
    char** copy = holds_still() ? scratch.pointers(count + 1) : nullptr;
    for (size_t index = 0; copy && index <= count && holds_still(); ++index)
      copy[index] = index < count ? __atomic_load_n(list + index, __ATOMIC_SEQ_CST) : nullptr;
    if (holds_still())
      return copy;
    sys(SYS_sched_yield);
  }
  return nullptr;
}

} // namespace cudashim::shim

using namespace cudashim::shim;

HOOK int setenv(const char* name, const char* value, int replace) noexcept {
  return after_change(view(name), counted([&] { return NEXT(setenv)(name, value, replace); }));
}

HOOK int unsetenv(const char* name) noexcept {
  return after_change(view(name), counted([&] { return NEXT(unsetenv)(name); }));
}

HOOK int putenv(char* entry) noexcept {
  return after_change(view(entry), counted([&] { return NEXT(putenv)(entry); }));
}

HOOK int clearenv() noexcept {
  return counted([] { return NEXT(clearenv)(); });
}
