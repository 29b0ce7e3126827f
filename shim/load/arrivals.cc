#include "shim/load/arrivals.h"

#include "shim/ask/failure.h"
#include "shim/base/cuda_names.h"
#include "shim/base/next.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/log/shared_state.h"
#include "shim/log/trail.h"

#include <iterator>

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
bool needs_contested_library(const dl_phdr_info& object) {
  const ElfW(Phdr)* segment = segment_of(object, PT_DYNAMIC);
  if (!segment)
    return false;
  const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment->p_vaddr);
  const char* strings = nullptr;
  for (const ElfW(Dyn)* entry = entries; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_STRTAB)
      strings = reinterpret_cast<const char*>(address_in(*entry, object.dlpi_addr));
  for (const ElfW(Dyn)* entry = entries; strings && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED && is_contested_library(strings + entry->d_un.d_val))
      return true;
  return false;
}

// The objects that have been looked at. When it is full, the others are looked at every time.
std::atomic<uint32_t> known[1024];

bool is_known(View path, ElfW(Addr) address, bool learn) {
  uint64_t key = hash(base_name(path), address);
  auto mark = static_cast<uint32_t>(key >> 32) | 1;
  for (size_t probe = 0; probe < 16; ++probe) {
    std::atomic<uint32_t>& slot = known[(key + (address >> 12) + probe) % std::size(known)];
    uint32_t held = slot;
    if (held == mark)
      return true;
    if (held == 0 && (!learn || slot.compare_exchange_strong(held, mark)))
      break;
  }
  return false;
}

bool has_arrivals() {
  bool found = false;
  for_each_object([&found](const dl_phdr_info& object) {
    View path = view(object.dlpi_name);
    bool is_new = !is_known(path, object.dlpi_addr, true);
    found = found || (is_new && needs_contested_library(object) && remember(hash(path, DT_NEEDED)));
    found = found || (is_cuda(path) && !remembered(key_of(path)));
    return false;
  });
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
  // What was loaded at start is looked at with the first load, even one that fails.
  bool is_news =
      !looked.exchange(true) || (opened && !is_known(opened->l_name, opened->l_addr, false));
  if (is_news && opened)
    trail_objects(call, opened);
  if (!(is_news ? has_arrivals() : put_off == process.pid && now_ms() >= quiet_until_ms) ||
      !shared_state())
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
