// A wrapper that simply called dlopen would become its caller, and the real caller's RUNPATH and
// $ORIGIN would be lost. So dlopen is entered with a return address inside the real caller's
// object, at a `ret` that leads back to the shim.
//
// That `ret` must have no unwind entry. A constructor may take a backtrace, and an entry would have
// the unwinder read a frame that is not there. Without one the backtrace just ends.
#include "load/caller.h"

#include "base/objects.h"

namespace cudashim::shim {
namespace {

bool shadow_stack_is_on() {
  uint64_t pointer = 0;
  // rdsspq %rax, which does nothing where shadow stacks are off or unknown.
  asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
  return pointer != 0;
}

const ElfW(Phdr) * segment_of(const dl_phdr_info& object, ElfW(Word) type) {
  for (int index = 0; index < object.dlpi_phnum; ++index)
    if (object.dlpi_phdr[index].p_type == type)
      return &object.dlpi_phdr[index];
  return nullptr;
}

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

// The C runtime's _init and _fini have no unwind entry, and end in `add $8, %rsp; ret`.
ElfW(Addr) ret_of_init_or_fini(const dl_phdr_info& object) {
  const ElfW(Phdr)* dynamic = segment_of(object, PT_DYNAMIC);
  if (!dynamic)
    return 0;
  constexpr View epilogue = "\x48\x83\xc4\x08\xc3";
  const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + dynamic->p_vaddr);
  for (; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_INIT || entry->d_tag == DT_FINI)
      if (ElfW(Addr) at = find_in_code(object, entry->d_un.d_ptr, entry->d_un.d_ptr + 48, epilogue))
        return at + epilogue.size() - 1;
  return 0;
}

// Any byte that reads as `ret` will do, if it lies between or outside the unwind entries.
ElfW(Addr) ret_without_unwind_entry(const dl_phdr_info& object) {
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
      if (ElfW(Addr) at = find_in_code(object, uncovered + 1, start, "\xc3"))
        return at;
      uncovered = start + reinterpret_cast<const uint32_t*>(header + pair[1])[3];
    }
  }
  return find_in_code(object, uncovered + 1, ~ElfW(Addr){0}, "\xc3");
}

} // namespace

const void* find_ret_instruction(const void* caller) {
  if (shadow_stack_is_on())
    return nullptr;
  // glibc takes a caller in no object, such as generated code, to be the program.
  dl_phdr_info home{};
  for_each_object([&](const dl_phdr_info& object) {
    bool found = object_holds(object, caller);
    if (found || !home.dlpi_phdr)
      home = {object.dlpi_addr, object.dlpi_name, object.dlpi_phdr, object.dlpi_phnum};
    return found;
  });
  ElfW(Addr) at = ret_of_init_or_fini(home);
  at = at ? at : ret_without_unwind_entry(home);
  return at ? reinterpret_cast<const void*>(home.dlpi_addr + at) : nullptr;
}

} // namespace cudashim::shim
