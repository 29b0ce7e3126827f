// The wheels and conda packages that are installed, as their own records tell. Nothing is imported.
#pragma once

#include "catalog/frameworks.h"
#include "inventory/records.h"

#include <functional>
#include <map>

namespace cudashim {

struct Package {
  std::string name; // In lower case. A wheel's has dashes, as on PyPI.
  std::string version;
  std::string root;   // A site-packages folder, or a conda prefix.
  std::string record; // Its dist-info, egg-info or egg folder, or its file in conda-meta.
  std::string build;  // Only a conda package has one.

  bool is_conda() const { return !build.empty(); }
  // "torch 2.5.1".
  std::string title() const { return cat(name, ' ', version); }
  // Names exactly this one: "nvidia-cudnn-cu12==9.1.0", "libcublas=12.9.2.10=h676940d_0".
  std::string requirement() const;
};
using PackageList = std::vector<Package>;

// A file that a package has installed. It may be gone.
struct OwnedFile {
  Package package;
  std::string path;
  long size = -1; // Of a wheel's file.
};

// Only its size is compared.
bool is_as_recorded(const OwnedFile& file);

// Reads each record when it is first needed, and only once. After a change to the packages, make a
// new one.
class Packages {
public:
  // Gives the stored text for a key, or else stores what `make` gives.
  using Store =
      std::function<std::string(const std::string& key, const std::function<std::string()>& make)>;

  const PackageList& wheels_in(const std::string& site_packages);
  const PackageList& conda_packages_in(const std::string& prefix);
  // Reads the records of all of them at once, from `store` if none has changed.
  void read_all(const PackageList& packages, const Store& store);

  const std::vector<Requirement>& requirements_of(const Package& package);
  // Its libraries and programs.
  const std::vector<Listed::File>& files_of(const Package& package);
  // The paths of its shared libraries and extensions.
  Strings libraries_of(const Package& package);
  const std::string& channel_of(const Package& conda_package);

  // The files called `file_name`. All records together have megabytes, so only those of the
  // packages whose names begin with one of `likely` are read. Without `likely`, all are.
  std::vector<OwnedFile> files_named(const std::string& file_name, const PackageList& packages,
                                     const Strings& likely);
  // Where several packages have the file, this is the one that wrote it last, if its size tells.
  std::optional<OwnedFile> owner_of(const std::string& path);
  // All the wheels that have this file, that one first.
  std::vector<OwnedFile> wheels_with(const std::string& path);

  // A sentence for each damaged record that has been read so far.
  Strings problems() const;

private:
  struct Known {
    std::optional<Declared> declared;
    std::optional<Listed> listed;
    std::string channel;
  };
  Known& known(const Package& package);
  std::vector<OwnedFile> owners_among(const std::string& path, const PackageList& packages,
                                      const Strings& likely);
  std::optional<OwnedFile> find_owner(const std::string& path);
  std::string encode(const PackageList& packages);
  void decode(const PackageList& packages, const std::string& text);

  std::map<std::string, PackageList> wheels_, conda_packages_; // By folder.
  std::map<std::string, Known> known_;                         // By record.
  std::map<std::string, std::optional<OwnedFile>> owners_;
};

// How the name of the package that has this file may begin. The first is from its folder.
Strings likely_owners(const std::string& path);

// Changes when the file does. Less sure than file_identity, but it opens nothing.
std::string stamp_of(const std::string& path);

// package_builds.cc
// The CUDA that a package is built for, as far as its records and its framework's own file tell.
Span cuda_of(const Package& package, Packages& packages);
// The row of the catalog that a wheel is a distribution of, or null.
const FrameworkKind* framework_of(const Package& package);
// One of `files` is in the folder of that framework.
bool has_loaded(const Package& framework, const Strings& files);
// Its name or its CUDA says so.
inline bool is_for_gpu(const Package& package, Packages& packages) {
  return contains(package.name, "gpu") || cuda_of(package, packages).known();
}
// It says of itself that it is built without CUDA.
bool is_cpu_build(const Package& package);
// The digits and dots at the first digit between `key` and the end of its line or tuple.
std::string number_after(std::string_view text, std::string_view key);

// How a wheel came here.
struct Origin {
  std::string installer; // In lower case: "pip", "uv", "poetry", "conda". "" if it is not known.
  std::string source;    // The folder or repository that it was built from, as pip takes it.
  bool is_editable = false;
  bool is_built_here = false; // From source, and so against the packages of that day.
};
Origin origin_of(const Package& wheel);

} // namespace cudashim
