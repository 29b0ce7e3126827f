// A library that is loaded takes its soname for the whole process. So a redirect must look ahead to
// the environment's other packages, which may be imported later and expect a copy of their own.
#pragma once

#include "cache/cache.h"
#include "compat/judge.h"

#include <climits>

namespace cudashim {

class OtherPackages {
public:
  // `roots` are the folders that hold the environment's packages. `cache` may be null.
  OtherPackages(Strings roots, Cache* cache, std::function<void()> while_waiting)
      : roots_(std::move(roots)), cache_(cache), while_waiting_(std::move(while_waiting)) {}

  struct OwnCopy {
    std::string consumer, path; // A file of a package, and the library that it would load.
  };
  // The copies of the CUDA libraries with this stem that those packages would load.
  std::vector<OwnCopy> own_copies(const loader::LinkMap& map, const std::string& stem);

  // Whether loading `library` could break one of the packages. `alias` may be "".
  // `passed_over` are copies that the loader found, and that this load must not take.
  Judgement judge(const loader::LinkMap& map, Inventory& inventory, const Library& library,
                  const std::string& alias, const Strings& passed_over);

  // Whether it, or the cuBLASLt that it brings along, lacks a function of a file that needs that
  // soname and finds no copy by itself.
  bool lacks_for_some(const loader::LinkMap& map, const Library& library);
  // Whether it was installed into the environment, as a wheel or a conda package.
  bool is_own(const Library& library) const;
  // The files of the package that `path` belongs to which need a CUDA library.
  std::vector<elf::File> cuda_files_with(const std::string& path);

  long most_entries = LONG_MAX; // Of each root's folders. A scan with a limit must have no cache.

private:
  const std::vector<elf::File>& cuda_consumers();

  Strings roots_;
  Cache* cache_;
  std::function<void()> while_waiting_;
  std::optional<std::vector<elf::File>> consumers_;
};

// The site-packages folders of the process's Python environment, and the folder of `requester`.
Strings package_roots(const loader::LinkMap& map, Inventory& inventory, int requester);

} // namespace cudashim
