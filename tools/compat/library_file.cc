#include "compat/library_file.h"

#include "base/arch.h"

#include <cstring>

namespace cudashim {
namespace {

constexpr size_t page_size = arch::largest_page;
constexpr int segment_count = 5;

struct SectionKind {
  const char* name;
  uint32_t type;
  uint64_t flags;
  LibraryFile::Section link;
  uint64_t entry_size;
};
constexpr SectionKind section_kinds[] = {
    {"", SHT_NULL, 0, LibraryFile::none, 0},
    {".hash", SHT_HASH, SHF_ALLOC, LibraryFile::dynsym, 4},
    {".dynsym", SHT_DYNSYM, SHF_ALLOC, LibraryFile::dynstr, sizeof(Elf64_Sym)},
    {".dynstr", SHT_STRTAB, SHF_ALLOC, LibraryFile::none, 0},
    {".gnu.version", SHT_GNU_versym, SHF_ALLOC, LibraryFile::dynsym, 2},
    {".gnu.version_d", SHT_GNU_verdef, SHF_ALLOC, LibraryFile::dynstr, 0},
    {".gnu.version_r", SHT_GNU_verneed, SHF_ALLOC, LibraryFile::dynstr, 0},
    {".rela.dyn", SHT_RELA, SHF_ALLOC, LibraryFile::dynsym, sizeof(Elf64_Rela)},
    {".rodata", SHT_PROGBITS, SHF_ALLOC, LibraryFile::none, 0},
    {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, LibraryFile::none, 0},
    {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, LibraryFile::dynstr, sizeof(Elf64_Dyn)},
    {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, LibraryFile::none, 8},
    {".shstrtab", SHT_STRTAB, 0, LibraryFile::none, 0},
};

size_t round_up(size_t size, size_t unit) {
  return (size + unit - 1) / unit * unit;
}

} // namespace

void LibraryFile::lay_out() {
  for (const SectionKind& kind : section_kinds)
    bytes_[names].append(kind.name, strlen(kind.name) + 1);
  size_t end = sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr);
  for (int section = hash; section < count; ++section) {
    at_[section] = round_up(end, section == dynamic || section == names ? page_size : 32);
    end = at_[section] + bytes_[section].size();
  }
}

std::string LibraryFile::assemble(bool has_code) const {
  Elf64_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    ET_DYN,
                    arch::elf_machine,
                    EV_CURRENT};
  header.e_phoff = header.e_ehsize = sizeof header;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = segment_count;
  header.e_shoff = round_up(at_[names] + bytes_[names].size(), 8);
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = count;
  header.e_shstrndx = names;
  std::string file;
  put(file, header);

  auto segment = [&file](uint32_t type, uint32_t flags, uint64_t start, uint64_t end,
                         uint64_t unit) {
    put(file, Elf64_Phdr{type, flags, start, start, start, end - start, end - start, unit});
  };
  // A guide has no code, and so loads from a noexec mount too.
  segment(PT_LOAD, has_code ? PF_R | PF_X : PF_R, 0, at_[text] + bytes_[text].size(), page_size);
  segment(PT_LOAD, PF_R | PF_W, at_[dynamic], at_[names], page_size);
  segment(PT_DYNAMIC, PF_R | PF_W, at_[dynamic], at_[dynamic] + bytes_[dynamic].size(), 8);
  segment(PT_GNU_RELRO, PF_R, at_[dynamic], at_[names], 1);
  segment(PT_GNU_STACK, PF_R | PF_W, 0, 0, 16);

  for (int section = hash; section < count; ++section) {
    file.resize(at_[section]);
    file += bytes_[section];
  }
  file.resize(header.e_shoff);
  uint32_t name = 0;
  for (int section = none; section < count; ++section) {
    const SectionKind& kind = section_kinds[section];
    put(file, Elf64_Shdr{name, kind.type, kind.flags, kind.flags ? at_[section] : 0, at_[section],
                         bytes_[section].size(), static_cast<uint32_t>(kind.link), info_[section],
                         section == none ? 0U : 8U, kind.entry_size});
    name += strlen(kind.name) + 1;
  }
  return file;
}

} // namespace cudashim
