// What one file shows of its use of CUDA's libraries. A plan asks about the same files for each
// library and each target, so every answer is remembered. Those about large files are cached too.
#pragma once

#include "elf/file.h"
#include "elf/stubs.h"
#include "inventory/layouts.h"

namespace cudashim {

struct Linkage {
  elf::File file;
  elf::Symbols imports;         // Only those that can be from a CUDA library.
  bool looks_things_up = false; // It imports dlsym or dlvsym.
};
const Linkage& linkage_of(const std::string& path);

// `around` has the cache, and may be null.
Strings words_of(const std::string& path, const Strings& prefixes, const Surroundings* around);
// It has a copy of the CUDA runtime in it, as nvcc links by default.
bool has_static_runtime(const std::string& path, const Surroundings* around);
// Its stubs for the functions of any CUDA library.
elf::Stubs stubs_of(const std::string& path, const Surroundings* around);

} // namespace cudashim
