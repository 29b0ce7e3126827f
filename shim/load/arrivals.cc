#include "load/arrivals.h"

#include "ask/failure.h"
#include "base/objects.h"
#include "base/process.h"
#include "log/ledger.h"

namespace cudashim::shim {
namespace {

// The first few questions are asked at once, since a bad mix may crash the program at its first
// call. After those, questions take at most one part in `time_share` of the process's time.
constexpr int prompt_questions = 3;
constexpr long time_share = 200;

std::atomic<int> questions;
std::atomic<long> quiet_until_ms;
std::atomic<bool> put_off;

bool is_cuda(View path) {
  View name = base_name(path);
  return name.starts_with("libcu")
             ? !name.starts_with("libcudashim") && !name.starts_with("libcurl") &&
                   !name.starts_with("libcups") && !name.starts_with("libcurses")
             : name.starts_with("libnv") || name.starts_with("libnccl");
}

// Forks share the ledger, so a worker does not ask again about what its parent loaded.
uint64_t key_of(View path) {
  return hash(path, hash("arrived"));
}

bool has_arrivals() {
  bool found = false;
  for_each_object([&found](const dl_phdr_info& object) {
    View path = view(object.dlpi_name);
    return found = is_cuda(path) && !remembered(key_of(path));
  });
  return found;
}

void ask_about_arrivals(Call& call, const Load& load) {
  long start = now_ms();
  put_off = false;
  Question question(call, "loaded");
  describe(question, load, path_holding(call.scratch, load.caller));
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

void report_arrivals(Call& call, const Load& load) {
  if (!logs(Level::warn) || !has_arrivals() || !ledger())
    return;
  if (now_ms() < quiet_until_ms)
    put_off = true;
  else
    ask_about_arrivals(call, load);
}

void report_late_arrivals() {
  Call call;
  if (put_off && has_arrivals())
    ask_about_arrivals(call, {.name = "", .name_space = LM_ID_BASE});
}

} // namespace cudashim::shim
