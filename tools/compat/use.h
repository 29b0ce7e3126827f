// What a program asks of a library that it cannot find.
#pragma once

#include "inventory/families.h"
#include "loader/link_map.h"

namespace cudashim {

struct Use {
  enum class Source {
    imports, // The consumers are linked to it.
    strings, // The consumer opens it, and these names are among its strings.
    nothing, // There is no telling which functions it will look up.
  };

  std::string wanted;
  const Family* family = nullptr;
  Strings consumers;
  Source source = Source::nothing;
  elf::Symbols symbols;
  Strings versions; // The symbol versions that the consumers need of it.
  Span releases;    // The family's releases that they can have been built for.
  Span toolkits;
};

// For the objects in `map` that are not loaded yet and need `wanted`, or else for `opener`.
Use find_use(const loader::LinkMap& map, const std::string& wanted, int opener);

// Completes a use that has no imports with the function names among the opener's strings. That
// reads much of its file, so it is left until a version is really crossed.
void look_at_strings(Use& use);

} // namespace cudashim
