// The CUDASHIM_* variables, and the forms in which people write their values. The shim and the tool
// must agree on both.
#pragma once

#include "shim/shared/characters.h"

namespace cudashim {

inline constexpr char variable_prefix[] = "CUDASHIM_";
// clang-format off
inline constexpr char variable_names[][16] = {
    "LOG", "LOG_FILE", "LOG_FORMAT", "IGNORE", "REDIRECT", "RULES", "SEARCH", "SEARCH_DEFAULTS",
    "VERIFY", "CACHE", "FOLLOW", "SMOKE_TIMEOUT", "HELPER_TIMEOUT", "SEARCH_TIMEOUT",
    "STORE", "ENABLED"};
// clang-format on

// Whether a name, or a NAME=VALUE entry, begins with CUDASHIM_ and means nothing.
constexpr bool is_unknown_variable(std::string_view entry) {
  if (!entry.starts_with(variable_prefix))
    return false;
  entry.remove_prefix(sizeof variable_prefix - 1);
  size_t size = 0;
  while (size < entry.size() && entry[size] != '=')
    ++size;
  std::string_view name(entry.data(), size);
  for (const char* known : variable_names)
    if (name == known)
      return false;
  // `cudashim run`, an enabled environment, the tests and the build scripts set these.
  return !name.starts_with("SESSION") && name != "ENABLED_START" && name != "REAL" &&
         name != "CMAKE_FLAGS" && !name.starts_with("TEST_");
}

// Also trims what pasting leaves and nobody sees: no-break and zero-width spaces, byte-order marks.
constexpr std::string_view trim_unseen(std::string_view text) {
  constexpr char unseen[][4] = {"\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"};
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    text = trim(text);
    for (std::string_view mark : unseen) {
      if (text.starts_with(mark))
        text.remove_prefix(mark.size());
      if (text.ends_with(mark))
        text.remove_suffix(mark.size());
    }
  }
  return text;
}

// A value without the blanks and the one pair of quotes around it. `docker --env-file` keeps such
// quotes, and a shell keeps the curly ones that come from a web page.
constexpr std::string_view plain_value(std::string_view value) {
  constexpr char quotes[][2][4] = {
      {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
  value = trim_unseen(value);
  for (const auto& pair : quotes) {
    std::string_view open = pair[0], close = pair[1], inside = value;
    if (!inside.starts_with(open))
      continue;
    inside.remove_prefix(open.size());
    if (inside.ends_with(close) && inside.find(close) == inside.size() - close.size())
      return trim_unseen({inside.data(), inside.size() - close.size()});
  }
  return value;
}

} // namespace cudashim
