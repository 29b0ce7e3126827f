// An adapter while it is planned. adapter.cc pairs the parameters, adapter_structs.cc converts the
// structs behind them, and adapter_guards.cc refuses the values that the target does not have.
#pragma once

#include "abi/adapter.h"

namespace cudashim::abi {

struct Draft {
  const Type &built, &offered; // The two functions.
  const Crossing& crossing;
  Adapter adapter{};
  // In this order, with the call after the first. `always` runs whatever the call returns. Only
  // `after` writes to the caller's struct.
  Steps before{}, always{}, may_fail{}, after{};
  size_t scratch_used = 0;

  Place given(const Member& parameter) const {
    return place(Space::given, &parameter - built.members.data());
  }

  Place pointee(const Member& parameter) const {
    return place(Space::pointee, &parameter - built.members.data());
  }

  Place reserve(size_t size) {
    Place start = place(Space::scratch, 0, scratch_used);
    scratch_used += (size + 15) / 16 * 16;
    return start;
  }
};

bool takes_one_slot(const Type& type);

// These return whether they could serve the caller's parameter `from`, which is the target's `to`.

// If it fails for one field, `obstacle` says so.
bool convert_struct(Draft& draft, size_t from, size_t to, std::string& obstacle);
bool refuse_removed_values(Draft& draft, size_t from, size_t to);

} // namespace cudashim::abi
