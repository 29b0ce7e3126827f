// What a user can do about a finding. A fix is data, and becomes a command only when it is printed.
#pragma once

#include "base/strings.h"

#include <variant>

namespace cudashim {
namespace action {

struct Install {
  enum class Verb { install, create, uninstall };
  std::string manager;     // pip, uv, poetry, pixi, conda, mamba, micromamba, apt or dnf.
  std::string environment; // An interpreter or a conda prefix. "" for the one that is active.
  Strings requirements;
  std::string channel;  // Only conda and its like have one.
  bool again = false;   // Although the package counts as installed.
  bool upgrade = false; // The first requirement.
  bool with_sudo = false;
  std::string target;  // A folder beside the environment, which then stays as it is.
  std::string project; // Of uv, Poetry or pixi. The requirements are added to its own.
  Strings options;
  Verb verb = Verb::install;
};
struct SetVariable {
  enum class How { replace, first_in_list, last_word, unset };
  std::string name, value;
  How how = How::replace;
};
struct Link {
  std::string target, path;
  bool replace = false, make_folder = false;
};
struct ChangeMode {
  std::string mode, path;
};
struct Remove {
  std::string path;
};
struct UseRule {
  Strings rules; // The new rule, and those of the user that it must not drop.
};
struct Run {
  Strings words;
};
// A fix that was read from a log. It may be shown, but never applied.
struct Logged {
  std::string kind, command, text;
};

} // namespace action

using Action = std::variant<action::Install, action::SetVariable, action::Link, action::ChangeMode,
                            action::Remove, action::UseRule, action::Run, action::Logged>;

struct Fix {
  Fix(std::string advice) : text(std::move(advice)) {}
  Fix(const char* advice) : text(advice) {}
  Fix(Action first, std::string comment = "")
      : actions{std::move(first)}, text(std::move(comment)) {}

  // Adds the actions of `next`, which are done after these.
  Fix then(const Fix& next) const;
  std::string kind() const;
  // One line for a POSIX shell, or "" for advice.
  std::string command() const;
  // `text`, or else what the first action does.
  std::string description() const;

  std::vector<Action> actions; // None for advice.
  std::string text;            // The advice, or a comment on the command.
};

// Alternatives, the best first.
using Fixes = std::vector<Fix>;

// `cudashim fix`, with any words after it.
bool is_call_of_fix(const Fix& fix);

Fix set_variable(const std::string& name, const std::string& value);
Fix unset_variable(const std::string& name);
// For a list such as PATH.
Fix put_first(const std::string& variable, const std::string& folder);
// Has the library at `path` loaded when the program starts.
Fix preload(const std::string& path);

} // namespace cudashim
