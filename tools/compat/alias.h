// An alias is a small shared library that answers to the wanted soname and passes each call on to
// the target. A link cannot do that: NVIDIA versions every symbol with the library's soname, and
// the loader checks that version.
#pragma once

#include "base/strings.h"

namespace cudashim {

struct AliasFunction {
  enum class Kind {
    forward,
    adapt,
    trap,
    text_trap, // Returns a string, not a status.
    mark,      // Is looked up, and never called.
  };
  Kind kind;
  std::string name, version;
  bool is_default = true; // The one that dlsym finds.
  std::string target_name, target_version;
  std::string recipe;                      // For cudashim_adapt.
  std::string helper_name, helper_version; // A second function of the target that it calls.
};

struct Alias {
  std::string soname;
  std::string target_path;
  std::string runtime_path; // The library that has cudashim_trap and cudashim_adapt.
  Strings versions;
  std::vector<AliasFunction> functions;
  int not_supported = 1; // What a trap returns.
  // Names and versions that the loader is to find in the target, past the alias.
  std::vector<std::pair<std::string, std::string>> passed_on;
  // An alias needs just its target. A guide is the same kind of file, with no target.
  Strings needed;
  std::string run_path;
  bool is_runpath = false; // Otherwise it is an RPATH.
};

// The bytes of its ELF file.
std::string write_alias(const Alias& alias);

} // namespace cudashim
