// The causes of a load that found every file. A new one is a function in the table of refusals.cc.
#pragma once

#include "explain/finding.h"
#include "explain/shadow.h"

namespace cudashim {

struct Refusal {
  std::string error; // The loader's text.
  std::string path;  // The file that it is about.
  std::optional<Lack> lack;
  const loader::LinkMap& map;
  Inventory& inventory;
};

// symbols.cc
std::optional<Cause> old_system_library(const Refusal& it);
std::optional<Cause> other_string_abi(const Refusal& it);
std::optional<Cause> undefined_symbol(const Refusal& it);

// For programs too.
std::optional<Cause> noexec_mount(const std::string& path);

} // namespace cudashim
