// Installs: where they are looked for (places.cc), and what one holds (layouts.cc).
#pragma once

#include "base/process.h"
#include "base/strings.h"
#include "inventory/budget.h"
#include "inventory/packages.h"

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
// The environment of a site-packages folder.
std::string prefix_of_packages(const std::string& folder);
// That of `pip install --user`.
inline bool is_users_packages_folder(const std::string& folder) {
  return contains(folder, "/.local/lib/python");
}
Strings packages_folders_below(const std::string& prefix);
// The interpreter of the environment that `file` is installed in, or "".
std::string python_owning(const std::string& file);

// The search for installs. The fixed places are in catalog/layouts.h.
// What a process tells about where to look.
struct Surroundings {
  Environment environment;
  Strings named_roots;
  bool use_defaults = true;
  Strings programs;             // The path that the program was started by, and its real one.
  Strings libraries;            // Those that are loaded, or being loaded.
  Strings library_folders;      // Its own run paths and LD_LIBRARY_PATH.
  Strings system_folders;       // The loader's default folders, and those of its cache.
  Strings neighbours;           // Libraries beside which others are worth looking for.
  std::string library_path_now; // The program may have changed it since it started.
  std::map<std::string, std::string> unfit; // Files that have proved useless, each with the reason.
  std::function<void()> heartbeat;
  std::shared_ptr<Packages> packages = std::make_shared<Packages>();
  Packages::Store store; // May be empty.
};

// In order of preference: what the user named, the program's own environment, the machine's, and
// last the user's other environments.
std::vector<Install> find_installs(const Surroundings& surroundings, Budget& budget);

} // namespace cudashim
