#ifdef __aarch64__
#include "compat/alias_code.h"

#include <elf.h>

namespace cudashim::alias_code {
namespace {

// An address is formed from its 4 KiB page, whatever the kernel's size of page, and the rest.
class Stub {
public:
  explicit Stub(uint64_t at) : at_(at) { emit(0xd503245f); } // bti c

  Stub& address(uint32_t x, uint64_t place) {
    return page(x, place).emit(0x91000000 | (place & 0xfff) << 10 | x << 5 | x); // add
  }

  Stub& load(uint32_t x, uint64_t slot) {
    return page(x, slot).emit(0xf9400000 | (slot & 0xfff) / 8 << 10 | x << 5 | x); // ldr
  }

  Stub& number(uint32_t w, uint32_t value) {
    return emit(0x52800000 | (value & 0xffff) << 5 | w) // movz
        .emit(0x72a00000 | (value >> 16) << 5 | w);     // movk, lsl 16
  }

  // Only a jump through x16 or x17 may land where a call does.
  std::string jump(uint64_t slot) {
    load(16, slot).emit(0xd61f0200); // br x16
    code_.resize(stub_size, '\0');   // udf
    return code_;
  }

private:
  Stub& emit(uint32_t instruction) {
    code_.append(reinterpret_cast<const char*>(&instruction), sizeof instruction);
    return *this;
  }

  Stub& page(uint32_t x, uint64_t place) {
    uint32_t pages = (place >> 12) - ((at_ + code_.size()) >> 12);
    return emit(0x90000000 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | x); // adrp
  }

  uint64_t at_;
  std::string code_;
};

} // namespace

const size_t stub_size = 48;
const uint32_t slot_relocation = R_AARCH64_GLOB_DAT;

std::string forward(uint64_t at, uint64_t target_slot) {
  return Stub(at).jump(target_slot);
}

std::string adapt(uint64_t at, uint64_t adapter_slot, uint64_t target_slot, uint64_t recipe) {
  return Stub(at).load(9, target_slot).address(10, recipe).jump(adapter_slot);
}

std::string trap(uint64_t at, uint64_t trap_slot, uint64_t function, uint64_t library, int status) {
  return Stub(at).address(0, function).address(1, library).number(2, status).jump(trap_slot);
}

std::string text_trap(uint64_t at, uint64_t trap_slot, uint64_t function, uint64_t library,
                      uint64_t text) {
  return Stub(at).address(0, function).address(1, library).address(2, text).jump(trap_slot);
}

} // namespace cudashim::alias_code
#endif
