#include "config/enabled.h"

#include "base/files.h"
#include "shim/shared/variables.h"

namespace cudashim {

Enabling::Enabling(std::string site_packages, bool of_user)
    : site(std::move(site_packages)), is_users(of_user),
      settings(parse_environment(split(text_in(settings_file(), 1 << 20), '\0'))) {
  is_on = is_file(start_file()) && value_of(settings, "format") == format;
}

Environment Enabling::variables() const {
  Environment all = settings;
  std::erase_if(all, [](const auto& entry) { return !entry.first.starts_with(variable_prefix); });
  all["CUDASHIM_ENABLED"] = folder();
  return all;
}

std::vector<Rule> read_pins(const std::string& folder) {
  std::string file = folder + Enabling::pins_name;
  std::vector<Rule> rules = is_file(file) ? read_rules_file(file, "") : std::vector<Rule>{};
  Strings folders;
  for (Rule& rule : rules) {
    rule.is_pinned_by_fix = true;
    add_unique(folders, dir_name(rule.target));
  }
  // The user has not named these files, and so has not vouched for their place.
  for (const std::string& place : folders)
    if (std::string open = open_folder_above(place); !open.empty())
      throw BadSetting(
          phrase("{} names files in {}, but anyone can write to {}", file, place, open));
  return rules;
}

} // namespace cudashim
