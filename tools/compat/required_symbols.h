// What a program asks of a library that it cannot find.
#pragma once

#include "catalog/families.h"
#include "loader/link_map.h"

namespace cudashim {

using elf::Exports;
struct Surroundings;

struct RequiredSymbols {
  enum class Source {
    imports,    // The consumers are linked to it.
    unexamined, // They import nothing. Their strings are read only if a version is crossed.
    strings,    // These names are among its strings.
    whole_api,  // There is no telling which functions it will look up.
    unused,     // They are linked to it, and no file in sight imports or names a function of it.
  };

  std::string wanted;
  const Family* family = nullptr;
  Strings consumers;
  Source source = Source::unexamined;
  elf::Symbols symbols;
  Strings versions; // The symbol versions that the consumers need of it.
  Span releases;    // The family's releases that they can have been built for.
  Span toolkits;
  bool is_linked = false;
  // All the files of the process, if no file of the load imports from the library. Any of them may
  // still reach its functions.
  std::shared_ptr<const Strings> process_files;
  const Surroundings* around = nullptr; // Has the cache for what is read of large files.
};

// For the objects in `map` that need `wanted`, or else for `opener`.
RequiredSymbols find_required(const loader::LinkMap& map, const std::string& wanted, int opener,
                              const Surroundings* around = nullptr);

// Whether `file` is known to be built for another CUDA major than the consumers. Then it is served
// by that major's library, even under the same name.
bool has_other_cuda(const elf::File& file, const RequiredSymbols& required);

// The versioned imports that the file at `path` takes from `library`.
elf::Symbols imports_from(const std::string& path, const std::string& library);

} // namespace cudashim
