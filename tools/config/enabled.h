// What `cudashim enable` and `cudashim fix` keep in an environment's site-packages. docs/enable.md
// describes the files, and fix/hook.py is their other reader.
#pragma once

#include "base/process.h"
#include "config/rules.h"

namespace cudashim {

struct Enabling {
  // Reads what is there. `of_user` is for the folder of `pip install --user`.
  Enabling(std::string site_packages, bool of_user);

  std::string module() const { return is_users ? "_cudashim_of_user" : "_cudashim_enabled"; }
  std::string folder() const { return cat(site, '/', module()); }
  // Python runs these in the order of their names, and ours should not make any run twice.
  std::string start_file() const { return site + "/00-cudashim.pth"; }
  std::string settings_file() const { return folder() + "/settings"; }
  std::string pins_file() const { return folder() + pins_name; }
  // The CUDASHIM_* variables that the environment's Python starts with.
  Environment variables() const;

  static constexpr const char *format = "1", *pins_name = "/fix.rules";
  std::string site;
  bool is_users;
  bool is_on = false;
  Environment settings; // Those variables, and in lower case what only the hook needs.
};

// The rules that `cudashim fix` has pinned in that folder, if any. Throws BadSetting.
std::vector<Rule> read_pins(const std::string& folder);

} // namespace cudashim
