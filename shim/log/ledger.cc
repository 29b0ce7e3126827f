#include "shim/log/ledger.h"

#include "shim/base/process.h"

#include <iterator>

namespace cudashim::shim {
namespace {

constexpr int probes = 8;
constexpr long burst = 100;
constexpr long interval_ms = 1000;

std::atomic<uint64_t>& slot(Ledger& book, uint64_t key, int probe) {
  return book.keys[((key >> 32 ^ key) + probe) % std::size(book.keys)];
}

} // namespace

Ledger* existing_ledger() {
  return process.ledger.load(std::memory_order_acquire);
}

Ledger* ledger() {
  Ledger* book = existing_ledger();
  if (book)
    return book;
  auto* fresh = reinterpret_cast<Ledger*>(map_memory(sizeof(Ledger), MAP_SHARED));
  if (!fresh || process.ledger.compare_exchange_strong(book, fresh))
    return fresh;
  sys(SYS_munmap, fresh, sizeof(Ledger));
  return book;
}

bool remembered(uint64_t key) {
  Ledger* book = existing_ledger();
  for (int probe = 0; book && probe < probes; ++probe)
    if (slot(*book, key, probe) == key)
      return true;
  return false;
}

bool remember(uint64_t key) {
  Ledger* book = ledger();
  if (!book)
    return true;
  if (remembered(key)) // It may lie past a slot that has been freed.
    return false;
  for (int probe = 0; probe < probes; ++probe) {
    uint64_t held = 0;
    if (slot(*book, key, probe).compare_exchange_strong(held, key))
      return true;
    if (held == key)
      return false;
  }
  slot(*book, key, 0) = key;
  return true;
}

void forget(uint64_t key) {
  Ledger* book = existing_ledger();
  for (int probe = 0; book && probe < probes; ++probe) {
    uint64_t held = key;
    slot(*book, key, probe).compare_exchange_strong(held, 0);
  }
}

bool spend_budget(Budget budget) {
  Ledger* book = ledger();
  if (!book)
    return false;
  long now = now_ms();
  std::atomic<long>& spent_until = book->budget_spent_until_ms[static_cast<int>(budget)];
  long until = spent_until;
  do {
    if (until - now > (burst - 1) * interval_ms)
      return false;
  } while (!spent_until.compare_exchange_weak(until, (until > now ? until : now) + interval_ms));
  return true;
}

} // namespace cudashim::shim
