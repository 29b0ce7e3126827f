#include "config/settings.h"

#include "base/files.h"

#include <algorithm>

namespace cudashim {
namespace {

constexpr size_t rules_file_limit = 1 << 20;

// Notepad and PowerShell save UTF-16, or UTF-8 with a byte-order mark.
std::string as_utf8(const std::string& bytes) {
  if (bytes.starts_with("\xef\xbb\xbf"))
    return bytes.substr(3);
  bool big_endian = bytes.starts_with("\xfe\xff");
  if (!big_endian && !bytes.starts_with("\xff\xfe"))
    return bytes;
  auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(bytes[at + big_endian]) |
           static_cast<unsigned char>(bytes[at + !big_endian]) << 8;
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    if ((point & 0xfc00) == 0xd800 && at + 3 < bytes.size())
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at += 2) & 0x3ff));
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text += static_cast<char>(more == 0 ? point : (0xff80 >> more) | point >> 6 * more);
    while (more-- > 0)
      text += static_cast<char>(0x80 | (point >> 6 * more & 0x3f));
  }
  return text;
}

std::vector<Rule> read_rules_file(const std::string& path, const std::string& home) {
  std::string label = "CUDASHIM_RULES file " + path;
  std::optional<std::string> bytes = read_file(path, rules_file_limit + 1);
  if (!bytes)
    throw BadSetting(cat(label, " cannot be read: ", error_text(errno)));
  if (bytes->size() > rules_file_limit)
    throw BadSetting(label + " is larger than 1 MiB");
  return parse_rules(as_utf8(*bytes), {label, true, dir_name(path), home});
}

size_t one_of(const std::string& name, const std::string& value, const Strings& words) {
  auto found = std::find(words.begin(), words.end(), lower(value));
  if (found == words.end())
    throw BadSetting(cat(name, ": \"", value, "\" is not one of ", join(words, ", ")));
  return found - words.begin();
}

std::chrono::seconds seconds_in(const std::string& name, const std::string& value) {
  long seconds = parse_number(value).value_or(0);
  if (seconds < 1 || seconds > longest_timeout)
    throw BadSetting(cat(name, ": \"", value, "\" is not a whole number of seconds from 1 to ",
                         longest_timeout));
  return std::chrono::seconds(seconds);
}

} // namespace

Settings read_settings(const Environment& environment, const std::string& folder) {
  Settings settings;
  std::string home = value_of(environment, "HOME");
  std::vector<Rule> from_variable, from_file;
  auto path_in = [&](const std::string& value) { return user_path(value, folder, home); };
  auto apply = [&](const std::string& name, const std::string& value) {
    if (name == "CUDASHIM_LOG")
      settings.level = Level(one_of(name, value, {std::begin(level_names), std::end(level_names)}));
    else if (name == "CUDASHIM_LOG_FORMAT")
      settings.json = one_of(name, value, {"text", "json"}) == 1;
    else if (name == "CUDASHIM_LOG_FILE")
      settings.log_file = absolute_path(value_of(environment, name), folder);
    else if (name == "CUDASHIM_IGNORE")
      settings.ignore = value;
    else if (name == "CUDASHIM_REDIRECT")
      from_variable = parse_rules(value_of(environment, name), {name, false, folder, home});
    else if (name == "CUDASHIM_RULES" &&
             !is_word(value_of(environment, "CUDASHIM_REDIRECT"), "off"))
      from_file = read_rules_file(path_in(value), home);
    else if (name == "CUDASHIM_SEARCH_DEFAULTS")
      settings.search_defaults = one_of(name, value, {"0", "1"}) == 1;
    else if (name == "CUDASHIM_VERIFY")
      settings.verify = Verify(one_of(name, value, {"auto", "require", "off"}));
    else if (name == "CUDASHIM_CACHE")
      settings.cache = path_in(value);
    else if (name == "CUDASHIM_FOLLOW")
      one_of(name, value, {"0", "1"});
    else if (name == "CUDASHIM_SMOKE_TIMEOUT")
      settings.smoke_timeout = seconds_in(name, value);
    else if (name == "CUDASHIM_HELPER_TIMEOUT")
      seconds_in(name, value);
    else if (name == "CUDASHIM_SEARCH")
      for (const std::string& root : split(value, ':'))
        if (!trim(root).empty())
          settings.search.push_back(path_in(std::string(trim(root))));
  };

  for (const auto& [name, value] : environment) {
    try {
      if (name.starts_with("CUDASHIM_") && !trim(value).empty())
        apply(name, std::string(trim(value)));
    } catch (const BadSetting& bad) {
      if (settings.problem.empty()) {
        settings.bad_variable = name;
        settings.problem = bad.what();
      }
    }
  }
  if (settings.problem.empty())
    settings.rules = Rules(from_variable, from_file);
  return settings;
}

} // namespace cudashim
