#include "shim/log/shared_state.h"

#include "shim/base/process.h"

#include <iterator>

namespace cudashim::shim {
namespace {

constexpr int probes = 8;
constexpr long burst = 100;
constexpr long interval_ms = 1000;

std::atomic<uint64_t>& slot(SharedState& state, uint64_t key, int probe) {
  return state.keys[((key >> 32 ^ key) + probe) % std::size(state.keys)];
}

} // namespace

SharedState* existing_shared_state() {
  return process.shared_state.load(std::memory_order_acquire);
}

SharedState* shared_state() {
  SharedState* state = existing_shared_state();
  if (state)
    return state;
  auto* fresh = reinterpret_cast<SharedState*>(map_memory(sizeof(SharedState), MAP_SHARED));
  if (!fresh || process.shared_state.compare_exchange_strong(state, fresh))
    return fresh;
  sys(SYS_munmap, fresh, sizeof(SharedState));
  return state;
}

bool remembered(uint64_t key) {
  SharedState* state = existing_shared_state();
  for (int probe = 0; state && probe < probes; ++probe)
    if (slot(*state, key, probe) == key)
      return true;
  return false;
}

bool remember(uint64_t key) {
  SharedState* state = shared_state();
  if (!state)
    return true;
  if (remembered(key)) // It may lie past a slot that has been freed.
    return false;
  for (int probe = 0; probe < probes; ++probe) {
    uint64_t held = 0;
    if (slot(*state, key, probe).compare_exchange_strong(held, key))
      return true;
    if (held == key)
      return false;
  }
  slot(*state, key, 0) = key;
  return true;
}

void forget(uint64_t key) {
  SharedState* state = existing_shared_state();
  for (int probe = 0; state && probe < probes; ++probe) {
    uint64_t held = key;
    slot(*state, key, probe).compare_exchange_strong(held, 0);
  }
}

bool spend_budget(Budget budget) {
  SharedState* state = shared_state();
  if (!state)
    return false;
  long now = now_ms();
  std::atomic<long>& spent_until = state->budget_spent_until_ms[static_cast<int>(budget)];
  long until = spent_until;
  do {
    if (until - now > (burst - 1) * interval_ms)
      return false;
  } while (!spent_until.compare_exchange_weak(until, (until > now ? until : now) + interval_ms));
  return true;
}

} // namespace cudashim::shim
