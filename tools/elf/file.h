// What an ELF file says about itself. Files are only read, never loaded.
#pragma once

#include "base/release.h"

#include <map>
#include <set>

namespace cudashim::elf {

enum class State { ok, absent, unreadable, not_elf, damaged, wrong_architecture };

struct VersionNeed {
  std::string file, version;
};

struct File {
  std::string path;
  State state = State::absent;
  std::string problem; // Unless it is ok: "it is cut off".

  bool is_program = false;
  bool no_default_folders = false;
  std::string interpreter, soname;
  Strings needed;
  std::optional<std::string> rpath, runpath;
  std::vector<VersionNeed> version_needs;
  Strings versions;
  uint64_t device = 0, inode = 0; // The loader knows a file that it has already by these.

  bool ok() const { return state == State::ok; }
};

File read(const std::string& path);

// The symbol versions that mark the aliases and the guides that cudashim writes.
inline constexpr char alias_mark[] = "CUDASHIM_ALIAS", guide_mark[] = "CUDASHIM_GUIDE";
inline bool is_alias_or_guide(const File& file) {
  return has(file.versions, alias_mark) || has(file.versions, guide_mark);
}
// The path of the library behind `file`, if that is an alias. Otherwise "".
inline std::string target_behind(const File& file) {
  return has(file.versions, alias_mark) && !file.needed.empty() ? file.needed[0] : "";
}

struct Symbol {
  std::string name;
  std::string version; // "" if it has none.
  std::string file;    // For a versioned import, the library that is to provide it.
  bool is_function = false;
  bool weak = false;
  bool hidden = false; // An export of an older version, kept beside the default one.
};
using Symbols = std::vector<Symbol>;

// None if the tables are damaged.
Symbols imports(const std::string& path);
Symbols exports(const std::string& path);

// A library's exported symbols.
class Exports {
public:
  explicit Exports(const std::string& path);
  // The definition of that version, or else the default one. Null if there is none.
  const Symbol* find(const std::string& name, const std::string& version = "") const;
  bool defines(const std::string& name) const { return !named(name).empty(); }
  Strings functions() const;
  // Those of `symbols` that are neither here nor weak.
  Strings lacking(const Symbols& symbols) const;

private:
  std::vector<const Symbol*> named(const std::string& name) const;

  Symbols symbols_;
  std::vector<std::pair<size_t, size_t>> by_hash_; // The hash of a name, and its index. Sorted.
};

// The whole strings among the file's constants that are one word and begin with one of `prefixes`.
Strings words_in_constants(const std::string& path, const Strings& prefixes);
// Whether `text`, of at most 128 bytes, is anywhere among them.
bool has_in_constants(const std::string& path, std::string_view text);
// The version of the newest PTX that is among them as plain text.
std::optional<Release> newest_ptx_text_in(const std::string& path);

} // namespace cudashim::elf
