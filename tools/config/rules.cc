#include "config/rules.h"

#include "base/files.h"
#include "shared/logging.h"

#include <algorithm>

namespace cudashim {
namespace {

using Kind = Rule::Kind;

constexpr const char* forms =
    "a rule is auto, exact, off, NAME=TARGET, force:NAME=TARGET or never:GLOB";

// A rule's text without its quotes, and where it starts.
struct Item {
  std::string text;
  int line = 1, column = 1;
};

[[noreturn]] void reject(const RuleSource& source, const Item& item, std::string_view why) {
  std::string line = source.is_file || item.line > 1 ? cat("line ", item.line, ", ") : "";
  throw BadSetting(cat(source.label, ", ", line, "column ", item.column, ": \"",
                       trim(item.text).substr(0, 200), "\" ", why));
}

std::vector<Item> split_items(std::string_view text, const RuleSource& source) {
  std::vector<Item> items(1);
  bool quoted = false, comment = false;
  int line = 1, column = 1;
  char previous = '\n';
  for (char c : text) {
    Item& item = items.back();
    if (trim(item.text).empty() && !quoted)
      item = {"", line, column};
    bool ends_line = c == '\n' || c == '\r';
    if (ends_line && quoted)
      break;
    bool starts_word = previous == ',' || trim({&previous, 1}).empty();
    comment = !ends_line && (comment || (source.is_file && !quoted && c == '#' && starts_word));
    if (ends_line || (c == ',' && !quoted && !comment))
      items.emplace_back();
    else if (c == '"' && !comment)
      quoted = !quoted;
    else if (!comment)
      item.text += c;
    line += ends_line && !(c == '\n' && previous == '\r');
    column = ends_line ? 1 : column + ((c & 0xc0) != 0x80);
    previous = c;
  }
  if (quoted)
    reject(source, items.back(), "has a quote that is not closed");
  return items;
}

Rule parse_rule(const Item& item, const RuleSource& source) {
  std::string text(trim(item.text));
  if (contains(text, {"", 1}))
    reject(source, {printable(text), item.line, item.column}, "holds a NUL byte");
  for (auto [word, kind] :
       {std::pair{"off", Kind::off}, {"exact", Kind::exact}, {"auto", Kind::automatic}})
    if (is_word(text, word))
      return {kind, "", "", word};

  size_t equals = text.find('=');
  size_t colon = text.find(':');
  std::string prefix = colon < equals ? lower(trim(text.substr(0, colon))) : "";
  std::string rest(trim(colon < equals ? text.substr(colon + 1) : text));
  if (prefix == "never") {
    if (rest.empty())
      reject(source, item, "needs a name or a glob after never:");
    return {Kind::never, rest, "", text};
  }
  if (equals == std::string::npos || (colon < equals && prefix != "force"))
    reject(source, item, cat("is not a rule: ", forms));
  std::string name(trim(rest.substr(0, rest.find('='))));
  std::string target(trim(rest.substr(rest.find('=') + 1)));
  if (name.empty() || target.empty())
    reject(source, item, name.empty() ? "has no name before =" : "has no target after =");
  if (name.find_first_of("*?") != std::string::npos)
    reject(source, item, "has a glob for a name, which only never: takes");
  if (name.find_first_of(" \t") != std::string::npos && !contains(name, "/"))
    reject(source, item, "has a blank in its name: put a comma between rules");
  if (contains(target, "/"))
    target = user_path(target, source.folder, source.home);
  else if (target.find_first_of(" \t=;") != std::string::npos)
    reject(source, item, "has more than one target: put a comma between rules");
  return {prefix == "force" ? Kind::force : Kind::named, name, target, text};
}

bool has_kind(const std::vector<Rule>& rules, Kind kind) {
  return std::any_of(rules.begin(), rules.end(),
                     [kind](const Rule& rule) { return rule.kind == kind; });
}

} // namespace

std::string user_path(const std::string& path, const std::string& folder, const std::string& home) {
  if ((path == "~" || path.starts_with("~/")) && !home.empty())
    return home + path.substr(1);
  return absolute_path(path, folder);
}

std::vector<Rule> parse_rules(std::string_view text, const RuleSource& source) {
  std::vector<Rule> rules;
  for (const Item& item : split_items(text, source))
    if (!trim(item.text).empty())
      rules.push_back(parse_rule(item, source));
  return rules;
}

Rules::Rules(const std::vector<Rule>& from_variable, const std::vector<Rule>& from_file) {
  for (const std::vector<Rule>* source : {&from_variable, &from_file}) {
    if (has_kind(*source, Kind::off))
      return;
    // Within one source the later rule wins, and `auto` includes `exact`.
    for (auto rule = source->rbegin(); rule != source->rend(); ++rule)
      if (rule->kind != Kind::exact || !has_kind(*source, Kind::automatic))
        rules_.push_back(*rule);
  }
}

const Rule* Rules::ban_on(const std::string& name) const {
  for (const Rule& rule : rules_)
    for (const std::string& form : {name, base_name(name)})
      if (rule.kind == Kind::never &&
          glob_matches(rule.name.data(), rule.name.data() + rule.name.size(), form.c_str()))
        return &rule;
  return nullptr;
}

const Rule* Rules::rule_for(const std::string& name) const {
  if (ban_on(name))
    return nullptr;
  for (const Rule& rule : rules_)
    if (!rule.target.empty() && (rule.name == name || rule.name == base_name(name)))
      return &rule;
  for (const Rule& rule : rules_)
    if (rule.kind == Kind::exact || rule.kind == Kind::automatic)
      return &rule;
  return nullptr;
}

Strings Rules::names() const {
  Strings names;
  for (const Rule& rule : rules_)
    if (!rule.target.empty())
      add_unique(names, base_name(rule.name));
  return names;
}

} // namespace cudashim
