// One load often misses several libraries for one reason. Those findings get one fix between them,
// and the text shows them as one. JSON keeps a record for each name.
#include "finding/finding.h"

#include "base/files.h"

namespace cudashim {
namespace {

bool have_one_root(const Finding& a, const Finding& b) {
  using enum CauseId;
  CauseId cause = a.cause.id;
  auto built_for = [](const Finding& it) {
    return it.cause.why.details.contains("built_for") ? it.cause.why.details.at("built_for") : "";
  };
  auto is_absent = [](const Finding& it) {
    return it.cause.id == other_version || it.cause.id == not_installed;
  };
  auto command = [](const Finding& it) {
    return it.cause.fixes.empty() ? "" : it.cause.fixes[0].command();
  };
  bool is_one_command =
      (!command(a).empty() && command(a) == command(b)) ||
      (a.cause.why.details.contains("requirement") && b.cause.why.details.contains("requirement"));
  return a.event == Event::load_failed && b.event == a.event && a.level == b.level &&
         (cause == b.cause.id || (is_absent(a) && is_absent(b))) &&
         (cause == other_package || cause == cpu_build || cause == not_on_path ||
          (is_absent(a) &&
           ((!built_for(a).empty() && built_for(a) == built_for(b)) || is_one_command))) &&
         (is_one_command || (a.asker.package.empty() ? a.asker.requester == b.asker.requester
                                                     : a.asker.package == b.asker.package));
}

// One install takes the requirements of both, and one export the folders of both.
bool absorb(Action& action, const Action& more) {
  auto* install = std::get_if<action::Install>(&action);
  if (const auto* other = std::get_if<action::Install>(&more);
      install && other && install->manager == other->manager &&
      std::tie(install->environment, install->channel, install->again, install->target,
               install->verb) ==
          std::tie(other->environment, other->channel, other->again, other->target, other->verb)) {
    for (const std::string& requirement : other->requirements)
      add_unique(install->requirements, requirement);
    return true;
  }
  auto* list = std::get_if<action::SetVariable>(&action);
  const auto* other = std::get_if<action::SetVariable>(&more);
  if (!list || !other || list->name != other->name ||
      list->how != action::SetVariable::How::first_in_list || other->how != list->how)
    return false;
  Strings folders = split(list->value, ':');
  for (const std::string& folder : split(other->value, ':'))
    add_unique(folders, folder);
  list->value = join(folders, ":");
  return true;
}

// A fix that does both, or nothing if they are of different kinds.
std::optional<Fix> both(Fix fix, const Fix& other) {
  if (fix.kind() != other.kind() || (fix.actions.empty() && fix.text != other.text))
    return std::nullopt;
  if (fix.command() == other.command() && fix.kind() == "install")
    return fix;
  // The wider rule includes the other. A comment on one library's evidence does not hold for the
  // others, but that on the risk of `try` does.
  if (fix.kind() == "rule") {
    auto word = [](const Fix& it) { return std::get<action::UseRule>(it.actions[0]).rules[0]; };
    const Fix& wider = word(fix) == "try" || word(other) == "exact" ? fix : other;
    return Fix(wider.actions[0], fix.text == other.text || word(wider) == "try" ? wider.text : "");
  }
  for (const Action& more : other.actions)
    if (ranges::none_of(fix.actions, [&more](Action& action) { return absorb(action, more); }))
      fix.actions.push_back(more);
  return fix;
}

// The alternatives that mend both. None, unless the best of each can be joined.
Fixes both(const Fixes& first, const Fixes& second) {
  Fixes fixes;
  if (first.empty() || second.empty() || !both(first[0], second[0]))
    return fixes;
  for (const Fix& fix : first) {
    for (const Fix& other : second) {
      // Further installs are other ways out, and two of those do not add up.
      if (fix.kind() == "install" && (&fix != first.data() || &other != second.data()) &&
          fix.command() != other.command())
        continue;
      if (std::optional<Fix> joined = both(fix, other)) {
        fixes.push_back(*joined);
        break;
      }
    }
  }
  return fixes;
}

} // namespace

void join_roots(Findings& findings) {
  for (auto first = findings.begin(); first != findings.end(); ++first) {
    std::vector<Finding*> group{&*first};
    Fixes fixes = first->cause.fixes;
    for (auto other = first + 1; first->root.empty() && other != findings.end(); ++other) {
      Fixes joined = other->root.empty() && have_one_root(*first, *other)
                         ? both(fixes, other->cause.fixes)
                         : Fixes{};
      if (!joined.empty()) {
        fixes = joined;
        group.push_back(&*other);
      }
    }
    for (Finding* member : group.size() > 1 ? group : std::vector<Finding*>{}) {
      member->cause.fixes = fixes;
      member->root = first->name;
    }
  }
}

Findings one_for_each_root(const Findings& findings) {
  Findings shown;
  for (const Finding& finding : findings) {
    auto first = ranges::find_if(shown, [&finding](const Finding& one) {
      return !finding.root.empty() && one.root == finding.root && one.level == finding.level &&
             one.name != finding.name;
    });
    if (first == shown.end())
      shown.push_back(finding);
    else
      add_unique(first->also_missing, base_name(finding.name));
  }
  return shown;
}

} // namespace cudashim
