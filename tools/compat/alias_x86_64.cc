#ifdef __x86_64__
#include "compat/alias_code.h"

#include <elf.h>

namespace cudashim::alias_code {
namespace {

class Stub {
public:
  explicit Stub(uint64_t at) : at_(at) {}

  Stub& immediate(std::string_view opcode, uint32_t value) {
    code_.append(opcode).append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }

  Stub& relative(std::string_view opcode, uint64_t address) {
    return immediate(opcode, address - (at_ + code_.size() + opcode.size() + 4));
  }

  Stub& names(uint64_t function, uint64_t library) {
    return relative("\x48\x8d\x3d", function) // lea function, %rdi
        .relative("\x48\x8d\x35", library);   // lea library, %rsi
  }

  std::string jump(uint64_t slot) {
    relative("\xff\x25", slot); // jmp *slot
    code_.resize(stub_size, '\xcc');
    return code_;
  }

private:
  uint64_t at_;
  std::string code_ = "\xf3\x0f\x1e\xfa"; // endbr64
};

} // namespace

const size_t stub_size = 32;
const uint32_t slot_relocation = R_X86_64_GLOB_DAT;

std::string forward(uint64_t at, uint64_t target_slot) {
  return Stub(at).jump(target_slot);
}

std::string adapt(uint64_t at, uint64_t adapter_slot, uint64_t target_slot, uint64_t recipe) {
  return Stub(at)
      .relative("\x4c\x8b\x15", target_slot) // mov target_slot, %r10
      .relative("\x4c\x8d\x1d", recipe)      // lea recipe, %r11
      .jump(adapter_slot);
}

std::string trap(uint64_t at, uint64_t trap_slot, uint64_t function, uint64_t library, int status) {
  // mov $status, %edx
  return Stub(at).names(function, library).immediate("\xba", status).jump(trap_slot);
}

std::string text_trap(uint64_t at, uint64_t trap_slot, uint64_t function, uint64_t library,
                      uint64_t text) {
  // lea text, %rdx
  return Stub(at).names(function, library).relative("\x48\x8d\x15", text).jump(trap_slot);
}

} // namespace cudashim::alias_code
#endif
