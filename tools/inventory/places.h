// The search for installs. The fixed places are in catalog/layouts.h.
#pragma once

#include "base/process.h"
#include "inventory/budget.h"
#include "inventory/layouts.h"

namespace cudashim {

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
};

// In order of preference: what the user named, the program's own environment, the machine's, and
// last the user's other environments.
std::vector<Install> find_installs(const Surroundings& surroundings, Budget& budget);

} // namespace cudashim
