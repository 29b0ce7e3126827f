#include "tests/abi/call.h"

#include "shim/shared/adapt.h"
#include "tests/support/catch.h"

#include <cstring>

extern "C" {
void* stub_target;
const void* stub_recipe;
void stub();
}

#ifdef __aarch64__
asm(R"(
  .pushsection .text
  .p2align 2
  .globl stub
stub:
  adrp x9, stub_target
  ldr x9, [x9, :lo12:stub_target]
  adrp x10, stub_recipe
  ldr x10, [x10, :lo12:stub_recipe]
  b cudashim_adapt
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .globl stub
stub:
  mov stub_target(%rip), %r10
  mov stub_recipe(%rip), %r11
  jmp cudashim_adapt
  .popsection
)");
#endif

namespace cudashim {

namespace {

int attribute_of_device_3(int* value, int attribute, int device) {
  *value = 1000 + attribute;
  return device == 3 ? 0 : 101;
}

} // namespace

std::string abi::last_refused;

const abi::Type& abi::runtime_type(std::string_view name, Release release) {
  static Facts facts(find_facts("cudart")->generated, find_facts("cudart")->published);
  return *facts.type(name, release);
}

void* abi::bound(const FunctionFit& fit, void* target) {
  static std::vector<void*> aligned;
  INFO(fit.name << ": " << fit.reason);
  REQUIRE((fit.fit == Fit::same || fit.fit == Fit::adapted));
  if (fit.recipe.empty())
    return target;
  aligned.resize(fit.recipe.size() / sizeof(void*));
  aligned.push_back(reinterpret_cast<void*>(attribute_of_device_3));
  std::memcpy(static_cast<void*>(aligned.data()), fit.recipe.data(), fit.recipe.size());
  adapt::Header header{.helper_slot = static_cast<int32_t>(fit.recipe.size())};
  std::memcpy(static_cast<void*>(aligned.data()), &header, sizeof header);
  stub_target = target;
  stub_recipe = aligned.data();
  return reinterpret_cast<void*>(&stub);
}

void adapt::log_refusal(const char*, const char*, const char* argument) {
  abi::last_refused = argument;
}

} // namespace cudashim
