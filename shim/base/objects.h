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

// Calls `visit` for each object that was loaded since the last call with this `loads_seen`, in load
// order. After a dlclose a few older ones may come too. `held` is any object of the program's
// namespace that cannot be closed meanwhile: the nearer it is to the end, the less this costs.
//
// The loader appends new objects and counts them, so they are the last in its list. The list is
// walked from within for_each_object, whose lock dlclose needs to unmap or unlink an object.
template <typename Visit>
void for_each_recent_object(uint64_t& loads_seen, const link_map* held, Visit visit) {
  for_each_object([&](const dl_phdr_info& program) {
    uint64_t count = loads_seen ? program.dlpi_adds - loads_seen : UINT64_MAX;
    loads_seen = program.dlpi_adds;
    const link_map* object = count > 0 ? held : nullptr;
    while (object && object->l_next)
      object = object->l_next;
    for (; count > 1 && object->l_prev; --count)
      object = object->l_prev;
    for (; object; object = object->l_next)
      visit(*object);
    return true;
  });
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
