// The libraries that `cudashim fix` has downloaded. All of a user's environments share them.
#pragma once

#include "config/settings.h"
#include "fix/steps.h"

namespace cudashim::fix {

// What one call of a package manager has installed.
struct Entry {
  std::string root;
  Strings packages; // "nvidia-cudnn-cu12 8.9.7.29".
  long bytes = 0;
  std::string problem; // Why it must not be loaded, or "".
  bool is_of_later_release = false;
};

class Store {
public:
  // Nothing is made until `open` is called.
  Store(const Settings& settings, const Environment& environment);

  const std::string& folder() const { return folder_; }
  // Why code must not be kept there, or "".
  std::string problem() const;
  std::vector<Entry> entries() const;
  // Of the entries without a problem.
  Strings roots() const;
  // The files of rules that name a file of `entry`.
  Strings users_of(const Entry& entry) const;
  // For a program, or a Python, that cannot be enabled.
  std::string rules_file_for(const std::string& program) const;

  // The rest throw Failure. This makes the store, holds its lock, and removes what a killed process
  // has left.
  void open();
  // `install` fills the folder that it is given. It is not called if the entry is there already.
  void add(const std::string& name,
           const std::function<void(const std::string& root, const std::string& scratch)>& install);
  void remove(const Entry& entry);
  // Notes which entries that file names now.
  void note_user(const std::string& rules_file);

private:
  std::string folder_;
  std::optional<Fd> lock_;
};

} // namespace cudashim::fix
