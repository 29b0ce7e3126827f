// dlsym cannot serve the hooks: it takes the loader's lock, allocates, and discards an error that
// the program has yet to read. Calling it for every hook at start would slow every process. So the
// objects after the shim are searched here. Those up to libc were loaded at start and never go.
#include "shim/base/next.h"

#include "shim/base/text.h"

#include <gnu/libc-version.h>
#include <sys/auxv.h>

namespace cudashim::shim {
namespace {

struct Tables {
  const ElfW(Sym) * symbols;
  const char* strings;
  const uint32_t *gnu_hash, *sysv_hash;
  const ElfW(Half) * versions;
  const char* definitions;
};

Tables tables_of(const link_map* object) {
  Tables tables{};
  for (const ElfW(Dyn)* entry = object->l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    ElfW(Addr) address = address_in(*entry, object->l_addr);
    auto set = [address]<typename Table>(Table& table) {
      table = reinterpret_cast<Table>(address);
    };
    switch (entry->d_tag) {
    case DT_SYMTAB:
      set(tables.symbols);
      break;
    case DT_STRTAB:
      set(tables.strings);
      break;
    case DT_GNU_HASH:
      set(tables.gnu_hash);
      break;
    case DT_HASH:
      set(tables.sysv_hash);
      break;
    case DT_VERSYM:
      set(tables.versions);
      break;
    case DT_VERDEF:
      set(tables.definitions);
      break;
    default:
      break;
    }
  }
  return tables;
}

bool has_version(const Tables& tables, uint32_t index, const char* wanted) {
  ElfW(Half) version = tables.versions ? tables.versions[index] : VER_NDX_GLOBAL;
  if (!wanted || version <= VER_NDX_GLOBAL)
    return (version & 0x8000) == 0;
  for (const char* at = tables.definitions; at;) {
    const auto* definition = reinterpret_cast<const ElfW(Verdef)*>(at);
    const auto* name = reinterpret_cast<const ElfW(Verdaux)*>(at + definition->vd_aux);
    if (definition->vd_ndx == (version & 0x7fff))
      return View(tables.strings + name->vda_name) == wanted;
    at = definition->vd_next ? at + definition->vd_next : nullptr;
  }
  return false;
}

const ElfW(Sym) * lookup(const Tables& tables, View name, const char* version) {
  auto matches = [&](uint32_t index) {
    const ElfW(Sym)& symbol = tables.symbols[index];
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
           tables.strings + symbol.st_name == name && has_version(tables, index, version);
  };
  if (const uint32_t* header = tables.gnu_hash; header && header[0] != 0) {
    uint32_t code = 5381;
    for (char c : name)
      code = code * 33 + static_cast<unsigned char>(c);
    const uint32_t* buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header);
    const uint32_t* chain = buckets + header[0] - header[1];
    for (uint32_t index = buckets[code % header[0]]; index != 0; ++index) {
      if ((chain[index] | 1) == (code | 1) && matches(index))
        return &tables.symbols[index];
      if (chain[index] & 1)
        break;
    }
  } else if (tables.sysv_hash) {
    for (uint32_t index = 1; index < tables.sysv_hash[1]; ++index)
      if (matches(index))
        return &tables.symbols[index];
  }
  return nullptr;
}

} // namespace

long glibc_minor() {
  View version = NEXT(gnu_get_libc_version)();
  take_until(version, ".");
  return parse_number(take_until(version, "."));
}

const link_map* program_link_map() {
  if (runs_on_glibc())
    return _r_debug.r_map;
  // Every loader leaves its list in the program's DT_DEBUG entry.
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR));
  ElfW(Addr) base = 0, dynamic = 0;
  for (const ElfW(Phdr)* segment = segments; segment != segments + getauxval(AT_PHNUM); ++segment) {
    if (segment->p_type == PT_PHDR)
      base = reinterpret_cast<ElfW(Addr)>(segments) - segment->p_vaddr;
    if (segment->p_type == PT_DYNAMIC)
      dynamic = segment->p_vaddr;
  }
  const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base + dynamic);
  for (; dynamic && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
      return reinterpret_cast<const r_debug*>(entry->d_un.d_ptr)->r_map;
  return nullptr;
}

const link_map* own_link_map() {
  const link_map* object = program_link_map();
  while (object && object->l_ld != _DYNAMIC)
    object = object->l_next;
  return object;
}

void* find_next(const char* name, const char* version) {
  const link_map* own = own_link_map();
  // A shim that was linked or opened, not preloaded, may stand after libc.
  const link_map* after_own = own ? own->l_next : nullptr;
  for (const link_map* object : {after_own, program_link_map()}) {
    for (; object; object = object->l_next) {
      const ElfW(Sym)* symbol =
          object == own || !object->l_prev ? nullptr : lookup(tables_of(object), name, version);
      if (!symbol)
        continue;
      void* address = reinterpret_cast<void*>(object->l_addr + symbol->st_value);
      bool indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
      return indirect ? reinterpret_cast<void* (*)(uint64_t)>(address)(getauxval(AT_HWCAP))
                      : address;
    }
  }
  return nullptr;
}

} // namespace cudashim::shim
