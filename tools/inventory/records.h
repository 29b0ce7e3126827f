// Readers of the files in which pip and conda record a package. A damaged file costs only what it
// would have told, and leaves a `problem`.
#pragma once

#include "inventory/requirements.h"

namespace cudashim {

// More than this of a file is not read. The largest real ones have a tenth of it.
inline constexpr size_t longest_metadata = 1 << 20, longest_record = 32 << 20;
inline constexpr size_t most_requirements = 4096, longest_requirement = 2048;

struct Declared {
  std::vector<Requirement> requirements;
  std::string problem;
};

// Only libraries, programs and libdevice are kept, unless the reader is told to keep all.
struct Listed {
  struct File {
    std::string path; // Below the package's root.
    long size = -1;   // Only a wheel's is known.
  };
  std::vector<File> files;
  std::string problem;
};

// `python` is as for parse_requirement.
Declared parse_metadata(std::string_view text, const std::string& python);
Listed parse_record(std::string_view text, bool keeps_all = false);

// A file in conda-meta.
struct CondaRecord {
  Declared declared;
  Listed listed;
  std::string channel = "conda-forge";
};
CondaRecord parse_conda_record(std::string_view text, bool keeps_all = false);

} // namespace cudashim
