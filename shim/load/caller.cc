// A wrapper that simply called dlopen would become its caller, and the real caller's RUNPATH and
// $ORIGIN would be lost. So dlopen is entered with a return address inside the real caller's
// object, at a `ret` that leads back to the shim. On aarch64 that takes a whole epilogue.
//
// That `ret` must have no unwind entry. A constructor may take a backtrace, and an entry would have
// the unwinder read a frame that is not there. Without one the backtrace just ends.
#include "shim/load/caller.h"

#include "shim/arch/arch.h"
#include "shim/base/next.h"
#include "shim/base/objects.h"

#include <dlfcn.h>

namespace cudashim::shim {
namespace {

// The first of `bytes` in readable code within [from, to), as an offset into the object, or 0.
ElfW(Addr) find_in_code(const dl_phdr_info& object, ElfW(Addr) from, ElfW(Addr) to, View bytes) {
  for (int index = 0; index < object.dlpi_phnum; ++index) {
    const ElfW(Phdr)& segment = object.dlpi_phdr[index];
    ElfW(Addr) start = from > segment.p_vaddr ? from : segment.p_vaddr;
    ElfW(Addr) end = segment.p_vaddr + segment.p_filesz;
    end = to < end ? to : end;
    if (segment.p_type != PT_LOAD || (~segment.p_flags & (PF_R | PF_X)) || start >= end)
      continue;
    size_t at =
        View(reinterpret_cast<const char*>(object.dlpi_addr + start), end - start).find(bytes);
    if (at != View::npos)
      return start + at;
  }
  return 0;
}

// The C runtime's _init and _fini have no unwind entry.
const char* ret_of_init_or_fini(const link_map& object) {
  constexpr size_t longest = 48, page = 4096;
  for (const ElfW(Dyn)* entry = object.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_INIT && entry->d_tag != DT_FINI)
      continue;
    ElfW(Addr) start = object.l_addr + entry->d_un.d_ptr;
    size_t in_page = page - start % page;
    View code(reinterpret_cast<const char*>(start), in_page < longest ? in_page : longest);
    for (const Epilogue& epilogue : runtime_epilogues)
      if (size_t at = code.find(epilogue.code); at != View::npos)
        return code.data() + at + epilogue.entry;
  }
  return nullptr;
}

// Any byte that reads as `ret` will do, if it lies between or outside the unwind entries, or in a
// function that never moves the stack: such an entry has no rules, and holds for us too.
ElfW(Addr) any_safe_ret(const dl_phdr_info& object) {
  const ElfW(Phdr)* index = segment_of(object, PT_GNU_EH_FRAME);
  ElfW(Addr) uncovered = 0;
  if (index) {
    // Version 1 with the encodings that every linker uses: pairs of 32-bit offsets, sorted.
    const char* header = reinterpret_cast<const char*>(object.dlpi_addr + index->p_vaddr);
    if (View(header, 4) != "\x01\x1b\x03\x3b")
      return 0;
    const auto* words = reinterpret_cast<const int32_t*>(header);
    for (const int32_t* pair = words + 3; pair != words + 3 + 2 * words[2]; pair += 2) {
      ElfW(Addr) start = index->p_vaddr + pair[0];
      // An unwinder looks one byte before a return address.
      if (ElfW(Addr) at = find_in_code(object, uncovered + 1, start, lone_return))
        return at;
      const auto* entry = reinterpret_cast<const uint32_t*>(header + pair[1]);
      uncovered = start + entry[3];
      View rules(reinterpret_cast<const char*>(entry + 4), entry[0] - 12);
      if (rules.find_first_not_of('\0') == View::npos)
        if (ElfW(Addr) at = find_in_code(object, start + 1, uncovered, lone_return))
          return at;
    }
  }
  return find_in_code(object, uncovered + 1, ~ElfW(Addr){0}, lone_return);
}

// The folders that the loader searches on behalf of `object`, in order. Null on failure.
const Dl_serinfo* search_list(Scratch& scratch, const link_map* object) {
  void* handle = const_cast<link_map*>(object);
  Dl_serinfo size{};
  if (NEXT(dlinfo)(handle, RTLD_DI_SERINFOSIZE, &size) != 0)
    return nullptr;
  auto* list = reinterpret_cast<Dl_serinfo*>(scratch.bytes(size.dls_size + sizeof size));
  return list && NEXT(dlinfo)(handle, RTLD_DI_SERINFO, &(*list = size)) == 0 ? list : nullptr;
}

// Passes over a folder that the list has named before. "" at the end.
View next_folder(const Dl_serinfo& list, unsigned& place) {
  const Dl_serpath* folders = list.dls_serpath;
  while (place < list.dls_cnt) {
    View folder = folders[place].dls_name;
    unsigned first = 0;
    while (folders[first].dls_name != folder)
      ++first;
    if (first == place++)
      return folder;
  }
  return "";
}

} // namespace

bool searches_as_shim_does(const void* caller, View name) {
  Scratch scratch;
  const Dl_serinfo* theirs = search_list(scratch, object_holding(caller));
  const Dl_serinfo* ours = search_list(scratch, own_link_map());
  if (contains(name, "$") || !theirs || !ours)
    return false;
  unsigned their_place = 0, our_place = 0;
  for (;;) {
    View folder = next_folder(*ours, our_place);
    if (folder != next_folder(*theirs, their_place))
      return false;
    if (folder.empty())
      return true;
  }
}

const void* find_ret_instruction(const void* caller) {
  if (shadow_stack_is_on())
    return nullptr;
  const link_map* home = object_holding(caller);
  if (const char* ret = ret_of_init_or_fini(*home))
    return ret;
  if (lone_return.empty())
    return nullptr;
  ElfW(Addr) at = 0;
  for_each_object([&](const dl_phdr_info& object) {
    bool found = object.dlpi_addr == home->l_addr && object.dlpi_name == home->l_name;
    at = found ? any_safe_ret(object) : 0;
    return found;
  });
  return at ? reinterpret_cast<const void*>(home->l_addr + at) : nullptr;
}

} // namespace cudashim::shim
