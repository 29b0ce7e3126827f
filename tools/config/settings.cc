#include "config/settings.h"

#include "base/files.h"
#include "config/enabled.h"
#include "shim/shared/variables.h"

namespace cudashim {
namespace {

// A misspelt name, or a right one in the wrong case or with CUDA_SHIM_ before it.
std::optional<Settings::Misspelt> check_spelling(const std::string& name) {
  std::string folded = lower(trim_unseen(name));
  if (folded.starts_with("cuda_shim_"))
    folded.erase(4, 1);
  if (!folded.starts_with("cudashim_") ||
      (name.starts_with(variable_prefix) && !is_unknown_variable(name)))
    return std::nullopt;
  std::string meant = nearest_word(folded.substr(sizeof variable_prefix - 1),
                                   {std::begin(variable_names), std::end(variable_names)});
  if (meant.empty() && !name.starts_with(variable_prefix))
    return std::nullopt;
  return {
      {name, phrase("{} is not a variable of cudashim, and is ignored{}", name,
                    meant.empty() ? "" : phrase("; did you mean {}{}?", variable_prefix, meant))}};
}

size_t one_of(const std::string& name, const std::string& value, const Strings& words) {
  auto found = ranges::find(words, lower(value));
  if (found == words.end())
    throw BadSetting(phrase("{}: \"{}\" is not one of {}{}", name, value.substr(0, 200),
                            join(words, ", "), did_you_mean(value, words)));
  return found - words.begin();
}

std::chrono::seconds seconds_in(const std::string& name, const std::string& value) {
  long seconds = parse_number(value).value_or(0);
  if (seconds < 1 || seconds > longest_timeout)
    throw BadSetting(phrase("{}: \"{}\" is not a whole number of seconds from 1 to {}", name, value,
                            longest_timeout));
  return std::chrono::seconds(seconds);
}

} // namespace

Settings read_settings(const Environment& environment, const std::string& folder) {
  Settings settings;
  std::string home = value_of(environment, "HOME");
  std::vector<Rule> from_variable, from_file, pinned;
  bool is_off = is_word(plain_value(value_of(environment, "CUDASHIM_REDIRECT")), "off");
  auto checked_path = [&](const std::string& name, const std::string& value) {
    if (std::string why = why_not_a_path(value, home); !why.empty())
      throw BadSetting(cat(name, ": \"", value.substr(0, 200), "\" ", why));
    return user_path(value, folder, home);
  };
  auto add_roots = [&](const std::string& name, const std::string& value) {
    if (is_windows_path(value)) // Its drive's colon would pass for a separator.
      checked_path(name, value);
    for (const std::string& line : split(value, '\n'))
      for (const std::string& entry : split(line, ':'))
        if (std::string root(plain_value(entry)); !root.empty())
          add_unique(settings.search, checked_path(name, root));
  };
  auto apply = [&](const std::string& name, const std::string& value) {
    if (name == "CUDASHIM_LOG")
      settings.level = Level(one_of(name, value, {std::begin(level_names), std::end(level_names)}));
    else if (name == "CUDASHIM_LOG_FORMAT")
      settings.json = one_of(name, value, {"text", "json"}) == 1;
    else if (name == "CUDASHIM_LOG_FILE")
      settings.log_file = checked_path(name, value);
    else if (name == "CUDASHIM_IGNORE")
      settings.ignore = value;
    else if (name == "CUDASHIM_REDIRECT")
      from_variable = parse_rules(value_of(environment, name), {name, false, folder, home});
    else if (name == "CUDASHIM_RULES" && !is_off)
      from_file = read_rules_file(settings.rules_file = checked_path(name, value), home);
    else if (name == "CUDASHIM_ENABLED" && !value.starts_with('/'))
      one_of(name, value, {"off"});
    else if (name == "CUDASHIM_ENABLED" && !is_off)
      pinned = read_pins(value_of(environment, name));
    else if (name == "CUDASHIM_STORE")
      settings.store = checked_path(name, value);
    else if (name == "CUDASHIM_SEARCH_DEFAULTS")
      settings.search_defaults = one_of(name, value, {"0", "1"}) == 1;
    else if (name == "CUDASHIM_VERIFY")
      settings.verify = Verify(one_of(name, value, {"auto", "require", "off"}));
    else if (name == "CUDASHIM_CACHE")
      settings.cache = checked_path(name, value);
    else if (name == "CUDASHIM_FOLLOW")
      one_of(name, value, {"0", "1"});
    else if (name == "CUDASHIM_SMOKE_TIMEOUT")
      settings.smoke_timeout = seconds_in(name, value);
    else if (name == "CUDASHIM_HELPER_TIMEOUT" || name == "CUDASHIM_SEARCH_TIMEOUT")
      seconds_in(name, value);
    else if (name == "CUDASHIM_SEARCH")
      add_roots(name, value);
  };

  for (const auto& [name, value] : environment) {
    if (auto misspelt = check_spelling(name))
      settings.misspelt.push_back(*misspelt);
    try {
      if (name.starts_with(variable_prefix) && !plain_value(value).empty())
        apply(name, std::string(plain_value(value)));
    } catch (const BadSetting& bad) {
      if (settings.problem.empty()) {
        settings.bad_variable = name;
        settings.problem = bad.what();
      }
    }
  }
  // A slip in one variable must not take away the repair that the environment depends on.
  settings.rules =
      settings.problem.empty() ? Rules(from_variable, from_file, pinned) : Rules({}, {}, pinned);
  return settings;
}

} // namespace cudashim
