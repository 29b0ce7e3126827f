// The libraries and tools that are installed. Folders are read when first needed, and a library is
// known by its soname, whatever its file is called. Nothing is loaded or run.
#pragma once

#include "catalog/families.h"
#include "elf/file.h"
#include "inventory/demands.h"
#include "inventory/layouts.h"

#include <memory>

namespace cudashim {

struct Library {
  elf::File file;
  std::string soname; // Its file's name if it has none.
  const Family* family = nullptr;
  const Install* install = nullptr;
  Span releases; // The family's own numbering.
  Span toolkits;
  // Why `exact` and `auto` pass it over: "it is a stub". Empty if they may take it.
  std::string excluded;
  bool excluded_for_place = false; // The file itself is sound.
  std::string full_version;        // "9.1.0", from its file's name or its package. May be "".

  const std::string& path() const { return file.path; }
  // "CUDA 9.2", "cuDNN 8.9", or the soname.
  std::string version() const;
};

struct Program {
  std::string path;
  const Install* install;
  Span toolkits;
  bool executable;
  std::string excluded;
};

// Why `exact` and `auto` never take a file by themselves, or "": for what it is, or for where it
// lies, since someone else may have put it there.
std::string why_library_is_excluded(const elf::File& file, const Family* family);
std::string why_place_is_excluded(const std::string& path, const Install* install);

class Inventory {
public:
  explicit Inventory(Surroundings surroundings);

  const Surroundings& surroundings() const { return surroundings_; }
  const Environment& environment() const { return surroundings_.environment; }
  // What the search has left out so far for want of time, as a sentence, or "".
  std::string complaint() const { return budget_.complaint(); }

  Packages& packages() const { return *surroundings_.packages; }
  // The job's wheels in the order of sys.path, and then its conda packages.
  const PackageList& own_packages();
  // The same, for a caller that goes on to read the records of all.
  const PackageList& all_own_packages();

  // What those demand of `package`.
  Demands demands_on(const Package& package);
  // `wanted`, with the limits that they set. Nothing if one of those excludes it.
  std::optional<Requirement> within_limits(Requirement wanted, bool of_conda = false);

  const std::vector<Install>& installs();
  // Every version of the library that `name` is a version of, each file once, the preferred install
  // first. Files that cannot be loaded are among them.
  const std::vector<Library>& versions_of(const std::string& name);
  std::vector<Program> copies_of(const std::string& program);
  Strings libdevices();

  // Any file, with the install that it lies in, if there is one.
  Library library_at(const std::string& path);
  // The library of that soname that was installed together with `library`.
  std::optional<Library> sibling(const Library& library, const std::string& soname);
  // The other libraries of its family in its folder.
  std::vector<Library> parts_of(const Library& library);

  // The names in a folder, sorted.
  const Strings& listing(const std::string& folder);

private:
  void list_library_folders();
  const PackageList& packages_of(const Install& install) const;
  Strings reachable(const Strings& paths);
  Library describe(const std::string& path, const Install* install);
  std::vector<Library> versions_in(const std::string& folder, const Install* install,
                                   const std::string& stem);
  std::string version_of_moved(const std::string& path, const Family& family);
  Span toolkits_near(const std::string& path, const Install* install, const Family* family);
  std::string packaged_version(const Install& install, const std::string& wheel,
                               const std::string& conda_package, Span* toolkits = nullptr);

  Surroundings surroundings_;
  Budget budget_;
  std::optional<std::vector<Install>> installs_;
  std::map<std::string, Strings> listings_;
  std::optional<PackageList> own_packages_;
  std::map<std::string, std::vector<Library>> versions_;
};

} // namespace cudashim
