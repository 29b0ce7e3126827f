// Memory that a process shares with its forks: what has been logged, how much more may be, and the
// records that a child left for its parent to write. Its size is fixed, and no access waits.
#pragma once

#include "shim/base/sys.h"
#include "shim/base/text.h"

#include <atomic>

namespace cudashim::shim {

struct Letter {
  static constexpr pid_t free = 0, in_hand = -1;
  std::atomic<pid_t> addressee;
  uint32_t size;
  char text[32760];
};

// A compiler that is running.
struct Watched {
  static constexpr pid_t in_hand = -1;
  std::atomic<pid_t> pid;
  char path[4096];
  char search_path[8188];
};

struct Ledger {
  std::atomic<int> letters_waiting;
  std::atomic<long> budget_spent_until_ms[3];
  std::atomic<uint64_t> unlogged, unlogged_repeats;
  std::atomic<long> helper_shunned_until_ms;
  std::atomic<bool> stderr_stalled;
  std::atomic<int> stems_stage; // 0 unknown, 1 being written, 2 known.
  char stems[4000];
  std::atomic<uint64_t> keys[8192];
  Letter letters[32];
  Watched watched[61];
};

// Null if there is no memory for it.
Ledger* ledger();
// Null if nothing has needed it yet.
Ledger* existing_ledger();

bool remembered(uint64_t key);
// True if `key` is new. When the table is full an older key is forgotten.
bool remember(uint64_t key);
void forget(uint64_t key);

// Whether another failure may be looked into: a burst of 100, then one a second. Each kind has a
// budget of its own, so that repeats cannot crowd out what is new, nor either of them a redirect.
enum class Budget { news, repeats, redirects };
bool spend_budget(Budget budget);

} // namespace cudashim::shim
