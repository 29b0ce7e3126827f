// What `cudashim fix` is asked to mend, and one look at it.
#pragma once

#include "diagnose/mendable.h"
#include "fix/machine.h"
#include "fix/store.h"

namespace cudashim::fix {

struct Request {
  // `words` are logs, programs, or the names of CUDA libraries and tools. Throws BadRequest.
  Request(const std::string& named_python, const Strings& words);

  std::string python;  // An interpreter, or a conda environment without one. May be "".
  std::string program; // What is to be mended, if that is not Python.
  Findings logged;     // Only their names and paths are used, and only to look at files.
  Strings names;
  bool is_from_logs = false; // Then nothing else is looked at.

  int capability = 0;
  std::string driver;
  bool may_download = true, may_change_packages = false;
};

// Where the pinned rules of a request are kept.
struct Home {
  Home(const Request& request, const Store& store, const Environment& environment);

  Python python;
  std::optional<Enabling> enabling; // Nothing if the rules go into the store.
  std::string read_only;            // Why they do, although there is a Python.
  std::string rules_file;
  std::string program; // The one that must be given that file.
};

// Sees the files as they are when it is made. After a change, make a new one.
class Survey {
public:
  Survey(const Request& request, const Home& home);

  // The failures of loads and launches that `examiner.repair` and `repair_launch` leave, and what
  // else `doctor` finds.
  Findings run();
  // Of one load that opens `name`.
  Findings open(const loader::LinkMap& map, const std::string& name, int caller);

  Examiner examiner;
  Machine machine;
  // Whether the launch is repaired. By default, by the examiner's rules.
  std::function<bool(const subject::Launch&)> repair_launch;

private:
  Findings examine(const loader::Load& load, loader::Loaded loaded);
  Findings launch(const loader::LinkMap& map, const std::string& name);
  Findings replay(const Finding& logged);

  const Request& request_;
  Strings names_;
};

} // namespace cudashim::fix
