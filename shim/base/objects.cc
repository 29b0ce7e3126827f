#include "shim/base/objects.h"

#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/base/sys.h"

#include <dlfcn.h>

namespace cudashim::shim {
namespace {

std::atomic<int> visits, forks;
// Counts this thread's own visit or fork: a fork handler may load, and a signal handler may fork.
THREAD_LOCAL int depth;

// False if the wait ran out.
bool give_way(const std::atomic<int>& others, int& naps_left) {
  for (timespec nap{0, 50000}; others > 0; sys(SYS_nanosleep, &nap, 0))
    if (--naps_left < 0)
      return false;
  return true;
}

constexpr int most_naps = 10000;

} // namespace

void visit_objects(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
  auto* iterate = NEXT(dl_iterate_phdr);
  int naps_left = depth++ == 0 ? most_naps : 0;
  for (++visits; forks > 0 && naps_left > 0; ++visits) {
    --visits;
    give_way(forks, naps_left);
  }
  iterate(visit, context);
  --visits;
  --depth;
}

void begin_fork() {
  int naps_left = depth++ == 0 ? most_naps : 0;
  ++forks;
  give_way(visits, naps_left);
}

void end_fork(bool in_child) {
  --depth;
  --forks;
  if (in_child && depth == 0)
    visits = forks = 0;
}

const ElfW(Phdr) * segment_of(const dl_phdr_info& object, ElfW(Word) type) {
  for (int index = 0; index < object.dlpi_phnum; ++index)
    if (object.dlpi_phdr[index].p_type == type)
      return &object.dlpi_phdr[index];
  return nullptr;
}

const link_map* object_holding(const void* address) {
  // glibc 2.35's struct dl_find_object. dladdr1 is slower, since it also looks for a symbol.
  struct Found {
    uint64_t flags;
    void *start, *end;
    link_map* object;
    uint64_t rest[12];
  } found;
  Dl_info symbol;
  using Find = int(const void*, Found*);
  bool known = glibc_minor() >= 35
                   ? NEXT_AS(Find, "_dl_find_object", nullptr)(address, &found) == 0
                   : NEXT(dladdr1)(address, &symbol, reinterpret_cast<void**>(&found.object),
                                   RTLD_DL_LINKMAP) != 0;
  return known ? found.object : program_link_map();
}

const char* path_holding(Scratch& scratch, const void* address) {
  const char* path = object_holding(address)->l_name;
  return *path ? path : program_path(scratch);
}

} // namespace cudashim::shim
