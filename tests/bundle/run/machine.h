// The GPU, and the CUDA 13 that the check will use.
#pragma once

#include "tests/bundle/run/launcher.h"

namespace cudashim::bundle {

// A row of families.txt, and the copy that was found.
struct Family {
  std::string id, name, old_name;
  std::string path; // "" if it is not installed.
};

struct Machine {
  bool has_gpu = false;
  std::vector<Family> families;
  std::string runtime_12, runtime_12_root; // CUDA 12.9's, for the way down. "" if there is none.
  std::string python;                      // "" if there is none.
  std::vector<std::pair<std::string, std::string>> facts; // For the head of the table.

  // Throws if the family is not installed.
  const Family& installed(std::string_view id) const;
};

// Looks only in `roots`, if there are any. It narrows the launcher's environment to what it chose.
Machine examine_machine(Launcher& launcher, const Strings& roots);

// The launcher's LD_LIBRARY_PATH, with the folder of `library` in front.
Environment finding(const Launcher& launcher, const std::string& library);

} // namespace cudashim::bundle
