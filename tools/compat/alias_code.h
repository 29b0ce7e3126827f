// The machine code of an alias's stubs: all that the alias's writer leaves to the processor.
#pragma once

#include <cstdint>
#include <string>

namespace cudashim::alias_code {

extern const size_t stub_size;
// The relocation that fills a slot with a symbol's address.
extern const uint32_t slot_relocation;

// Each returns `stub_size` bytes for the address `at`. A slot is the address of an address.

std::string forward(uint64_t at, uint64_t target_slot);
// Enters cudashim_adapt as shim/arch/*/adapt_entry.S expects.
std::string adapt(uint64_t at, uint64_t adapter_slot, uint64_t target_slot, uint64_t recipe);
// These enter cudashim_trap with the addresses of two names, and what it is to return.
std::string trap(uint64_t at, uint64_t trap_slot, uint64_t function, uint64_t library, int status);
std::string text_trap(uint64_t at, uint64_t trap_slot, uint64_t function, uint64_t library,
                      uint64_t text);

} // namespace cudashim::alias_code
