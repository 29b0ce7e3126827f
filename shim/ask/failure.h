// What every failure goes through: is it worth a question, and what of the answer is news?
#pragma once

#include "shim/ask/helper.h"
#include "shim/log/record.h"
#include "shim/log/shared_state.h"

namespace cudashim::shim {

class Failure {
public:
  // Two failures are the same if `name`, the loader's `error` and `circumstances` all are.
  Failure(Call& call, const char* name, View error, uint64_t circumstances);

  // False for a repeat that can bring nothing new, and when too many failures come at once. Those
  // are only counted.
  bool worth_asking();
  // Asks, and logs the answer's records. Without an answer, the caller logs at own_level().
  Answer put(Question& question);
  Level own_level() const;
  // Then it is treated as a repeat: own_level() is debug, and many of them crowd out no news.
  void take_as_expected() { expected_ = true; }

private:
  bool within_budget(SharedState& state, bool undecided);

  Call& call_;
  const char* name_;
  View error_;
  uint64_t shared_key_, key_; // Without the process that it belongs to, and with.
  uint64_t settled_key_;      // With the process, and without the circumstances.
  bool repeat_;
  bool over_budget_ = false, expected_ = false;
};

// Logs the records of `answer`. One that this process has logged before comes at debug, if at all.
void log_answer(Call& call, const Answer& answer);

// Says how many failures the rate limit kept out of the log.
void log_unlogged_counts(Call& call, bool at_exit);

} // namespace cudashim::shim
