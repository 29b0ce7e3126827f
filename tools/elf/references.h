// Where a position-independent x86-64 file refers to addresses of its own.
#pragma once

#include "elf/reader.h"

#include <map>
#include <set>

namespace cudashim::elf {

// For each address, the places in the code that refer to it.
using References = std::map<uint64_t, std::vector<uint64_t>>;
// The place that is given for a reference from data.
inline constexpr uint64_t from_data = 0;

// Whether `references_to` can read this kind of file.
bool shows_references(const Image& image);

// The addresses that this code may call, jump to or take.
std::vector<uint64_t> targets_of(uint64_t address, std::string_view code);

// Has an entry for each of `addresses`. It may hold references that are none, but lacks none that a
// compiler makes in the small or medium code model.
References references_to(Image& image, const std::set<uint64_t>& addresses,
                         const std::function<void()>& while_reading);

} // namespace cudashim::elf
