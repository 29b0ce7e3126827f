#include "shim/ask/failure.h"

#include "shim/base/process.h"

namespace cudashim::shim {
namespace {

// What the shared state remembers of a failure, each under a key of its own. The last two hold for
// a process and all its forks. The shared state may forget any of them, and that must not end a
// redirect.
enum Fact : uint64_t {
  seen,
  harmless,
  hopeful,  // It has been redirected, or is being asked about now.
  hopeless, // The helper has offered nothing for it.
};

// Repeats that were not logged are counted in the log only from this number on.
constexpr uint64_t storm_size = 100;

// The helper sends parts of the names that its rules are for. A failure with such a name may still
// ask for a redirect when too many other failures have used up the budget.
void keep_stems(const Answer& answer) {
  const char* stems = answer.find("stems");
  SharedState* state = shared_state();
  int unknown = 0;
  if (!stems || !state || !state->stems_stage.compare_exchange_strong(unknown, 1))
    return;
  Text(state->stems, sizeof state->stems) << stems;
  state->stems_stage = 2;
}

bool has_stem(const SharedState& state, View name, View error) {
  if (state.stems_stage != 2 || helper_is_shunned())
    return false;
  for (View stems = state.stems; !stems.empty();)
    if (View stem = take_until(stems, "\n");
        contains(base_name(name), stem) || contains(error, stem))
      return true;
  return false;
}

void log_count(Call& call, uint64_t count, View what) {
  if (count == 0)
    return;
  Record record(call, Level::warn, "suppressed", what);
  record.field("count", static_cast<long>(count));
  (record << static_cast<long>(count) << " more " << what << " were not logged").send();
}

} // namespace

Failure::Failure(Call& call, const char* name, View error, uint64_t circumstances)
    : call_(call), name_(name), error_(error), shared_key_(hash(name, hash(error, circumstances))),
      key_(hash("owner", shared_key_ + owner_of(call))),
      settled_key_(hash(name, hash(error, hash("settled", owner_of(call))))),
      repeat_(remembered(key_ + seen) || remembered(settled_key_)) {}

bool Failure::worth_asking() {
  SharedState* state = logs(Level::warn) || process.redirects ? shared_state() : nullptr;
  if (!state)
    return false;
  if (remembered(shared_key_ + hopeful))
    return true;
  bool undecided = process.redirects && !remembered(shared_key_ + hopeless) && !helper_is_shunned();
  bool granted = within_budget(*state, undecided);
  if (granted && undecided)
    remember(shared_key_ + hopeful);
  return granted;
}

bool Failure::within_budget(SharedState& state, bool undecided) {
  if (repeat_) {
    bool granted = (logs(Level::debug) && spend_budget(Budget::repeats)) ||
                   (undecided && spend_budget(Budget::redirects));
    state.unlogged_repeats += !granted && !remembered(key_ + harmless);
    return granted;
  }
  if (spend_budget(expected_ ? Budget::repeats : Budget::news)) {
    log_unlogged_counts(call_, false);
    return true;
  }
  over_budget_ = true;
  if (has_stem(state, name_, error_) && spend_budget(Budget::redirects))
    return true;
  state.unlogged += own_level() == Level::warn;
  return false;
}

Answer Failure::put(Question& question) {
  Answer answer = ask(call_, question);
  repeat_ = !remember(key_ + seen);
  keep_stems(answer);
  // The summary of a run must know of each asker.
  if (answer.find("settled") && !process.session)
    remember(settled_key_);
  if (answer.redirects())
    remember(shared_key_ + hopeful);
  else
    forget(shared_key_ + hopeful);
  if (answer && !answer.redirects() && process.redirects)
    remember(shared_key_ + hopeless);
  if (answer ? answer.find("harmless") != nullptr
             : is_ignored(plain_setting("CUDASHIM_IGNORE"), name_))
    remember(key_ + harmless);
  if (over_budget_ && answer && !answer.redirects())
    ++shared_state()->unlogged;
  else
    log_answer(call_, answer);
  return answer;
}

Level Failure::own_level() const {
  return repeat_ || expected_ || is_ignored(plain_setting("CUDASHIM_IGNORE"), name_) ? Level::debug
                                                                                     : Level::warn;
}

void log_answer(Call& call, const Answer& answer) {
  bool is_new = false;
  answer.for_each([&](View key, View value) {
    if (key == "record")
      is_new = remember(hash(value, owner_of(call)));
    else if (key == (is_new ? "first" : "again"))
      deliver(call, value);
  });
}

void log_unlogged_counts(Call& call, bool at_exit) {
  SharedState* state = existing_shared_state();
  if (!state)
    return;
  log_count(call, state->unlogged.exchange(0), "failures");
  if (at_exit && state->unlogged_repeats >= storm_size)
    log_count(call, state->unlogged_repeats.exchange(0), "repeats");
}

} // namespace cudashim::shim
