// The libraries that came with a file, and that its program may load later.
#pragma once

#include "base/strings.h"

namespace cudashim {

struct PackageFiles {
  Strings paths;        // Real paths, sorted.
  bool is_whole = true; // Otherwise there were too many folders to look through.
};

// Those in the file's folder, and those of its wheel or conda package. Without a record of the
// package, those in the folders below its top folder in site-packages, or below its own.
const PackageFiles& libraries_around(const std::string& path);

} // namespace cudashim
