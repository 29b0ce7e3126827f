// The objects that are loaded in this process.
#pragma once

#include "base/scratch.h"

#include <link.h>

namespace cudashim::shim {

void visit_objects(int (*visit)(dl_phdr_info*, size_t, void*), void* context);

// Calls `visit` for each object in load order, the program first, until it returns true. It runs
// under a lock of the loader's, so never on a launch path.
template <typename Visit>
void for_each_object(Visit visit) {
  visit_objects([](dl_phdr_info* object, size_t,
                   void* context) -> int { return (*static_cast<Visit*>(context))(*object); },
                &visit);
}

bool object_holds(const dl_phdr_info& object, const void* address);
// The path of the object that holds `address`: by default the program's.
const char* path_holding(Scratch& scratch, const void* address);
const char* program_path(Scratch& scratch);

// A child that is forked during a visit would inherit that lock, held for ever. So visits and forks
// give way to each other, for a bounded time.
void begin_fork();
void end_fork(bool in_child);

} // namespace cudashim::shim
