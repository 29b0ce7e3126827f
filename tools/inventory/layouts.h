// Reads an install by the layouts of the catalog.
#pragma once

#include "base/strings.h"

namespace cudashim {

struct Install {
  std::string root;
  std::string kind; // "conda", "wheels", "toolkit" or "folder".
  Strings library_folders, tool_folders;
  bool named = false;    // The user gave it in CUDASHIM_SEARCH.
  bool searched = false; // It is an absolute entry of the process's own search paths.
  bool relative = false; // Where it is depends on the current folder.
  bool foreign = false;  // It is the machine's, or another environment's, and not the job's own.
  Strings libdevices;
};

// The install at `root`, and those of the Python packages below it.
std::vector<Install> installs_at(const std::string& root);

// The site-packages folder that a path lies in, or "".
std::string packages_folder_of(const std::string& path);
Strings packages_folders_below(const std::string& prefix);
// The interpreter of the environment that `file` is installed in, or "".
std::string python_owning(const std::string& file);

} // namespace cudashim
