// Where CUDA gets installed. A new layout or place is a new row in layouts.cc.
#pragma once

#include "base/process.h"

namespace cudashim {

struct Install {
  std::string root;
  std::string kind; // "conda", "wheels", "toolkit" or "folder".
  Strings library_folders, tool_folders;
  bool named = false; // The user gave it in CUDASHIM_SEARCH.
};

// What a process tells about where to look.
struct Surroundings {
  Environment environment;
  Strings named_roots;
  bool use_defaults = true;
  Strings programs;        // The program's real path, and the one that it was started by.
  Strings libraries;       // Those that are loaded, or being loaded.
  Strings library_folders; // Its own run paths and LD_LIBRARY_PATH.
  Strings system_folders;  // The loader's default folders, and those of its cache.
};

// In order of preference: what the user named, the program's own environment, then the machine's.
std::vector<Install> find_installs(const Surroundings& surroundings);

} // namespace cudashim
