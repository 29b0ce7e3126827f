// The log settings, which the shim and the tool must read in the same way.
#pragma once

#include "shim/shared/characters.h"

#include <string_view>

namespace cudashim {

enum class Level { off, error, warn, info, debug, trace };
inline constexpr char level_names[][6] = {"off", "error", "warn", "info", "debug", "trace"};

inline constexpr int record_schema = 1;
inline constexpr int longest_timeout = 86400;

// Where launchers put a process's rank, in order of preference.
inline constexpr char rank_variables[][21] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                              "PMI_RANK", "SLURM_PROCID"};

// Whether `text` is the lower-case `word`, whatever its case and the blanks around it.
constexpr bool is_word(std::string_view text, std::string_view word) {
  text = trim(text);
  for (size_t at = 0; at < text.size() && at < word.size(); ++at)
    if (ascii_lower(text[at]) != word[at])
      return false;
  return text.size() == word.size();
}

// Leaves `level` alone unless `text` names one.
constexpr bool parse_level(std::string_view text, Level& level) {
  for (int index = 0; index <= static_cast<int>(Level::trace); ++index) {
    if (is_word(text, level_names[index])) {
      level = static_cast<Level>(index);
      return true;
    }
  }
  return false;
}

// Whether `name`, or its last part, matches one of the comma-separated `globs`.
constexpr bool is_ignored(std::string_view globs, const char* name) {
  const char* last_part = name;
  for (const char* at = name; *at; ++at)
    if (*at == '/')
      last_part = at + 1;
  for (size_t start = 0, end = 0; end <= globs.size(); ++end) {
    if (end < globs.size() && globs[end] != ',')
      continue;
    std::string_view glob = trim({globs.data() + start, end - start});
    const char* glob_end = glob.data() + glob.size();
    if (!glob.empty() && (glob_matches(glob.data(), glob_end, name) ||
                          glob_matches(glob.data(), glob_end, last_part)))
      return true;
    start = end + 1;
  }
  return false;
}

// Calls `append` with the pieces of the log file's name. An unknown %x stays as it is.
template <typename Append>
void expand_log_path(std::string_view pattern, std::string_view pid, std::string_view host,
                     std::string_view rank, Append append) {
  for (size_t at = 0; at < pattern.size(); ++at) {
    char code = pattern[at] == '%' && at + 1 < pattern.size() ? pattern[at + 1] : '\0';
    bool known = code == 'p' || code == 'h' || code == 'r' || code == '%';
    append(code == 'p'   ? pid
           : code == 'h' ? host
           : code == 'r' ? (rank.empty() ? "0" : rank)
                         : std::string_view(&pattern[at], 1));
    at += known;
  }
}

} // namespace cudashim
