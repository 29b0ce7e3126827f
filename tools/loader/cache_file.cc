// Reads /etc/ld.so.cache: a header, a table of entries, and the strings that they point at.
#include "base/arch.h"
#include "loader/system.h"

#include <cstring>

namespace cudashim::loader {
namespace {

constexpr size_t most_entries = 1 << 20;
constexpr size_t longest_string = 4096;

struct Entry {
  uint32_t flags, name, path, kernel;
  uint64_t capabilities;
};

template <typename T>
T read_at(std::string_view bytes, size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// "" unless it ends within the file and the limit.
std::string_view string_at(std::string_view bytes, size_t offset) {
  bytes = bytes.substr(std::min(offset, bytes.size()), longest_string);
  size_t end = bytes.find('\0');
  return bytes.substr(0, end == std::string_view::npos ? 0 : end);
}

// An entry's place in the loader's order of preference. Nothing if this processor cannot use it.
std::optional<size_t> rank_of(const Entry& entry, std::string_view path,
                              const Strings& subfolders) {
  if (entry.capabilities == 0)
    return subfolders.size();
  std::string_view folder = path.substr(0, path.rfind('/') + 1);
  for (size_t rank = 0; rank < subfolders.size(); ++rank)
    if (!subfolders[rank].empty() && folder.ends_with('/' + subfolders[rank]))
      return rank;
  return std::nullopt;
}

} // namespace

Cache parse_cache(std::string_view bytes, std::string_view prefix, const Strings& subfolders) {
  // Before glibc 2.32, the table that is read here follows one in an older format.
  if (bytes.starts_with("ld.so-1.7.0")) {
    size_t old_size = 16 + size_t{12} * read_at<uint32_t>(bytes, 12);
    bytes.remove_prefix(std::min((old_size + 7) & ~size_t{7}, bytes.size()));
  }
  if (!bytes.starts_with("glibc-ld.so.cache1.1"))
    return {};
  constexpr size_t header_size = 48;
  size_t count =
      std::min<size_t>({read_at<uint32_t>(bytes, 20), bytes.size() / sizeof(Entry), most_entries});
  // Real entries hardly share their strings. Damaged ones may all point at one long string.
  size_t room = 4 * bytes.size();
  std::multimap<size_t, std::pair<std::string_view, std::string_view>> by_rank;
  for (size_t index = 0; index < count; ++index) {
    // Every search comes here, and nearly every entry is for another name.
    size_t at = header_size + index * sizeof(Entry);
    size_t start = read_at<uint32_t>(bytes, at + offsetof(Entry, name));
    if (start + prefix.size() > bytes.size() ||
        memcmp(bytes.data() + start, prefix.data(), prefix.size()) != 0)
      continue;
    auto entry = read_at<Entry>(bytes, at);
    std::string_view name = string_at(bytes, entry.name);
    if (entry.flags != arch::cache_flags || name.empty())
      continue;
    std::string_view path = string_at(bytes, entry.path);
    if (name.size() + path.size() > room)
      break;
    room -= name.size() + path.size();
    if (auto rank = rank_of(entry, path, subfolders); rank && path.starts_with('/'))
      by_rank.emplace(*rank, std::pair{name, path});
  }
  Cache cache;
  for (const auto& [rank, entry] : by_rank)
    cache.emplace(entry.first, entry.second);
  return cache;
}

} // namespace cudashim::loader
