#include "base/snapshot.h"
#include "elf/definitions.h"
#include "elf/file.h"
#include "elf/reader.h"

#include <map>

namespace cudashim::elf {
namespace {

constexpr uint64_t most_symbols = 4 << 20;

struct GnuHashHeader {
  uint32_t buckets, first_hashed, bloom_words, shift;
};

std::vector<uint32_t> read_words(Reader& file, uint64_t offset, uint64_t count) {
  if (count > most_symbols || count * 4 > file.size())
    throw Damaged{"its hash table is too large"};
  std::vector<uint32_t> words(count);
  file.read(offset, words.data(), count * 4);
  return words;
}

// No dynamic entry gives the number of symbols. It is the end of the hash table's last chain.
uint64_t count_symbols(Image& image) {
  Reader& file = image.file;
  if (auto table = image.value(DT_HASH))
    return file.at<uint32_t>(image.offset_of(*table) + 4);
  auto table = image.value(DT_GNU_HASH);
  if (!table)
    return 0;
  auto header = file.at<GnuHashHeader>(image.offset_of(*table));
  uint64_t buckets = image.offset_of(*table) + sizeof header + uint64_t{8} * header.bloom_words;
  uint64_t last = 0;
  for (uint32_t start : read_words(file, buckets, header.buckets))
    last = std::max<uint64_t>(last, start);
  if (last < header.first_hashed) {
    // Nothing is exported, and then `first_hashed` may not cover the imports. The strings come
    // next.
    uint64_t symbols = image.value(DT_SYMTAB).value_or(0);
    uint64_t strings = image.value(DT_STRTAB).value_or(0);
    return header.first_hashed == 1 && strings > symbols ? (strings - symbols) / sizeof(Elf64_Sym)
                                                         : header.first_hashed;
  }
  uint64_t chains = buckets + uint64_t{4} * header.buckets;
  while (last < most_symbols && !(file.at<uint32_t>(chains + 4 * (last - header.first_hashed)) & 1))
    ++last;
  return last + 1;
}

Symbols read_symbols(Image& image, bool defined) {
  auto table = image.value(DT_SYMTAB);
  if (!table)
    return {};
  uint64_t count = count_symbols(image);
  if (count > most_symbols)
    throw Damaged{"it has more than 4 million symbols"};
  std::map<uint16_t, VersionEntry> versions;
  for (const VersionEntry& version : defined ? defined_versions(image) : needed_versions(image))
    versions.emplace(version.index, version);
  auto version_table = image.value(DT_VERSYM);

  Symbols symbols;
  std::vector<Elf64_Sym> batch;
  for (uint64_t first = 0; first < count; first += batch.size()) {
    batch.resize(std::min<uint64_t>(count - first, 4096));
    image.file.read(image.offset_of(*table) + first * sizeof(Elf64_Sym), batch.data(),
                    batch.size() * sizeof(Elf64_Sym));
    for (const Elf64_Sym& entry : batch) {
      // A version's own name stands in the table as an absolute symbol.
      if ((entry.st_shndx != SHN_UNDEF) != defined || entry.st_shndx == SHN_ABS ||
          ELF64_ST_BIND(entry.st_info) == STB_LOCAL)
        continue;
      int type = ELF64_ST_TYPE(entry.st_info);
      Symbol symbol{image.string(entry.st_name)};
      symbol.is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
      symbol.weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK;
      uint64_t index = first + (&entry - batch.data());
      uint16_t code =
          version_table ? image.file.at<uint16_t>(image.offset_of(*version_table) + 2 * index) : 0;
      if (auto version = versions.find(code & 0x7fff); version != versions.end()) {
        symbol.version = version->second.name;
        symbol.file = version->second.file;
        symbol.hidden = code & 0x8000;
      }
      image.file.count_text(symbol.version.size() + symbol.file.size());
      symbols.push_back(std::move(symbol));
    }
  }
  return symbols;
}

Symbols symbols_of(const std::string& path, bool defined) {
  try {
    Reader reader(path);
    Image image(reader);
    return read_symbols(image, defined);
  } catch (const Damaged&) {
    return {};
  }
}

Symbols read_imports(const std::string& path) {
  return symbols_of(path, false);
}

} // namespace

Symbols imports(const std::string& path) {
  return Snapshot::answer<read_imports>(path);
}

Symbols exports(const std::string& path) {
  return symbols_of(path, true);
}

Definitions::Name::Name(std::string_view name) {
  for (unsigned char letter : name)
    hash = hash * 33 + letter;
}

Definitions::Definitions(const std::string& path) {
  try {
    Reader reader(path);
    Image image(reader);
    if (auto table = image.value(DT_GNU_HASH)) {
      auto header = reader.at<GnuHashHeader>(image.offset_of(*table));
      uint64_t at = image.offset_of(*table) + sizeof header + uint64_t{8} * header.bloom_words;
      first_hashed_ = header.first_hashed;
      buckets_ = read_words(reader, at, header.buckets);
      if (!buckets_.empty() && ranges::max(buckets_) != 0)
        chains_ = read_words(reader, at + uint64_t{4} * header.buckets,
                             count_symbols(image) - first_hashed_);
      return;
    }
    for (const Symbol& symbol : read_symbols(image, true))
      hashes_.push_back(Name(symbol.name).hash);
    ranges::sort(hashes_);
  } catch (const Damaged&) {
    is_damaged_ = true;
  }
}

bool Definitions::has(Name name) const {
  if (is_damaged_ || buckets_.empty())
    return is_damaged_ || ranges::binary_search(hashes_, name.hash);
  uint32_t start = buckets_[name.hash % buckets_.size()];
  // A chain's entry is a hash whose lowest bit tells whether the chain ends there.
  for (size_t at = start - first_hashed_; start != 0 && at < chains_.size(); ++at) {
    if ((chains_[at] | 1) == (name.hash | 1))
      return true;
    if (chains_[at] & 1)
      break;
  }
  return false;
}

Exports::Exports(const std::string& path) : symbols_(exports(path)) {
  for (size_t at = 0; at < symbols_.size(); ++at)
    by_hash_.emplace_back(std::hash<std::string>()(symbols_[at].name), at);
  ranges::sort(by_hash_);
}

std::vector<const Symbol*> Exports::named(const std::string& name) const {
  std::vector<const Symbol*> all;
  size_t hash = std::hash<std::string>()(name);
  for (auto entry = ranges::lower_bound(by_hash_, std::pair(hash, size_t{0}));
       entry != by_hash_.end() && entry->first == hash; ++entry)
    if (symbols_[entry->second].name == name)
      all.push_back(&symbols_[entry->second]);
  return all;
}

const Symbol* Exports::find(const std::string& name, const std::string& version) const {
  const Symbol* found = nullptr;
  for (const Symbol* symbol : named(name))
    if (symbol->version == version || (!found && !symbol->hidden))
      found = symbol;
  return found;
}

Strings Exports::functions() const {
  Strings names;
  for (const Symbol& symbol : symbols_)
    if (symbol.is_function && !symbol.hidden)
      names.push_back(symbol.name);
  ranges::sort(names);
  return names;
}

Strings Exports::lacking(const Symbols& symbols) const {
  Strings names;
  for (const Symbol& symbol : symbols)
    if (!symbol.weak && !find(symbol.name, symbol.version))
      names.push_back(symbol.name);
  return names;
}

} // namespace cudashim::elf
