// The libraries and tools that are installed. Folders are read when first needed, and a library is
// known by its soname, whatever its file is called. Nothing is loaded or run.
#pragma once

#include "elf/file.h"
#include "inventory/families.h"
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
  std::string barred;

  const std::string& path() const { return file.path; }
  // "CUDA 9.2", "cuDNN 8.9", or the soname.
  std::string version() const;
};

struct Program {
  std::string path;
  const Install* install;
  Span toolkits;
  bool executable;
  std::string barred;
};

class Inventory {
public:
  explicit Inventory(Surroundings surroundings) : surroundings_(std::move(surroundings)) {}

  const std::vector<Install>& installs();
  // Every version of the library that `name` is a version of, each file once, the preferred install
  // first. Files that cannot be loaded are among them.
  const std::vector<Library>& versions_of(const std::string& name);
  std::vector<Program> copies_of(const std::string& program);

  // Any file, with the install that it lies in, if there is one.
  Library library_at(const std::string& path);
  // The library of that soname that was installed together with `library`.
  std::optional<Library> sibling(const Library& library, const std::string& soname);
  // The other libraries of its family in its folder.
  std::vector<Library> parts_of(const Library& library);

private:
  const Strings& listing(const std::string& folder);
  Library describe(const std::string& path, const Install* install);
  std::vector<Library> versions_in(const std::string& folder, const Install* install,
                                   const std::string& stem);
  Span toolkits_near(const std::string& path, const Install* install, const Family* family);
  std::string packaged_version(const Install& install, const std::string& wheel,
                               const std::string& conda_package, Span& toolkits);

  Surroundings surroundings_;
  std::optional<std::vector<Install>> installs_;
  std::map<std::string, Strings> listings_;
  std::map<std::string, std::vector<Library>> versions_;
};

} // namespace cudashim
