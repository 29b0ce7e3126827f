// How a call written for one signature reaches another: as it is, through a recipe, or not at all.
#pragma once

#include "abi/difference.h"
#include "abi/known.h"
#include "abi/recipe.h"

namespace cudashim::abi {

struct Adapter {
  std::string obstacle; // Why the call cannot be served. The rest counts only if this is empty.
  Steps steps;          // Empty if the arguments can stay as they are.
  Refused refused;
  bool reuses_refused_value = false; // The target has given one of them another meaning.
  bool answers_itself = false;       // The target's function does not do the work.
  std::string_view helper;           // The target's function that `ask` steps call, if any.
  Strings notes;                     // What the steps make up for, for users.
};

struct Crossing {
  Facts& facts;
  Release offered; // The target's release.
  Release caller;  // The one release of the caller's that the adapter behaves as.
  Differences& differences;
};

Adapter plan_adapter(const Type& built, const Type& offered, const Crossing& crossing);

// Its target is the row's `starts_with`.
Adapter plan_retired(const Type& built, const Retired& row);

// For a function(handle*, address) whose handle is that address.
Adapter plan_address_as_handle();

} // namespace cudashim::abi
