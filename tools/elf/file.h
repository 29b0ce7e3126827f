// What an ELF file says about itself. Files are only read, never loaded.
#pragma once

#include "base/strings.h"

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
  bool executable_stack = false;
  bool static_tls = false;        // It takes thread-local memory from the loader's fixed reserve.
  uint64_t device = 0, inode = 0; // The loader knows a file that it has already by these.

  bool ok() const { return state == State::ok; }
};

File read(const std::string& path);

struct Symbol {
  std::string name;
  std::string version; // "" if it has none.
  std::string file;    // For a versioned import, the library that is to provide it.
  bool is_function = false;
  bool weak = false;
  bool hidden = false; // An export of an older version, kept beside the default one.
};
using Symbols = std::vector<Symbol>;

// Nothing if the tables are damaged.
std::optional<Symbols> imports(const std::string& path);
std::optional<Symbols> exports(const std::string& path);

// The whole strings among the file's constants that are one word and begin with one of `prefixes`.
Strings words_in_constants(const std::string& path, const Strings& prefixes);

} // namespace cudashim::elf
