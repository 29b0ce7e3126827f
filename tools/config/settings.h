// The CUDASHIM_* variables.
#pragma once

#include "base/process.h"
#include "config/rules.h"
#include "shim/shared/logging.h"

namespace cudashim {

enum class Verify { automatic, require, off };

struct Settings {
  Level level = Level::info;
  bool json = false;
  std::string log_file, ignore;
  Rules rules;
  Strings search;
  bool search_defaults = true;
  Verify verify = Verify::automatic;
  std::string cache, store;
  std::chrono::seconds smoke_timeout{120};

  // The first bad variable and what is wrong with it. There are then no rules but those of `fix`.
  std::string bad_variable, problem;

  std::string rules_file;
  // Variables that look like ours and are not. They are ignored, and the rules stay in force.
  struct Misspelt {
    std::string variable, message;
  };
  std::vector<Misspelt> misspelt;
};

// Relative paths are taken from `folder`.
Settings read_settings(const Environment& environment, const std::string& folder);

} // namespace cudashim
