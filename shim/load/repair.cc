// Reading dlerror() consumes the text, and nothing can put it back. So a load that is not repaired
// is made once more, last of all, and the loader itself leaves the error as it would have.
#include "ask/failure.h"
#include "base/next.h"
#include "base/objects.h"
#include "base/process.h"
#include "load/load.h"
#include "load/old_loader.h"
#include "log/ledger.h"

namespace cudashim::shim {
namespace {

constexpr size_t most_preloads = 64;

const char* take_error(Scratch& scratch) {
  return scratch.copy(view(NEXT(dlerror)()));
}

void log_probe(Call& call, const Load& load) {
  if (!logs(Level::debug))
    return;
  const char* requester = path_holding(call.scratch, load.caller);
  Record record(call, Level::debug, "probe", load.name);
  record.field("requester", requester);
  (record << base_name(requester) << " asked whether " << load.name << " is loaded: no").send();
}

void log_still_failing(Call& call, const Load& load, const char* error) {
  if (!remember(hash(error, owner_of(call))))
    return;
  Record record(call, Level::warn, "load-failed", load.name);
  record.field("requester", path_holding(call.scratch, load.caller));
  record.field("cause", "redirect-not-enough");
  (record << load.name << " fails to load even with the redirect: " << error).send();
}

Answer explain(Call& call, const Load& load, const char* error) {
  const char* requester = path_holding(call.scratch, load.caller);
  Failure failure(call, load.name, error, hash(requester));
  if (!failure.worth_asking())
    return {};

  Question question(call, "load");
  describe(question.add("error", error), load, requester);
  Answer answer = failure.put(question);
  if (!answer) {
    Record record(call, failure.own_level(), "load-failed", load.name);
    record.field("requester", requester).field("cause", "unknown");
    (record << base_name(requester) << " could not load " << load.name << ": " << error).send();
  }
  return answer;
}

// Loads what the answer names, so that the loader finds each by its soname, and tries again. The
// shim then lets go of those, and they stay exactly as long as the program's own handle does. Only
// a "keep" stays for good: a library that its family opens later, and so nothing holds yet.
void* retry(Call& call, const Load& given, const Answer& answer) {
  if (const char* leftover = leftover_in_way(given)) {
    Text why = call.scratch.text(2 * path_limit);
    log_still_failing(call, given,
                      (why << "this glibc has kept " << leftover << " half loaded").c_str());
    return nullptr;
  }
  Load load = given;
  char** held = call.scratch.pointers(most_preloads);
  size_t count = 0;
  bool ready = held != nullptr;
  answer.for_each([&](View key, View path) {
    if ((key != "preload" && key != "keep") || !ready || count == most_preloads)
      return;
    Load preload = load;
    preload.name = path.data();
    preload.mode = RTLD_LAZY | (load.mode & RTLD_DEEPBIND);
    void* handle = open_for_real(preload);
    ready = handle != nullptr;
    if (ready && key == "preload")
      held[count++] = static_cast<char*>(handle);
    if (ready && load.name_space == LM_ID_NEWLM)
      NEXT(dlinfo)(handle, RTLD_DI_LMID, &load.name_space);
  });

  if (const char* instead = answer.find("use"))
    load.name = instead;
  void* handle = ready ? open_for_real(load) : nullptr;
  int errno_after = errno;
  if (!handle)
    log_still_failing(call, given, take_error(call.scratch));
  while (count > 0)
    NEXT(dlclose)(held[--count]);
  errno = errno_after;
  return handle;
}

} // namespace

void* explain_and_repair(Call& call, const Load& load) {
  if (load.mode & RTLD_NOLOAD) {
    log_probe(call, load);
    return nullptr;
  }
  int errno_after = errno;
  const char* error = take_error(call.scratch);
  Answer answer = explain(call, load, error);
  if (void* handle = answer.redirects() ? retry(call, load, answer) : nullptr)
    return handle;
  if (!put_error_back(call.scratch, error))
    return open_for_real(load);
  errno = errno_after;
  return nullptr;
}

} // namespace cudashim::shim
