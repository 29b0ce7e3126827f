// Runs a recipe. It is built without vector registers, which still hold the caller's arguments.
#include "shim/shared/adapt.h"

#include "../arch/arch.h"

#include <sys/mman.h>
#include <sys/syscall.h>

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

bool any_holds(const char* address_at, const char* length_at, const Step& step) {
  const char* element = nullptr;
  uint32_t length = 0;
  __builtin_memcpy(static_cast<void*>(&element), address_at, sizeof element);
  __builtin_memcpy(&length, length_at, sizeof length);
  for (; element && length > 0; --length, element += step.size)
    if (holds(element, 4, step.value))
      return true;
  return false;
}

// Straight from the kernel, since a library would change errno or a vector register.
class Memory {
public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (start_ > 0)
      shim::raw_syscall(SYS_munmap, start_, size_);
  }

  bool allocate(char* address_at, const char* count_at, size_t element_size) {
    Word count = 0;
    copy_bytes(&count, count_at, sizeof count);
    if (count == 0)
      return true;
    if (__builtin_mul_overflow(count, element_size, &size_))
      return false;
    start_ = shim::raw_syscall(SYS_mmap, 0, size_, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    copy_bytes(address_at, &start_, sizeof start_);
    return start_ > 0;
  }

private:
  long start_ = 0, size_ = 0;
};

} // namespace

// True asks the entry code to jump to the target; otherwise it returns `entry.result`.
extern "C" [[gnu::visibility("hidden")]] bool cudashim_run_recipe(Entry& entry) {
  Word passed[passed_slots];
  alignas(16) char scratch[scratch_size];
  for (volatile Word& word : passed)
    word = 0;
  const Frame frame{entry, passed, scratch};
  const Header& header = *entry.recipe;
  Memory memory;

  for (const Step* step = reinterpret_cast<const Step*>(&header + 1);; ++step) {
    char* to = frame.find(step->to);
    char* from = frame.find(step->from);
    if (!to || !from) {
      // A test that cannot be made takes the step it guards with it.
      step += step->op == Op::when || step->op == Op::unless || step->op == Op::when_any;
      continue;
    }
    switch (step->op) {
    case Op::copy:
      copy_bytes(to, from, step->size);
      break;
    case Op::clear:
      shim::fill_bytes(to, static_cast<int>(step->value), step->size);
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
    case Op::when_any:
      step += !any_holds(from, to, *step);
      break;
    case Op::allocate:
      if (memory.allocate(to, from, step->size))
        break;
      entry.result = step->value;
      return false;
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
