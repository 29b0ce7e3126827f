// The objects that are loaded in this process.
#pragma once

#include "shim/base/scratch.h"

#include <link.h>

namespace cudashim::shim {

void visit_objects(int (*visit)(dl_phdr_info*, size_t, void*), void* context);

// Calls `visit` for each object in load order, the program first, until it returns true. It runs
// under a lock of the loader's, so never on a launch path. Nor on a load that worked and brought
// nothing new: the real dlopen then leaves that lock alone, and its holder may be waiting for us,
// as a Python callback of dl_iterate_phdr waits for the interpreter's lock.
template <typename Visit>
void for_each_object(Visit visit) {
  visit_objects([](dl_phdr_info* object, size_t,
                   void* context) -> int { return (*static_cast<Visit*>(context))(*object); },
                &visit);
}

// Null if it has none.
const ElfW(Phdr) * segment_of(const dl_phdr_info& object, ElfW(Word) type);
// The object that holds `address`. As in glibc, generated code counts as the program's.
const link_map* object_holding(const void* address);
const char* path_holding(Scratch& scratch, const void* address);

// A child that is forked during a visit would inherit that lock, held for ever. So visits and forks
// give way to each other, for a bounded time.
void begin_fork();
void end_fork(bool in_child);

} // namespace cudashim::shim
