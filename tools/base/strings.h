#pragma once

#include "shim/shared/characters.h"

#include <algorithm>
#include <concepts>
#include <optional>
#include <spdlog/fmt/fmt.h>
#include <string>
#include <string_view>
#include <vector>

namespace cudashim {

namespace ranges = std::ranges;
using Strings = std::vector<std::string>;

// fmt::format. This call keeps fmt's code, which is slow to compile, within one file.
std::string fill_in(fmt::string_view pattern, fmt::format_args values);
template <typename... Values>
std::string phrase(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return fill_in(pattern, fmt::make_format_args(values...));
}

// Joins strings, characters and integers, as for a key. A sentence is a `phrase` or a `Message`.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string result;
  auto add = [&result]<typename Part>(const Part& part) {
    if constexpr (std::integral<Part> && !std::same_as<Part, char>)
      result += std::to_string(part);
    else
      result += part;
  };
  (add(parts), ...);
  return result;
}

// Keeps empty pieces, since an empty entry of PATH means the current folder. "" has no pieces.
Strings split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);
// Joins with commas, and ends in "and N more" after `limit` pieces.
std::string join_some(const Strings& pieces, size_t limit);

std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
// `glob` may hold * and ?.
bool matches(std::string_view glob, std::string_view text);
bool has(const Strings& list, std::string_view item);
void add_unique(Strings& list, const std::string& item);
template <typename Item>
std::vector<Item>& append(std::vector<Item>& list,
                          const std::type_identity_t<std::vector<Item>>& more) {
  list.insert(list.end(), more.begin(), more.end());
  return list;
}
std::optional<long> parse_number(std::string_view text);

// "1 function", "2 functions".
std::string counted(size_t count, std::string_view noun);
// One word that a POSIX shell reads back as `text`.
std::string shell_quote(std::string_view text);
// Control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);
// 16 hexadecimal digits that name `text`. Not cryptographic.
std::string digest(std::string_view text);

} // namespace cudashim
