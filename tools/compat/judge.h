// Whether one library can stand in for another, for one program, and on what evidence.
#pragma once

#include "compat/alias.h"
#include "compat/use.h"
#include "inventory/inventory.h"

namespace cudashim {

enum class Verdict { exact, compatible, adapted, unknown, unsafe };
const char* to_string(Verdict verdict);

struct Judgement {
  Verdict verdict;
  std::string evidence;
  Strings lacking; // What the program uses and the target does not have.
};

// Whether `target` is the very library that `wanted` names.
bool is_same_library(const std::string& wanted, const Library& target);

Judgement judge(Use& use, const Library& target);

// The alias through which `target` serves `use`.
Alias design_alias(const Use& use, const Library& target, const Judgement& judgement);

} // namespace cudashim
