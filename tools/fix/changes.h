// Changes to installed packages, and the way back.
#pragma once

#include "diagnose/mendable.h"
#include "fix/managers.h"
#include "inventory/packages.h"

namespace cudashim::fix {

// What a package manager has resolved for one problem.
struct PackageChange {
  struct Step {
    std::string name, from, to; // `from` is "" for a new package.
    std::string requirement;    // Names exactly the new one.
  };
  Manager manager;
  action::Install install;
  std::string root;   // The site-packages folder, or the conda prefix.
  std::string reason; // The problem's headline.
  std::vector<Step> steps;
};

// Takes the problems that a change mends out of `problems`, and notes on the others why none does.
std::vector<PackageChange> plan_changes(Findings& problems, const Python& python,
                                        const Environment& environment);

// journal.cc. The journal of an environment has one numbered record for each change, with the files
// of the packages as they were before it.
class Journal {
public:
  explicit Journal(std::string prefix) : prefix_(std::move(prefix)) {}

  struct Record {
    std::string folder;
    bool is_finished; // Otherwise the change, or the way back, was cut off.
    Strings steps;    // "torchvision 0.31.0 -> 0.25.0".
  };
  // The latest first.
  std::vector<Record> records() const;

  // These throw Failure. `others` are files that the change may write, such as a lock file.
  Record begin(const PackageChange& change, const Strings& others) const;
  // After the change has written those files. Only that content is ever replaced by the old one.
  void note_others(const Record& record) const;
  void finish(const Record& record) const;
  // It changes nothing if the user has changed a package or a file of the record since.
  void take_back(const Record& record) const;

private:
  struct Contents {
    Fields fields;
    bool is_conda = false;
    std::string root;
    PackageList changed, unchanged; // As they are installed now.
  };
  Contents read(const Record& record) const;
  std::vector<size_t> check(const Record& record, Contents& it) const;
  std::string folder() const { return prefix_ + "/.cudashim-undo"; }

  std::string prefix_; // "" for what has no environment.
};

// Throws Failure. Whatever has been done by then is in the journal.
void make_change(const PackageChange& change, const Journal& journal,
                 const Environment& environment);

} // namespace cudashim::fix
