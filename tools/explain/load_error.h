// Why the loader refuses a load, as data: from its own words, or foreseen by the model.
#pragma once

#include "loader/link_map.h"

namespace cudashim {

struct LoadError {
  enum class Kind { other, not_found, lack, static_tls, executable_stack, cannot_map };
  Kind kind = Kind::other;
  std::string file; // The path or name that the error is about.
  // For a lack: what the requester needs, and the library that should have it, if that is known.
  std::string requester, symbol, version, provider;
  std::string text; // The loader's words, if it has said any.
  Strings more;     // Other symbols that are missing with it.
  // Only foreseen, and the real process may get the symbol in a way that the model cannot see.
  bool is_guess = false;
};

// `text` is from dlerror(), which names the file first. A trace by the loader gives `file` apart.
LoadError parse_load_error(const std::string& text, std::string file = "");

// What the objects from `first` on will lack although their files are found: a symbol version, or
// a symbol. One error for each library at fault.
std::vector<LoadError> foresee_errors(const loader::LinkMap& map, int first);

// The real error counts more than the model. Returns the model's `missing` if the error is about
// one of them, else the name that the error gives, if that was not found.
std::vector<loader::Missing> confirm_missing(std::vector<loader::Missing> missing,
                                             const std::string& opened, const LoadError& error,
                                             const loader::LinkMap& map, int caller);

// Such as GLIBC_2.34 and GLIBCXX_3.4.30, which no redirect supplies.
bool is_system_version(const std::string& version);

} // namespace cudashim
