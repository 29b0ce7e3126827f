// The rules of CUDASHIM_REDIRECT and CUDASHIM_RULES.
#pragma once

#include "base/strings.h"

#include <stdexcept>

namespace cudashim {

// Its text names the setting, the place in it, and what is wrong.
struct BadSetting : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Rule {
  // From `exact` to `force`, each takes more. Those up to `trying` may have a target or not.
  enum class Kind { off, exact, automatic, trying, named, force, never };
  Kind kind;
  std::string name;   // For `never`, a glob.
  std::string target; // A name, or an absolute path.
  std::string text;   // As it was written.
  bool is_pinned_by_fix = false;
  Strings more_targets; // Of other exact: and auto: rules for that name.
};

// `exact`, `auto` or `try`.
Rule general_rule(Rule::Kind kind);
// NAME=TARGET, or the same after a word such as "try:".
Rule named_rule(Rule::Kind kind, const std::string& name, const std::string& target);

// The line of a file that is read back as exactly that rule, or "" if there is none.
std::string rule_line(const std::string& name, const std::string& target, Rule::Kind kind);

struct RuleSource {
  std::string label; // For messages.
  bool is_file;      // Only a file has comments.
  std::string folder, home;
};

// These throw BadSetting.
std::vector<Rule> parse_rules(std::string_view text, const RuleSource& source);
std::vector<Rule> read_rules_file(const std::string& path, const std::string& home);
// Takes UTF-8 and UTF-16, each with or without a byte-order mark. Bytes in another encoding stay as
// they are, since a path may hold any. An error begins with `label`.
std::string decode_text(std::string_view bytes, const std::string& label);

// "~/x" is below `home`, and a relative path below `folder`.
std::string user_path(const std::string& path, const std::string& folder, const std::string& home);
// Why `path` cannot mean what its writer meant, or "".
std::string why_not_a_path(const std::string& path, const std::string& home);
bool is_windows_path(std::string_view path);

class Rules {
public:
  Rules() = default;
  Rules(const std::vector<Rule>& from_variable, const std::vector<Rule>& from_file,
        const std::vector<Rule>& pinned = {});

  // The rule that decides about a library or program, or null if it is to be left alone.
  const Rule* rule_for(const std::string& name) const;
  // The `never` rule that covers it, or null.
  const Rule* ban_on(const std::string& name) const;
  // These rules, with `rule` before all but `never`.
  Rules with(const Rule& rule) const;
  // The names that have a rule of their own.
  Strings names() const;
  bool empty() const { return rules_.empty(); }

private:
  bool joins_another(const Rule& rule);

  std::vector<Rule> rules_; // Between equals, the earlier one wins.
};

// The one of `words` that `typed` is most likely a slip for, whatever its case. "" if none is near.
std::string nearest_word(std::string_view typed, const Strings& words);
// "; did you mean auto?", or "".
std::string did_you_mean(std::string_view typed, const Strings& words);

} // namespace cudashim
