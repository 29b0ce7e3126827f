#include "shim/load/old_loader.h"

#include "shim/base/next.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/log/trail.h"

#include <gnu/libc-version.h>

namespace cudashim::shim {
namespace {

// An error is put back as the name of a symbol that dlsym misses. The dlerror hook takes it out.
constexpr View error_opens = "<cudashim error>", error_closes = "</cudashim error>";

std::atomic<bool> prepared;
std::atomic<const char*> leftover;

bool loader_is_old() {
  return glibc_minor() < 23;
}

// Read from the start of the loader's own state, since dl_iterate_phdr would take its lock.
unsigned count_objects() {
  struct Namespace {
    const link_map* first;
    unsigned count;
  };
  const auto* base = NEXT_AS(Namespace, "_rtld_global", nullptr);
  return base && base->first == program_link_map() ? base->count : ~0U;
}

bool may_not_be_unloaded(const dl_phdr_info& object) {
  const ElfW(Phdr)* segment = segment_of(object, PT_DYNAMIC);
  if (!segment)
    return false;
  const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != DT_FLAGS_1)
    ++entry;
  return entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NODELETE);
}

} // namespace

unsigned prepare_old_loader(const Load& load) {
  if (!process.redirects || (load.mode & RTLD_NOLOAD) || !loader_is_old())
    return ~0U;
  // librt and its libpthread are of that kind, and every CUDA library needs them.
  if (!prepared.exchange(true)) {
    // A program may have brought a glibc of its own.
    View libc = object_holding(reinterpret_cast<void*>(NEXT(gnu_get_libc_version)))->l_name;
    libc.remove_suffix(base_name(libc).size());
    Scratch scratch;
    if (Text path = scratch.text(); (path << libc << "librt.so.1").whole())
      NEXT(dlopen)(path.c_str(), RTLD_LAZY);
  }
  return count_objects();
}

void check_for_leftovers(unsigned count_before) {
  if (count_before == ~0U || count_objects() <= count_before)
    return;
  // What another thread has loaded meanwhile is new too, but is seldom of that kind.
  unsigned index = 0;
  for_each_object([&](const dl_phdr_info& object) {
    if (index++ >= count_before && may_not_be_unloaded(object))
      leftover = object.dlpi_name;
    return false;
  });
}

const char* leftover_in_way(const Load& load) {
  if (leftover || !loader_is_old() || load.name_space == LM_ID_NEWLM)
    return leftover;
  // A C++ library gains the mark only while it is being linked, and its file does not show it.
  Load probe = load;
  probe.mode = RTLD_LAZY | RTLD_NOLOAD;
  return open_for_real(probe) ? load.name : nullptr;
}

bool put_error_back(Scratch& scratch, View error) {
  if (!loader_is_old())
    return false;
  Text symbol = scratch.text(error_opens.size() + error.size() + error_closes.size() + 1);
  return (symbol << error_opens << error << error_closes).whole() &&
         !NEXT(dlsym)(RTLD_DEFAULT, symbol.c_str());
}

} // namespace cudashim::shim

using namespace cudashim::shim;

HOOK char* dlerror() noexcept {
  auto* real = NEXT(dlerror); // Null without libdl, before glibc 2.34.
  char* text = real ? real() : nullptr;
  if (text)
    trail_error(text, __builtin_return_address(0));
  size_t start = view(text).find(error_opens), end = view(text).rfind(error_closes);
  if (!text || start == View::npos || end == View::npos)
    return text;
  text[end] = '\0';
  return text + start + error_opens.size();
}
