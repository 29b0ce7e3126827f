// Runs a recipe. It is built without vector registers, which still hold the caller's arguments.
#include "shim/shared/adapt.h"

#include "../arch/arch.h"

namespace cudashim::adapt {

using Word = uint64_t;
using Target = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                        Word, Word, Word, Word);

// Laid out by adapt_entry.S.
struct Entry {
  Word registers[register_slots];
  Target target;
  const Header* recipe;
  Word* stack;
  Word result;
};
static_assert(offsetof(Entry, result) == sizeof(Word) * (register_slots + 3));

namespace {

using shim::copy_bytes;

struct Frame {
  Entry& entry;
  Word* passed;
  char* scratch;

  Word& given(unsigned slot) const {
    return slot < register_slots ? entry.registers[slot] : entry.stack[slot - register_slots];
  }

  void* start_of(Place place) const {
    switch (place.space) {
    case Space::given:
      return &given(place.slot);
    case Space::pointee:
      return reinterpret_cast<void*>(given(place.slot));
    case Space::passed:
      return &passed[place.slot];
    case Space::scratch:
      return scratch;
    case Space::result:
      return &entry.result;
    }
    return nullptr;
  }

  char* find(Place place) const {
    char* start = static_cast<char*>(start_of(place));
    return start ? start + place.offset : nullptr;
  }

  const char* from_header(ptrdiff_t distance) const {
    return reinterpret_cast<const char*>(entry.recipe) + distance;
  }

  // A callee ignores arguments beyond its own.
  void call(Target function) const {
    entry.result = function(passed[0], passed[1], passed[2], passed[3], passed[4], passed[5],
                            passed[6], passed[7], passed[8], passed[9], passed[10], passed[11],
                            passed[12], passed[13], passed[14], passed[15]);
  }
};

// Byte by byte, since guards run on every call and `rep` is slow to start.
bool holds(const char* bytes, size_t size, Word value) {
  for (size_t at = 0; at < size; ++at, value >>= 8)
    if (bytes[at] != static_cast<char>(value))
      return false;
  return true;
}

} // namespace

// True asks the entry code to jump to the target; otherwise it returns `entry.result`.
extern "C" [[gnu::visibility("hidden")]] bool cudashim_run_recipe(Entry& entry) {
  Word passed[passed_slots];
  alignas(16) char scratch[scratch_size];
  for (volatile Word& word : passed)
    word = 0;
  const Frame frame{entry, passed, scratch};
  const Header& header = *entry.recipe;

  for (const Step* step = reinterpret_cast<const Step*>(&header + 1);; ++step) {
    char* to = frame.find(step->to);
    char* from = frame.find(step->from);
    if (!to || !from) {
      // A test that cannot be made takes the step it guards with it.
      step += step->op == Op::when || step->op == Op::unless;
      continue;
    }
    switch (step->op) {
    case Op::copy:
      copy_bytes(to, from, step->size);
      break;
    case Op::clear:
      shim::fill_bytes(to, 0, step->size);
      break;
    case Op::set:
      copy_bytes(to, &step->value, sizeof step->value);
      break;
    case Op::address:
      copy_bytes(to, &from, sizeof from);
      break;
    case Op::when:
      step += !holds(from, step->size, step->value);
      break;
    case Op::unless:
      step += holds(from, step->size, step->value);
      break;
    case Op::call:
      frame.call(entry.target);
      break;
    case Op::ask:
      frame.call(*reinterpret_cast<const Target*>(frame.from_header(header.helper_slot)));
      break;
    case Op::forward:
      return true;
    case Op::refuse:
      log_refusal(frame.from_header(header.function), frame.from_header(header.library),
                  frame.from_header(step->size));
      [[fallthrough]];
    case Op::fail:
      entry.result = step->value;
      return false;
    case Op::finish:
      return false;
    }
  }
}

} // namespace cudashim::adapt
