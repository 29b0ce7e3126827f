// What a file was built for or with, where its soname does not tell.
#pragma once

#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// "" with fewer than three numbers, which do not tell two patch releases apart.
std::string full_version(const Library& library);

// "9.1.0" from a file's name is the same as "9.1.0.70" from a package.
bool is_same_version(const std::string& a, const std::string& b);
// Whether two files are known to come from one release.
bool is_same_release(const Library& a, const Library& b);

// `library` with its CUDA major, where only its contents or those of its set tell that.
Library with_toolkits(Inventory& inventory, Library library);

// The CUDA majors that the libraries it is linked to leave open.
Span linked_toolkits(const elf::File& file);

// What a path such as /usr/local/cuda-12.4/lib64/libcufft.so says of its CUDA major.
Span toolkits_in_path(const std::string& path);

// Whether a library of `family` has builds for several of the majors in `toolkits`.
inline bool depends_on_major(const Family* family, const Span& toolkits) {
  return family && family->versioning != Versioning::driver &&
         toolkits.first.major != toolkits.last.major;
}

// The one CUDA major that `requester` links to or names, or else the library that needs it does.
Span own_toolkits(const loader::LinkMap& map, int requester);

// The CUDA that `requester` is likely built for, where what it links to does not tell. One process
// can hold packages for two majors, so the libraries that it names come before those that are
// loaded.
Span likely_toolkits(const loader::LinkMap& map, int requester);

// The CUDA majors that the package which owns the file is built for, by its records.
Span packaged_toolkits(const std::string& path, Packages& packages);

// The CUDA for which `requester` wants the library `name`. `known` is what the soname and the
// requester's links prove. While that leaves the major open, these narrow it in turn: the name's
// folder, the requester's file, its package if `packages` is given, and the process. `requester`
// may be nobody.
Span wanted_toolkits(const loader::LinkMap& map, int requester, const std::string& name, Span known,
                     Packages* packages = nullptr);

// Which version a program means by a name that has none, such as libcudart.so.
struct BareName {
  Strings sonames;     // The versions that it can mean.
  Span toolkits;       // If there are none: the CUDA that they must belong to.
  bool is_clear;       // Whether those leave just one major.
  std::string grounds; // For users: "the loader finds libcudart.so.12".

  bool allows(const Library& library) const;
};

// Nothing if the name has a version, or if any version will do.
std::optional<BareName> read_bare_name(const loader::LinkMap& map, const loader::Missing& missing);

} // namespace cudashim
