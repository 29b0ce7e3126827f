// The recipe format, shared by the tool that writes recipes and the interpreter that runs them.
//
// A recipe is a header, an array of steps, and the texts that the steps refer to. It holds no
// address, and its last step is `forward` or `finish`.
// Arguments are counted in slots of eight bytes: the integer registers, then the stack.
// Floating-point registers reach the target untouched.
#pragma once

#include <compare>
#include <cstdint>

namespace cudashim::adapt {

#ifdef __aarch64__
inline constexpr unsigned register_slots = 8;
#else
inline constexpr unsigned register_slots = 6;
#endif
inline constexpr unsigned passed_slots = 16;
inline constexpr unsigned scratch_size = 2048;

// The alias's writer fills this in. Each value is a distance in bytes from the header.
struct Header {
  int32_t helper_slot = 0;           // To the address of the function that `ask` calls.
  int32_t function = 0, library = 0; // To their names.
  int32_t unused = 0;
};

enum class Space : uint8_t {
  given,   // The caller's argument in `slot`.
  pointee, // What that argument points to. A step that uses a null one is skipped.
  passed,  // The target's argument in `slot`. Starts as zero.
  scratch, // Memory that lasts for the call. Starts undefined.
  result,  // What the last call returned.
};

struct Place {
  Space space = Space::given;
  uint8_t slot = 0;
  uint16_t offset = 0;
  auto operator<=>(const Place&) const = default;
};

enum class Op : uint16_t {
  copy,    // `size` bytes of `from` to `to`.
  clear,   // `size` bytes of `to` become `value`, which is mostly zero.
  set,     // The four bytes of `to` become `value`.
  address, // The eight bytes of `to` become the address of `from`.
  when,    // Skips the next step unless the `size` bytes of `from` equal `value`.
  unless,  // Skips the next step if they do.
  call,    // Calls the target with the passed arguments.
  ask,     // Calls the helper, a second function of the target's library, in the same way.
  forward, // Jumps to the target with the caller's own arguments, however many.
  fail,    // Returns `value`.
  refuse,  // The same, and logs the argument's name, which is `size` bytes from the header.
  finish,  // Returns the result.
  // Like `when`, for an array whose address is at `from` and whose 32-bit length is at `to`. It has
  // elements of `size` bytes, and the first four bytes of any may equal `value`.
  when_any,
  // `to` becomes the address of zeroed memory that lasts for the call, with `size` bytes for each
  // of the 64-bit count at `from`. Returns `value` if there is no memory. At most one in a recipe.
  allocate,
};

struct Step {
  Op op = Op::finish;
  uint16_t size = 0;
  Place to, from;
  uint32_t value = 0;
  bool operator==(const Step&) const = default;
};
static_assert(sizeof(Step) == 16 && sizeof(Header) == 16, "a recipe's bytes must hold no padding");

// Whoever links the interpreter defines this.
void log_refusal(const char* function, const char* library, const char* argument);

} // namespace cudashim::adapt
