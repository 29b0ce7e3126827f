#include "base/strings.h"

#include <charconv>
#include <cstring>

namespace cudashim {

std::string fill_in(fmt::string_view pattern, fmt::format_args values) {
  return fmt::vformat(pattern, values);
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  if (text.empty())
    return pieces;
  for (size_t start = 0;;) {
    size_t end = text.find(separator, start);
    pieces.emplace_back(text.substr(start, end - start));
    if (end == std::string_view::npos)
      return pieces;
    start = end + 1;
  }
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string result;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data())
      result += separator;
    result += piece;
  }
  return result;
}

std::string join_some(const Strings& pieces, size_t limit) {
  if (pieces.size() <= limit)
    return join(pieces, ", ");
  return phrase("{} and {} more", join({pieces.begin(), pieces.begin() + limit}, ", "),
                pieces.size() - limit);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result)
    c = ascii_lower(c);
  return result;
}

// memmem is several times as fast as find on a library's bytes.
bool contains(std::string_view text, std::string_view part) {
  return part.empty() ||
         (!text.empty() && memmem(text.data(), text.size(), part.data(), part.size()));
}

bool matches(std::string_view glob, std::string_view text) {
  // Most texts fail on the glob's fixed start or end, which spares the copy.
  size_t size = std::min(glob.size(), text.size());
  for (size_t at = 0; at < size && glob[at] != '*'; ++at)
    if (glob[at] != text[at] && glob[at] != '?')
      return false;
  for (size_t at = 1; at <= size && glob[glob.size() - at] != '*'; ++at)
    if (glob[glob.size() - at] != text[text.size() - at] && glob[glob.size() - at] != '?')
      return false;
  return glob_matches(glob.data(), glob.data() + glob.size(), std::string(text).c_str());
}

bool has(const Strings& list, std::string_view item) {
  return ranges::find(list, item) != list.end();
}

void add_unique(Strings& list, const std::string& item) {
  if (!has(list, item))
    list.push_back(item);
}

std::optional<long> parse_number(std::string_view text) {
  long value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return value;
}

std::string counted(size_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string shell_quote(std::string_view text) {
  if (!text.empty() && ranges::all_of(text, is_plain_in_shell))
    return std::string(text);
  std::string result = "'";
  for (char c : text)
    result += c == '\'' ? "'\\''" : std::string(1, c);
  return result + "'";
}

std::string printable(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    size_t size = printable_size(text.data() + at, text.size() - at);
    auto byte = static_cast<unsigned char>(text[at]);
    if (size == 0)
      result += cat("\\x", hex_digits[byte >> 4], hex_digits[byte & 15]);
    else
      result += text.substr(at, size);
    at += std::max<size_t>(size, 1);
  }
  return result;
}

std::string digest(std::string_view text) {
  // An alias is checked at each use, so a long text goes in eight bytes at a time.
  constexpr size_t longest_plain = 4096;
  uint64_t hash = hash_bytes("", 0);
  for (uint64_t word = 0; text.size() > longest_plain; text.remove_prefix(sizeof word)) {
    memcpy(&word, text.data(), sizeof word);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  hash = hash_bytes(text.data(), text.size(), hash);
  std::string result;
  for (int shift = 60; shift >= 0; shift -= 4)
    result += hex_digits[(hash >> shift) & 15];
  return result;
}

} // namespace cudashim
