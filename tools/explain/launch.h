// Why a program could not be started.
#pragma once

#include "explain/finding.h"

namespace cudashim {

struct FailedLaunch {
  std::string name;
  int error;
  std::optional<std::string> search_path; // The PATH, if it was looked up there.
  Strings chain;
};

struct LaunchFinding : Finding {
  bool program_at_fault = false; // Only then can another program help.
  bool harmless = false;
};

LaunchFinding explain_launch(const FailedLaunch& launch, Inventory& inventory);

// The paths that a launch of `name` tries.
Strings paths_tried(const std::string& name, const std::optional<std::string>& search_path);

// The first executable of that name on PATH, or "".
std::string find_on_path(const std::string& name, const Environment& environment);

// The program after #!, or "" if `path` is no such script.
std::string script_interpreter(const std::string& path);

} // namespace cudashim
