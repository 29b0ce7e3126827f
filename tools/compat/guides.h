// How a process loads a plan, so that every symbol binds as it would on the real install.
#pragma once

#include "cache/cache.h"
#include "compat/plan.h"

namespace cudashim {

struct Directions {
  // For the start of a program: what to add to LD_PRELOAD and to LD_LIBRARY_PATH.
  Strings preloads, library_path;
  // For a dlopen: the guide to open first and the symbol that it defines, what to open in place of
  // the name, and what to open for good afterwards. Each may be empty.
  std::string guide, mark, use;
  Strings keep;
};

struct Guidance {
  Directions directions;
  std::string obstacle; // Why the plan cannot be loaded so, or "".
};

// Writes the plan's aliases into the cache, and sets their paths. False if no folder takes them.
bool store_aliases(Plan& plan, Cache& cache);
// Writes the guides into the cache. The plan's aliases must be there already.
Guidance write_guides(const loader::Load& load, const Plan& plan, Cache& cache);

} // namespace cudashim
