// What the helper is told about a load.
#include "shim/base/objects.h"
#include "shim/load/load.h"

#include <atomic>
#include <iterator>

namespace cudashim::shim {
namespace {

// The bare names that opened lately. An object is known by the `ret` that was found in it. A race
// between threads can only mispair an entry, which changes a record's level at worst.
struct Opened {
  std::atomic<const void*> opener;
  std::atomic<uint64_t> digest;
};
Opened lately[32];
std::atomic<unsigned> count;

} // namespace

void note_opened(const Load& load) {
  if (!load.ret_instruction || contains(load.name, "/"))
    return;
  uint64_t digest = hash(load.name);
  for (const Opened& entry : lately)
    if (entry.digest == digest && entry.opener == load.ret_instruction)
      return;
  Opened& entry = lately[count++ % std::size(lately)];
  entry.opener = load.ret_instruction;
  entry.digest = digest;
}

void add_loaded_objects(Question& question) {
  for_each_object([&](const dl_phdr_info& object) {
    question.add("loaded", view(object.dlpi_name));
    return false;
  });
}

void describe(Question& question, const Load& load, View requester) {
  question.add("name", load.name).add("caller", requester);
  question.add("isolated", load.name_space != LM_ID_BASE);
  add_loaded_objects(question);
  for (const Opened& entry : lately) {
    char digits[17];
    if (load.ret_instruction && entry.opener == load.ret_instruction)
      question.add("opened", Text(digits, sizeof digits).number(entry.digest, 16, 16).str());
  }
}

} // namespace cudashim::shim
