// Why the loader refuses a load although it finds every file.
#pragma once

#include "explain/load_error.h"
#include "finding/finding.h"
#include "inventory/inventory.h"

namespace cudashim {

struct RefusedLoad {
  const LoadError& error;
  const loader::LinkMap& map;
  Inventory& inventory;

  // The object that the error is about, or nobody; and its path, or else the error's name for it.
  int object() const;
  std::string path() const {
    return object() == loader::nobody ? error.file : map.file(object()).path;
  }
};

// `caller` has opened `name`.
Finding explain_refusal(const RefusedLoad& it, const std::string& name, int caller);

// A library lacks a symbol or version, and another copy with the same soname has it.
struct Shadow {
  std::string name;
  int object, requester; // The copy that was taken, and who needs more than it has.
  std::string lacks, better;
  Strings unfit; // Every copy that lacks it.
};
std::optional<Shadow> find_shadow(const RefusedLoad& it);

// A C++ symbol as it is written. It reads the same under both of libstdc++'s ABIs.
std::string plain_name(const std::string& symbol);

// A new cause is a function like these of symbols.cc, and an entry in the table of refusals.cc.
std::optional<Cause> old_system_library(const RefusedLoad& it);
std::optional<Cause> other_string_abi(const RefusedLoad& it);
std::optional<Cause> undefined_symbol(const RefusedLoad& it);

} // namespace cudashim
