// Reading dlerror() consumes the text, and nothing can put it back. So a load that is not repaired
// is made once more, last of all, and the loader itself leaves the error as it would have.
#include "shim/ask/failure.h"
#include "shim/base/next.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/load/caller.h"
#include "shim/load/load.h"
#include "shim/load/old_loader.h"
#include "shim/log/shared_state.h"
#include "shim/log/trail.h"

namespace cudashim::shim {
namespace {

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
  trail_failed_redirect(call, load.name, load.caller, error);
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

// A guide must stay for as long as the program's library does: the loader looks up lazy symbols,
// RTLD_NEXT and inherited run paths through it. A library holds whatever it has found a symbol in.
// So the shim looks the guide's mark up in that library's name, and can then let go.
void hand_over(void* guide, const char* mark, void* library) {
  const void* ret = find_ret_instruction(static_cast<const link_map*>(library)->l_ld);
  if (ret && cudashim_call_from(reinterpret_cast<long>(RTLD_DEFAULT), reinterpret_cast<long>(mark),
                                0, reinterpret_cast<void*>(NEXT(dlsym)), ret))
    NEXT(dlclose)(guide);
}

// The libraries that a target opens later, and would not find. The guide has brought them in.
void open_for_good(Load load, const Answer& answer) {
  load.mode = RTLD_LAZY | (load.mode & RTLD_DEEPBIND);
  answer.for_each([&load](View key, View path) {
    load.name = path.data();
    if (key == "keep")
      open_for_real(load);
  });
}

// The guide makes the whole load, in the program's mode. The program's own call then finds it made.
void* retry(Call& call, const Load& given, const Answer& answer) {
  if (const char* leftover = leftover_in_way(given)) {
    Text why = call.scratch.text(2 * path_limit);
    log_still_failing(call, given,
                      (why << "this glibc has kept " << leftover << " half loaded").c_str());
    return nullptr;
  }
  Load load = given;
  load.name = answer.find("guide");
  void* guide = load.name ? open_for_real(load) : nullptr;
  if (guide && load.name_space == LM_ID_NEWLM)
    NEXT(dlinfo)(guide, RTLD_DI_LMID, &load.name_space);
  bool ready = guide || !load.name;
  load.name = answer.find("use") ? answer.find("use") : given.name;
  void* handle = ready ? open_for_real(load) : nullptr;
  int errno_after = errno;
  if (!handle) {
    log_still_failing(call, given, take_error(call.scratch));
    if (guide)
      NEXT(dlclose)(guide);
    return nullptr;
  }
  if (guide) {
    open_for_good(load, answer);
    hand_over(guide, answer.find("mark"), handle);
  }
  NEXT(dlerror)(); // A load that has worked leaves no error.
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
  trail_failed_load(call, error);
  Answer answer = explain(call, load, error);
  if (void* handle = answer.redirects() ? retry(call, load, answer) : nullptr)
    return handle;
  if (!put_error_back(call.scratch, error))
    return open_for_real(load);
  errno = errno_after;
  return nullptr;
}

} // namespace cudashim::shim
