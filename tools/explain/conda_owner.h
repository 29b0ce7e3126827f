// Which conda package installed a file.
#pragma once

#include "base/process.h"

namespace cudashim {

struct CondaOwner {
  std::string requirement; // "libcublas=12.9.2.10=h676940d_0"
  std::string channel;
  std::string prefix;
  Strings paths; // Its files of that name.

  // A plain install does nothing, since the package counts as installed.
  std::string reinstall(const Environment& environment) const;
};

// Only the records of packages whose names begin with one of `packages` are read, since all
// together have megabytes.
std::optional<CondaOwner> find_conda_owner(const std::string& prefix, const std::string& file_name,
                                           const Strings& packages);

} // namespace cudashim
