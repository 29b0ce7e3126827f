#include "base/objects.h"

#include "base/next.h"
#include "base/sys.h"

#include <sys/auxv.h>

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

bool object_holds(const dl_phdr_info& object, const void* address) {
  ElfW(Addr) offset = reinterpret_cast<ElfW(Addr)>(address) - object.dlpi_addr;
  for (int index = 0; index < object.dlpi_phnum; ++index)
    if (const ElfW(Phdr)& segment = object.dlpi_phdr[index];
        segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz)
      return true;
  return false;
}

const char* path_holding(Scratch& scratch, const void* address) {
  Text path = scratch.text();
  for_each_object([&](const dl_phdr_info& object) {
    bool found = object_holds(object, address);
    path << (found ? object.dlpi_name : "");
    return found;
  });
  return path.size() > 0 ? path.c_str() : program_path(scratch);
}

const char* program_path(Scratch& scratch) {
  // Under `ld.so PROGRAM` there is no interpreter, and the kernel knows only of the loader.
  if (getauxval(AT_BASE) == 0)
    return view(program_invocation_name).data();
  char* path = scratch.bytes(path_limit);
  long size = sys(SYS_readlink, "/proc/self/exe", path, path_limit - 1);
  if (size <= 0)
    return view(reinterpret_cast<const char*>(getauxval(AT_EXECFN))).data();
  path[size] = '\0';
  return path;
}

} // namespace cudashim::shim
