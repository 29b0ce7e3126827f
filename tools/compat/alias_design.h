#pragma once

#include "compat/alias.h"
#include "compat/judge.h"

namespace cudashim {

// The alias through which `target` serves `use`. It covers the whole API, since dlsym and later
// consumers reach it too: each function is forwarded, adapted or trapped.
Alias design_alias(const Use& use, const Library& target, Verdict verdict);

// An alias that only gives `target` another name.
Alias plain_alias(const std::string& name, const Library& target);

// The path of the library behind `file`, if that is an alias. Otherwise "".
std::string target_behind(const elf::File& file);

} // namespace cudashim
