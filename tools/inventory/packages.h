// The wheels and conda packages that are installed, as their own records tell. Nothing is imported.
// A process serves one question, so it reads the list of wheels, and finds each owner, only once.
#pragma once

#include "base/strings.h"

namespace cudashim {

struct Package {
  std::string name; // In lower case. A wheel's has dashes, as on PyPI.
  std::string version;
  std::string root;   // A site-packages folder, or a conda prefix.
  std::string record; // Its dist-info folder, or its file in conda-meta.
  std::string build;  // Only a conda package has one.

  bool is_conda() const { return !build.empty(); }
  // Names exactly this one: "nvidia-cudnn-cu12==9.1.0", "libcublas=12.9.2.10=h676940d_0".
  std::string requirement() const;
};

// "Flash_Attn" is "flash-attn".
std::string wheel_name(std::string name);
const std::vector<Package>& wheels_in(const std::string& site_packages);
std::vector<Package> conda_packages_in(const std::string& prefix);
// The paths of a wheel's shared libraries and extensions.
Strings libraries_of(const Package& wheel);

// A file that a package has installed. It may be gone.
struct OwnedFile {
  Package package;
  std::string path;
  std::string channel; // Of a conda package.
  long size = -1;      // Of a wheel's file.
};

// How the name of the package that has this file may begin. The first is from its folder.
Strings likely_owners(const std::string& path);
// The files called `file_name`. All records together have megabytes, so only those of the packages
// whose names begin with one of `likely` are read.
std::vector<OwnedFile> files_named(const std::string& file_name,
                                   const std::vector<Package>& packages, const Strings& likely);
std::optional<OwnedFile> owner_of(const std::string& path);

} // namespace cudashim
