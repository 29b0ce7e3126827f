// Memory that a process shares with its forks: what has been logged, how much more may be, and the
// records that a child left for its parent to write. Its size is fixed, and no access waits.
#pragma once

#include "shim/base/sys.h"
#include "shim/base/text.h"

#include <atomic>

namespace cudashim::shim {

// A record that a child has left for `owner` to write.
struct PendingRecord {
  static constexpr pid_t free = 0, locked = -1;
  std::atomic<pid_t> owner;
  uint32_t size;
  char text[32760];
};

struct RunningCompiler {
  static constexpr pid_t locked = -1;
  std::atomic<pid_t> pid;
  char path[4096];
  char search_path[8188];
  char arguments[8192]; // Each ends in a newline. Those that do not fit are left out.
};

struct SharedState {
  std::atomic<int> pending_count;
  std::atomic<long> budget_spent_until_ms[3];
  std::atomic<uint64_t> unlogged, unlogged_repeats;
  std::atomic<long> helper_shunned_until_ms;
  std::atomic<bool> stderr_stalled;
  std::atomic<int> stems_stage; // 0 unknown, 1 being written, 2 known.
  char stems[4000];
  std::atomic<uint64_t> keys[8192];
  PendingRecord pending[32];
  RunningCompiler compilers[61];
};

// Null if there is no memory for it.
SharedState* shared_state();
// Null if nothing has needed it yet.
SharedState* existing_shared_state();

bool remembered(uint64_t key);
// True if `key` is new. When the table is full an older key is forgotten.
bool remember(uint64_t key);
void forget(uint64_t key);

// Whether another failure may be looked into: a burst of 100, then one a second. Each kind has a
// budget of its own, so that repeats cannot crowd out what is new, nor either of them a redirect.
enum class Budget { news, repeats, redirects };
bool spend_budget(Budget budget);

} // namespace cudashim::shim
