// Fills an alias's sections: its symbols with their versions, and one stub for each function. A
// stub jumps through a slot that is filled at load time, so a forwarded call costs one jump.
#include "compat/alias.h"

#include "compat/alias_code.h"
#include "compat/library_file.h"
#include "shim/shared/adapt.h"

#include <elf.h>
#include <map>
#include <utility>

namespace cudashim {
namespace {

using Kind = AliasFunction::Kind;

constexpr uint16_t hidden_bit = 0x8000;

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

class Writer : LibraryFile {
public:
  explicit Writer(const Alias& alias) : alias_(alias) {}

  // No size depends on an address. So the first pass finds the addresses, and the second uses them.
  std::string write() {
    collect_imports();
    fill_sections();
    lay_out();
    fill_sections();
    info_[dynsym] = first_import();
    info_[verdef] = alias_.versions.size() + 1;
    info_[verneed] = !target_versions_.empty();
    return assemble(!alias_.target_path.empty());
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
    // A symbol that is passed on is listed as local. Without that, an old loader such as glibc
    // 2.17's would end its lookup in this file, because this file defines the version.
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
      // The need is hidden, so that only this very version meets it. Otherwise a profiler's
      // unversioned wrapper could, and the two would call each other for ever.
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
    for (const std::string& name : alias_.needed)
      entry(DT_NEEDED, string(name));
    if (!alias_.run_path.empty() || alias_.is_runpath)
      entry(alias_.is_runpath ? DT_RUNPATH : DT_RPATH, string(alias_.run_path));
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

  const Alias& alias_;
  std::map<Import, size_t> imports_; // To its slot in the GOT.
  Strings target_versions_;
  bool needs_runtime_ = false;
  std::map<std::string, uint32_t> strings_;
};

} // namespace

std::string write_alias(const Alias& alias) {
  return Writer(alias).write();
}

} // namespace cudashim
