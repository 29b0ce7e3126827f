// A typo should be told when the job starts, not at its first failure a week later. The helper is
// the judge of settings; this only spots what is worth asking about, so a false alarm costs one
// question.
#include "shim/ask/settings.h"

#include "shim/ask/failure.h"
#include "shim/base/process.h"

#include <initializer_list>

namespace cudashim::shim {
namespace {

bool is_one_of(View value, std::initializer_list<View> words) {
  for (View word : words)
    if (is_word(value, word))
      return true;
  return value.empty();
}

bool looks_like_rule(View rule) {
  if (is_one_of(rule, {"auto", "exact", "try", "off"}) ||
      (rule.starts_with("never:") && rule.size() > 6))
    return true;
  if (rule.starts_with("force:") || rule.starts_with("try:") || rule.starts_with("auto:") ||
      rule.starts_with("exact:"))
    take_until(rule, ":");
  View name = take_until(rule, "=");
  return !name.empty() && !rule.empty() && name.find_first_of(" :*?\"") == View::npos &&
         rule.find_first_of(" =;\"") == View::npos;
}

bool is_readable(View path) {
  char buffer[1024];
  Text text(buffer, sizeof buffer);
  return (text << path).whole() && sys(SYS_faccessat, AT_FDCWD, buffer, R_OK) == 0;
}

bool anything_looks_wrong() {
  for (char** entry = process.settings; *entry; ++entry)
    if (is_unknown_variable(*entry))
      return true;
  for (View rules = plain_setting("CUDASHIM_REDIRECT"); !rules.empty();)
    if (!looks_like_rule(trim(take_until(rules, ",\n"))))
      return true;
  for (View name : {"CUDASHIM_SMOKE_TIMEOUT", "CUDASHIM_HELPER_TIMEOUT", "CUDASHIM_SEARCH_TIMEOUT"})
    if (long seconds = parse_number(plain_setting(name));
        !plain_setting(name).empty() && (seconds < 1 || seconds > longest_timeout))
      return true;
  Level level{};
  View log = plain_setting("CUDASHIM_LOG"), file = plain_setting("CUDASHIM_RULES");
  return (!log.empty() && !parse_level(log, level)) || (!file.empty() && !is_readable(file)) ||
         !is_one_of(plain_setting("CUDASHIM_LOG_FORMAT"), {"text", "json"}) ||
         !is_one_of(plain_setting("CUDASHIM_VERIFY"), {"auto", "require", "off"}) ||
         !is_one_of(plain_setting("CUDASHIM_FOLLOW"), {"0", "1"}) ||
         !is_one_of(plain_setting("CUDASHIM_SEARCH_DEFAULTS"), {"0", "1"});
}

} // namespace

void check_settings() {
  if (!process.has_settings || !logs(Level::error) || !anything_looks_wrong())
    return;
  Call call;
  Question question(call, "settings");
  log_answer(call, ask(call, question));
}

} // namespace cudashim::shim
