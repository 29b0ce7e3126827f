// Runs the user's own pip, uv, conda, mamba or micromamba, with their own settings.
#pragma once

#include "fix/store.h"
#include "inventory/programs.h"

namespace cudashim::fix {

struct Manager {
  std::string name;   // "" if there is none.
  Strings words;      // They start it.
  std::string python; // The interpreter that uv is to install for.
  std::string folder; // Of the project whose settings count, or "".

  bool is_conda() const { return name != "pip" && name != "uv"; }
  // Its output goes to the user, unless it `is_asked` for data. Throws Failure if the run is
  // interrupted or cannot start.
  Outcome run(const Strings& arguments, Environment environment, bool is_asked = false) const;
};

// The one of that name, for `python`.
Manager manager_named(const std::string& name, const Python& python,
                      const Environment& environment);
// Best is the one that `python` is managed with. Any other will do for a folder beside it.
Manager wheel_manager(const Python& python, const Environment& environment);
Manager conda_manager(const Environment& environment);

// The name in a requirement of pip or conda.
inline std::string package_in(const std::string& requirement) {
  return requirement.substr(0, requirement.find_first_of("<>=~![ "));
}

// The packages of one new entry of the store.
struct Download {
  struct Item {
    std::string package, requirement;
    long megabytes; // 0 if that is not known.
    // Another item usually needs it. It is fetched once that item's files have shown so.
    bool is_foreseen = false;
  };
  Manager manager;
  int cuda;
  std::vector<Item> items;
  Strings libraries, askers, licences;

  long megabytes() const;
  Strings requirements(bool with_foreseen = true) const;
};

// Throws Failure. The store is then as it was.
void fetch(const Download& download, Store& store, const Environment& environment);

} // namespace cudashim::fix
