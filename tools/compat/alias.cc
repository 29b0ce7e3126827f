// The file has two segments. The first holds the loader's tables and one stub per function, and the
// second the dynamic section and the addresses that the stubs jump through. Everything is bound
// when the alias is loaded, so a forwarded call costs one indirect jump.
#include "compat/alias.h"

#include "base/arch.h"
#include "compat/alias_code.h"
#include "shim/shared/adapt.h"

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <map>
#include <utility>

namespace cudashim {
namespace {

using Kind = AliasFunction::Kind;

constexpr size_t page_size = arch::largest_page;
constexpr size_t alignment = 32;
constexpr uint16_t hidden_bit = 0x8000;

enum Section {
  none,
  hash,
  dynsym,
  dynstr,
  versym,
  verdef,
  verneed,
  rela,
  rodata,
  text,
  dynamic,
  got,
  names,
  count
};

struct SectionKind {
  const char* name;
  uint32_t type;
  uint64_t flags;
  Section link;
  uint64_t entry_size;
};
constexpr SectionKind section_kinds[count] = {
    {"", SHT_NULL, 0, none, 0},
    {".hash", SHT_HASH, SHF_ALLOC, dynsym, 4},
    {".dynsym", SHT_DYNSYM, SHF_ALLOC, dynstr, sizeof(Elf64_Sym)},
    {".dynstr", SHT_STRTAB, SHF_ALLOC, none, 0},
    {".gnu.version", SHT_GNU_versym, SHF_ALLOC, dynsym, 2},
    {".gnu.version_d", SHT_GNU_verdef, SHF_ALLOC, dynstr, 0},
    {".gnu.version_r", SHT_GNU_verneed, SHF_ALLOC, dynstr, 0},
    {".rela.dyn", SHT_RELA, SHF_ALLOC, dynsym, sizeof(Elf64_Rela)},
    {".rodata", SHT_PROGBITS, SHF_ALLOC, none, 0},
    {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, none, 0},
    {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, dynstr, sizeof(Elf64_Dyn)},
    {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, none, 8},
    {".shstrtab", SHT_STRTAB, 0, none, 0},
};

template <typename T>
void put(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

size_t round_up(size_t size, size_t unit) {
  return (size + unit - 1) / unit * unit;
}

uint32_t sysv_hash(std::string_view name) {
  uint32_t code = 0;
  for (unsigned char c : name) {
    code = (code << 4) + c;
    code = (code ^ (code & 0xf0000000) >> 24) & 0x0fffffff;
  }
  return code;
}

uint16_t position_in(const Strings& list, const std::string& item) {
  return ranges::find(list, item) - list.begin();
}

class Writer {
public:
  // `links` has what the file needs, and its run path.
  Writer(const Alias& alias, Guide links) : alias_(alias), links_(std::move(links)) {}

  // No size depends on an address. So the first pass finds the addresses, and the second uses them.
  std::string write() {
    collect_imports();
    fill_sections();
    lay_out();
    fill_sections();
    return assemble();
  }

private:
  using Import = std::pair<std::string, std::string>; // Name and version.

  inline static const Import adapter{"cudashim_adapt", ""};

  static Import import_of(const AliasFunction& function) {
    return function.target_name.empty() ? Import{"cudashim_trap", ""}
                                        : Import{function.target_name, function.target_version};
  }

  static Import helper_of(const AliasFunction& function) {
    return {function.helper_name, function.helper_version};
  }

  uint64_t slot_of(const Import& import) const { return at_[got] + 8 * imports_.at(import); }

  uint32_t first_import() const { return 1 + alias_.passed_on.size(); }

  void collect_imports() {
    for (const AliasFunction& function : alias_.functions) {
      if (function.kind == Kind::mark)
        continue;
      imports_.emplace(import_of(function), 0);
      if (function.kind == Kind::adapt)
        imports_.emplace(adapter, 0);
      if (!function.helper_name.empty())
        imports_.emplace(helper_of(function), 0);
      needs_runtime_ = needs_runtime_ || function.kind != Kind::forward;
    }
    size_t slot = 0;
    for (auto& [import, index] : imports_) {
      index = slot++;
      if (!import.second.empty())
        add_unique(target_versions_, import.second);
    }
  }

  uint32_t string(const std::string& name) {
    auto [entry, is_new] = strings_.try_emplace(name, bytes_[dynstr].size());
    if (is_new)
      bytes_[dynstr].append(name.c_str(), name.size() + 1);
    return entry->second;
  }

  void fill_sections() {
    for (Section section : {hash, dynsym, versym, verdef, verneed, rela, rodata, text, dynamic})
      bytes_[section].clear();
    string("");
    fill_symbols();
    fill_hash();
    fill_versions();
    fill_dynamic();
    bytes_[got].assign(8 * imports_.size(), '\0');
  }

  void fill_symbols() {
    put(bytes_[dynsym], Elf64_Sym{});
    put(bytes_[versym], uint16_t{VER_NDX_LOCAL});
    // In an old loader, such as glibc 2.17's, a lookup ends in the file that should define the
    // version, unless it meets the symbol there. A local one is met, and then passed over.
    for (const auto& [name, version] : alias_.passed_on) {
      put(bytes_[dynsym],
          Elf64_Sym{string(name), ELF64_ST_INFO(STB_LOCAL, STT_FUNC), 0, text, at_[text], 0});
      put<uint16_t>(bytes_[versym], (2 + position_in(alias_.versions, version)) | hidden_bit);
    }
    constexpr unsigned char global_function = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
    for (const auto& [import, slot] : imports_) {
      put(bytes_[dynsym], Elf64_Sym{string(import.first), global_function, 0, SHN_UNDEF, 0, 0});
      put<uint16_t>(bytes_[versym],
                    import.second.empty() ? VER_NDX_GLOBAL : target_version_index(import.second));
      put(bytes_[rela],
          Elf64_Rela{at_[got] + 8 * slot,
                     ELF64_R_INFO(first_import() + slot, alias_code::slot_relocation), 0});
    }
    for (const AliasFunction& function : alias_.functions) {
      put(bytes_[dynsym], Elf64_Sym{string(function.name), global_function, 0, text,
                                    at_[text] + bytes_[text].size(), alias_code::stub_size});
      put<uint16_t>(bytes_[versym], (2 + position_in(alias_.versions, function.version)) |
                                        (function.is_default ? 0 : hidden_bit));
      bytes_[text] += stub_of(function);
    }
  }

  std::string stub_of(const AliasFunction& function) {
    if (function.kind == Kind::mark)
      return std::string(alias_code::stub_size, '\0');
    uint64_t at = at_[text] + bytes_[text].size();
    uint64_t slot = slot_of(import_of(function));
    if (function.kind == Kind::forward)
      return alias_code::forward(at, slot);
    uint64_t name = at_[dynstr] + string(function.name);
    uint64_t soname = at_[dynstr] + string(alias_.soname);
    if (function.kind == Kind::adapt)
      return alias_code::adapt(at, slot_of(adapter), slot, add_recipe(function, name, soname));
    if (function.kind == Kind::trap)
      return alias_code::trap(at, slot, name, soname, alias_.not_supported);
    return alias_code::text_trap(at, slot, name, soname, at_[dynstr] + string("not supported"));
  }

  // Returns its address. `name` and `soname` are addresses too.
  uint64_t add_recipe(const AliasFunction& function, uint64_t name, uint64_t soname) {
    uint64_t start = at_[rodata] + bytes_[rodata].size();
    auto distance = [start](uint64_t address) { return static_cast<int32_t>(address - start); };
    adapt::Header header{.function = distance(name), .library = distance(soname)};
    if (!function.helper_name.empty())
      header.helper_slot = distance(slot_of(helper_of(function)));
    put(bytes_[rodata], header);
    bytes_[rodata].append(function.recipe, sizeof header);
    return start;
  }

  void fill_hash() {
    uint32_t first = first_import() + imports_.size();
    uint32_t symbols = first + alias_.functions.size();
    std::vector<uint32_t> buckets((symbols - imports_.size()) * 2 - 1), chains(symbols);
    auto enter = [&](uint32_t index, const std::string& name) {
      chains[index] = std::exchange(buckets[sysv_hash(name) % buckets.size()], index);
    };
    for (uint32_t index = 1; index < first_import(); ++index)
      enter(index, alias_.passed_on[index - 1].first);
    for (uint32_t index = first; index < symbols; ++index)
      enter(index, alias_.functions[index - first].name);
    put<uint32_t>(bytes_[hash], buckets.size());
    put(bytes_[hash], symbols);
    for (const auto& table : {buckets, chains})
      for (uint32_t word : table)
        put(bytes_[hash], word);
  }

  uint16_t target_version_index(const std::string& version) const {
    return 2 + alias_.versions.size() + position_in(target_versions_, version);
  }

  void fill_versions() {
    for (size_t index = 0; index <= alias_.versions.size(); ++index) {
      const std::string& name = index == 0 ? alias_.soname : alias_.versions[index - 1];
      Elf64_Verdef entry{VER_DEF_CURRENT, 0, static_cast<uint16_t>(index + 1), 1, sysv_hash(name),
                         sizeof entry,    0};
      entry.vd_flags = index == 0 ? VER_FLG_BASE : 0;
      entry.vd_next = index < alias_.versions.size() ? sizeof entry + sizeof(Elf64_Verdaux) : 0;
      put(bytes_[verdef], entry);
      put(bytes_[verdef], Elf64_Verdaux{string(name), 0});
    }
    if (target_versions_.empty())
      return;
    put(bytes_[verneed],
        Elf64_Verneed{VER_NEED_CURRENT, static_cast<uint16_t>(target_versions_.size()),
                      string(alias_.target_path), sizeof(Elf64_Verneed), 0});
    for (const std::string& name : target_versions_) {
      // Hidden, a need takes that very version only. Otherwise a profiler's unversioned wrapper
      // could satisfy it, and the two would call each other for ever.
      Elf64_Vernaux entry{sysv_hash(name), 0, 0, string(name), 0};
      entry.vna_other = target_version_index(name) | hidden_bit;
      entry.vna_next = name != target_versions_.back() ? sizeof entry : 0;
      put(bytes_[verneed], entry);
    }
  }

  void fill_dynamic() {
    auto entry = [this](int64_t tag, uint64_t value) {
      put(bytes_[dynamic], Elf64_Dyn{tag, {value}});
    };
    for (const std::string& name : links_.needed)
      entry(DT_NEEDED, string(name));
    if (!links_.run_path.empty() || links_.is_runpath)
      entry(links_.is_runpath ? DT_RUNPATH : DT_RPATH, string(links_.run_path));
    if (needs_runtime_)
      entry(DT_NEEDED, string(alias_.runtime_path));
    entry(DT_SONAME, string(alias_.soname));
    entry(DT_HASH, at_[hash]);
    entry(DT_SYMTAB, at_[dynsym]);
    entry(DT_SYMENT, sizeof(Elf64_Sym));
    entry(DT_STRTAB, at_[dynstr]);
    entry(DT_STRSZ, bytes_[dynstr].size());
    entry(DT_RELA, at_[rela]);
    entry(DT_RELASZ, bytes_[rela].size());
    entry(DT_RELAENT, sizeof(Elf64_Rela));
    entry(DT_VERSYM, at_[versym]);
    entry(DT_VERDEF, at_[verdef]);
    entry(DT_VERDEFNUM, alias_.versions.size() + 1);
    if (!target_versions_.empty()) {
      entry(DT_VERNEED, at_[verneed]);
      entry(DT_VERNEEDNUM, 1);
    }
    entry(DT_FLAGS, DF_BIND_NOW);
    entry(DT_NULL, 0);
  }

  void lay_out() {
    for (const SectionKind& kind : section_kinds)
      bytes_[names].append(kind.name, strlen(kind.name) + 1);
    size_t end = sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr);
    for (int section = hash; section < count; ++section) {
      at_[section] = round_up(end, section == dynamic || section == names ? page_size : alignment);
      end = at_[section] + bytes_[section].size();
    }
  }

  std::string assemble() const {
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
    segment(PT_LOAD, alias_.target_path.empty() ? PF_R : PF_R | PF_X, 0,
            at_[text] + bytes_[text].size(), page_size);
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
      uint32_t info = section == verdef    ? alias_.versions.size() + 1
                      : section == verneed ? !target_versions_.empty()
                      : section == dynsym  ? first_import()
                                           : 0;
      put(file, Elf64_Shdr{name, kind.type, kind.flags, kind.flags ? at_[section] : 0, at_[section],
                           bytes_[section].size(), static_cast<uint32_t>(kind.link), info,
                           section == none ? 0U : 8U, kind.entry_size});
      name += strlen(kind.name) + 1;
    }
    return file;
  }

  static constexpr int segment_count = 5;

  const Alias& alias_;
  Guide links_;
  std::map<Import, size_t> imports_; // To its slot in the GOT.
  Strings target_versions_;
  bool needs_runtime_ = false;
  std::map<std::string, uint32_t> strings_;
  std::string bytes_[count];
  uint64_t at_[count] = {}; // An offset in the file is also the address.
};

} // namespace

std::string write_alias(const Alias& alias) {
  return Writer(alias, {{alias.target_path}}).write();
}

std::string Guide::mark() const {
  return "cudashim_guide_" +
         digest(cat(join(needed, "\n"), '\n', run_path, is_runpath ? "1" : "0"));
}

std::string write_guide(const Guide& guide) {
  Alias file{.soname = guide.mark(), .versions = {guide_mark}};
  file.functions.push_back({Kind::mark, guide.mark(), guide_mark});
  return Writer(file, guide).write();
}

} // namespace cudashim
