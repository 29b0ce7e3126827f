#include "shim/load/arrivals.h"

#include "shim/ask/failure.h"
#include "shim/base/cuda_names.h"
#include "shim/base/next.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/log/shared_state.h"
#include "shim/log/trail.h"

namespace cudashim::shim {
namespace {

// The first few questions are asked at once, since a bad mix may crash the program at its first
// call. After those, questions take at most one part in `time_share` of the process's time.
constexpr int prompt_questions = 3;
constexpr long time_share = 200;

std::atomic<int> questions;
std::atomic<long> quiet_until_ms;
std::atomic<bool> looked;
std::atomic<pid_t> put_off; // The process that owes a question, which its forks do not.

bool is_cuda(View path) {
  return is_cuda_library(base_name(path));
}

// The key is kept in the shared state, so a fork does not ask again about what its parent loaded.
uint64_t key_of(View path) {
  return hash(path, hash("arrived"));
}

// Such an object is worth a question even if it brings no CUDA library with it, because it may have
// got another package's copy.
bool needs_contested_library(const link_map& object) {
  const ElfW(Dyn)* entries = object.l_ld;
  if (!entries)
    return false;
  const char* strings = nullptr;
  for (const ElfW(Dyn)* entry = entries; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_STRTAB)
      strings = reinterpret_cast<const char*>(address_in(*entry, object.l_addr));
  for (const ElfW(Dyn)* entry = entries; strings && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED && is_contested_library(strings + entry->d_un.d_val))
      return true;
  return false;
}

// Marks for the objects that have been looked at. The second table is mapped when the first has no
// room, and holds more objects than Linux lets a process map by default.
using Slot = std::atomic<uint32_t>;
constexpr size_t first_size = 1024, second_size = 64 << 10, probes = 16;
Slot first_table[first_size];
std::atomic<Slot*> second_table;

// The slot that holds `mark`, or else a free one. Null if there is neither.
Slot* slot_for(Slot* table, size_t size, uint64_t place, uint32_t mark) {
  for (size_t probe = 0; table && probe < probes; ++probe)
    if (Slot& slot = table[(place + probe) % size]; slot == mark || slot == 0)
      return &slot;
  return nullptr;
}

// A file that is closed, replaced and opened again often gets its old address.
uint64_t identity_of(const link_map& object) {
  uint64_t layout = object.l_addr;
  for (const ElfW(Dyn)* entry = object.l_ld; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED || entry->d_tag == DT_STRSZ)
      layout = layout * 31 + entry->d_un.d_val;
  return hash(view(object.l_name), layout);
}

// Full tables, or a race, make it forget an object. That costs only another look.
bool is_known(const link_map& object, bool learn) {
  uint64_t key = identity_of(object), place = key + (object.l_addr >> 12);
  auto mark = static_cast<uint32_t>(key >> 32) | 1;
  Slot* slot = slot_for(first_table, first_size, place, mark);
  if (!slot && learn && !second_table)
    second_table = reinterpret_cast<Slot*>(map_memory(second_size * sizeof(Slot), MAP_PRIVATE));
  Slot* second = second_table;
  if (!slot)
    slot = slot_for(second, second_size, place, mark);
  if (!slot)
    slot = second ? &second[place % second_size] : &first_table[place % first_size];
  return (learn ? slot->exchange(mark) : slot->load()) == mark;
}

// Looks at what has been loaded since the last look, also past the hooks or by a guide. True if
// that is worth a question.
bool look_at_new_objects(Call& call, const link_map* opened) {
  static uint64_t loads_seen;
  Scratch::Temporary temporary(call.scratch);
  Text paths = keeps_trails() ? call.scratch.text(trail_piece_limit) : Text(nullptr, 0);
  bool found = false;
  for_each_recent_object(
      loads_seen, opened ? opened : program_link_map(), [&](const link_map& object) {
        if (is_known(object, true))
          return;
        View path = view(object.l_name);
        paths << path << '\0';
        found = found || (needs_contested_library(object) && remember(hash(path, DT_NEEDED)));
        found = found || (is_cuda(path) && !remembered(key_of(path)));
      });
  // It may be an old one that was forgotten.
  if (opened)
    is_known(*opened, true);
  if (paths.whole())
    trail_new_objects(call, paths.str());
  return found;
}

void ask_about_arrivals(Call& call, const Load& load, bool worked) {
  long start = now_ms();
  put_off = 0;
  Question question(call, "loaded");
  describe(question.add("worked", worked), load, path_holding(call.scratch, load.caller));
  for_each_object([&question](const dl_phdr_info& object) {
    if (View path = view(object.dlpi_name); is_cuda(path) && remember(key_of(path)))
      question.add("new", path);
    return false;
  });
  log_answer(call, ask(call, question));
  long end = now_ms();
  if (++questions >= prompt_questions)
    quiet_until_ms = end + (end - start + 1) * time_share;
}

} // namespace

void report_arrivals(Call& call, const Load& load, const link_map* opened) {
  if (!logs(Level::warn))
    return;
  // Another namespace has a list of its own, which is not looked at.
  const link_map* held = load.name_space == LM_ID_BASE ? opened : nullptr;
  // What was loaded at start is looked at with the first load, even one that fails.
  bool is_news = !looked.exchange(true) || (held && !is_known(*held, false));
  bool is_owed = (is_news && look_at_new_objects(call, held)) || put_off == process.pid;
  if (!is_owed || !shared_state())
    return;
  if (now_ms() < quiet_until_ms)
    put_off = process.pid;
  else
    ask_about_arrivals(call, load, opened != nullptr);
}

void report_late_arrivals() {
  Call call;
  if (put_off == sys(SYS_getpid))
    ask_about_arrivals(call, {.name = "", .name_space = LM_ID_BASE}, false);
}

} // namespace cudashim::shim
