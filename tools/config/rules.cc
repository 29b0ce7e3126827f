#include "config/rules.h"

#include "base/files.h"
#include "shim/shared/logging.h"
#include "shim/shared/variables.h"

namespace cudashim {
namespace {

using Kind = Rule::Kind;

constexpr size_t most_rules = 10000;
constexpr size_t longest_rule = 16384;

constexpr const char* forms = "a rule is auto, exact, try, off, NAME=TARGET, try:NAME=TARGET, "
                              "force:NAME=TARGET or never:GLOB";

// A rule's text without its quotes, and where it starts.
struct Item {
  std::string text;
  int line = 1, column = 1;
};

// Editors and web pages turn straight quotes into curly ones. Files that were joined have
// byte-order marks inside.
std::string_view next_character(std::string_view& text) {
  constexpr std::pair<std::string_view, std::string_view> lookalikes[] = {
      {"\u201c", "\""}, {"\u201d", "\""}, {"\u201e", "\""}, {"\ufeff", ""}};
  for (auto [written, meant] : lookalikes) {
    if (text.starts_with(written)) {
      text.remove_prefix(written.size());
      return meant;
    }
  }
  std::string_view byte = text.substr(0, 1);
  text.remove_prefix(1);
  return byte;
}

[[noreturn]] void reject(const RuleSource& source, const Item& item, std::string_view why) {
  std::string line = source.is_file || item.line > 1 ? phrase("line {}, ", item.line) : "";
  throw BadSetting(phrase("{}, {}column {}: \"{}\" {}", source.label, line, item.column,
                          printable(trim(item.text).substr(0, 200)), why));
}

std::vector<Item> split_items(std::string_view text, const RuleSource& source) {
  std::vector<Item> items(1);
  bool quoted = false, comment = false;
  int line = 1, column = 1;
  char previous = '\n';
  while (!text.empty()) {
    std::string_view character = next_character(text);
    if (character.empty())
      continue;
    char c = character[0];
    Item& item = items.back();
    if (item.text.empty() && !quoted)
      item = {"", line, column};
    bool ends_line = c == '\n' || c == '\r';
    if (ends_line && quoted)
      break;
    bool starts_word = previous == ',' || trim({&previous, 1}).empty() || item.text.empty() ||
                       item.text.ends_with("\u00a0");
    comment = !ends_line && (comment || (source.is_file && !quoted && c == '#' && starts_word));
    if (item.text.size() > longest_rule)
      reject(source, item, "is longer than 16 KiB");
    if (items.size() > most_rules && !item.text.empty())
      reject(source, item, "is beyond the limit of 10000 rules");
    if (ends_line || (c == ',' && !quoted && !comment)) {
      if (!item.text.empty())
        items.emplace_back();
    } else if (c == '"' && !comment) {
      quoted = !quoted;
    } else if (!comment) {
      item.text += c;
      if (item.text.size() <= 3 && trim_unseen(item.text).empty())
        item.text.clear();
    }
    line += ends_line && !(c == '\n' && previous == '\r');
    column = ends_line ? 1 : column + ((c & 0xc0) != 0x80);
    previous = c;
  }
  if (quoted)
    reject(source, items.back(), "has a quote that is not closed");
  return items;
}

// What a word processor or a web page puts for a blank, a dash or an apostrophe.
bool is_typeset(const std::string& text) {
  const Strings marks{"\u00a0", "\u200b", "\u2011", "\u2013", "\u2014", "\u2018", "\u2019"};
  return ranges::any_of(marks, [&text](const std::string& mark) { return contains(text, mark); });
}

Rule parse_word(const std::string& text, const Item& item, const RuleSource& source) {
  for (auto [word, kind] : {std::pair{"off", Kind::off},
                            {"exact", Kind::exact},
                            {"auto", Kind::automatic},
                            {"try", Kind::trying}})
    if (is_word(text, word))
      return {kind, "", "", word};
  if (text.find_first_of("; \t") != std::string::npos)
    reject(source, item, phrase("is not a rule: put a comma between rules; {}", forms));
  reject(source, item,
         phrase("is not a rule: {}{}", forms, did_you_mean(text, {"auto", "exact", "try", "off"})));
}

std::string parse_target(const std::string& target, const Item& item, const RuleSource& source) {
  if (std::string why = why_not_a_path(target, source.home); !why.empty())
    reject(source, item, "has a target that " + why);
  // In a path these are rare enough to be believed only if the file is there.
  bool is_path = contains(target, "/");
  std::string full = is_path ? user_path(target, source.folder, source.home) : target;
  if (is_path ? contains(target, ";") && !is_file(full)
              : target.find_first_of(" \t=;") != std::string::npos)
    reject(source, item, "has more than one target: put a comma between rules");
  return full;
}

Rule parse_rule(const Item& item, const RuleSource& source) {
  std::string text(plain_value(item.text));
  if (contains(text, {"", 1})) // NOLINT(bugprone-string-constructor): the NUL is meant
    reject(source, item, "holds a NUL byte");
  if (ranges::any_of(text, [](char c) { return (c & ~0x1f) == 0 && c != '\t'; }))
    reject(source, item, "holds a control character");
  size_t equals = text.find('=');
  size_t colon = text.find(':');
  if (equals == colon)
    return parse_word(text, item, source);

  std::string prefix = colon < equals ? lower(trim_unseen(text.substr(0, colon))) : "";
  std::string rest(plain_value(colon < equals ? text.substr(colon + 1) : text));
  if (prefix == "never") {
    if (rest.empty())
      reject(source, item, "needs a name or a glob after never:");
    if (rest.find_first_of(contains(rest, "/") ? "=;" : "=; \t") != std::string::npos)
      reject(source, item, "takes one name or glob: put a comma between rules");
    return {Kind::never, rest.starts_with("~/") ? user_path(rest, "", source.home) : rest, "",
            text};
  }
  if (colon < equals && !has({"force", "try", "auto", "exact"}, prefix))
    reject(source, item,
           phrase("is not a rule: {}{}", forms,
                  did_you_mean(prefix + ':', {"force:", "try:", "never:"})));
  if (equals == std::string::npos)
    reject(source, item, phrase("needs NAME=TARGET after {}:", prefix));
  std::string name(plain_value(rest.substr(0, rest.find('='))));
  std::string target(plain_value(rest.substr(rest.find('=') + 1)));
  if (name.empty() || target.empty())
    reject(source, item, name.empty() ? "has no name before =" : "has no target after =");
  if (contains(name, variable_prefix))
    reject(source, item, "sets a variable: write only the rules here");
  if (name.find_first_of("*?") != std::string::npos)
    reject(source, item, "has a glob for a name, which only never: takes");
  if (name.find_first_of("; \t") != std::string::npos && !contains(name, "/"))
    reject(source, item, "has more than one name: put a comma between rules");
  if (name.starts_with("~/"))
    name = user_path(name, "", source.home);
  Kind kind = prefix == "force"   ? Kind::force
              : prefix == "try"   ? Kind::trying
              : prefix == "auto"  ? Kind::automatic
              : prefix == "exact" ? Kind::exact
                                  : Kind::named;
  return {kind, name, parse_target(target, item, source), text};
}

std::vector<Rule> parse_list(std::string_view text, const RuleSource& source) {
  std::vector<Rule> rules;
  for (const Item& item : split_items(text, source)) {
    if (plain_value(item.text).empty())
      continue;
    const Rule& rule = rules.emplace_back(parse_rule(item, source));
    if (is_typeset(rule.name) || (is_typeset(rule.target) && !is_file(rule.target)))
      reject(source, item, "holds a no-break space, or a typographic dash or quote; type it again");
  }
  return rules;
}

} // namespace

Rule general_rule(Kind kind) {
  return {kind, "", "", kind == Kind::trying ? "try" : kind == Kind::automatic ? "auto" : "exact"};
}

Rule named_rule(Kind kind, const std::string& name, const std::string& target) {
  std::string prefix = kind == Kind::force   ? "force:"
                       : kind == Kind::named ? ""
                                             : general_rule(kind).text + ':';
  return {kind, name, target, cat(prefix, name, '=', target)};
}

std::string rule_line(const std::string& name, const std::string& target, Rule::Kind kind) {
  std::string plain = named_rule(kind, name, target).text;
  for (const std::string& line : {plain, cat('"', plain, '"')}) {
    try {
      std::vector<Rule> rules = parse_rules(line, {"pin", true, "", ""});
      if (rules.size() == 1 && rules[0].name == name && rules[0].target == target &&
          rules[0].kind == kind)
        return line;
    } catch (const BadSetting&) {
      continue;
    }
  }
  return "";
}

std::string user_path(const std::string& path, const std::string& folder, const std::string& home) {
  if ((path == "~" || path.starts_with("~/")) && !home.empty())
    return home + path.substr(1);
  return absolute_path(path, folder);
}

bool is_windows_path(std::string_view path) {
  return path.starts_with("\\\\") ||
         (path.size() > 2 && path[1] == ':' &&
          (path[2] == '\\' || (path[2] == '/' && path[0] >= 'A' && path[0] <= 'Z')));
}

std::string why_not_a_path(const std::string& path, const std::string& home) {
  if (is_windows_path(path))
    return "is a Windows path; under WSL2, wslpath gives the Linux one";
  if ((path == "~" || path.starts_with("~/")) && home.empty())
    return "begins with ~, but HOME is not set";
  if (path.starts_with('~') && path != "~" && !path.starts_with("~/"))
    return "begins with ~USER, which only a shell expands; write the folder's full path";
  if (path.starts_with('$'))
    return "begins with a variable, which only a shell expands; write the full path";
  return "";
}

std::vector<Rule> parse_rules(std::string_view text, const RuleSource& source) {
  std::string_view inside = plain_value(text);
  if (source.is_file || inside == trim_unseen(text))
    return parse_list(text, source);
  // Quotes around a whole variable were meant for a shell. Double ones may also be there to protect
  // a comma in one rule's path.
  std::vector<Rule> one;
  try {
    if (trim_unseen(text).starts_with('"') && contains(inside, "/"))
      one = parse_list(text, source);
  } catch (const BadSetting&) {
    one.clear();
  }
  try {
    return one.size() == 1 && is_file(one[0].target) ? one : parse_list(inside, source);
  } catch (const BadSetting&) {
    if (one.size() == 1 && contains(inside.substr(inside.rfind(',') + 1), "/"))
      return one;
    throw;
  }
}

Rules::Rules(const std::vector<Rule>& from_variable, const std::vector<Rule>& from_file,
             const std::vector<Rule>& pinned) {
  for (const std::vector<Rule>* source : {&from_variable, &from_file, &pinned}) {
    if (ranges::count(*source, Kind::off, &Rule::kind) > 0)
      return;
    // Within one source the later rule wins, but `try` includes `auto`, and that includes `exact`.
    Kind widest = Kind::exact;
    for (const Rule& rule : *source)
      widest = rule.name.empty() ? std::max(widest, rule.kind) : widest;
    // NOLINTNEXTLINE(modernize-loop-convert): clang 14 cannot compile libstdc++'s views
    for (auto rule = source->rbegin(); rule != source->rend(); ++rule)
      if ((!rule->name.empty() || rule->kind == widest) && !joins_another(*rule))
        rules_.push_back(*rule);
  }
}

bool Rules::joins_another(const Rule& rule) {
  auto can_join = [](const Rule& it) {
    return it.kind <= Kind::automatic && contains(it.target, "/");
  };
  auto first = ranges::find_if(
      rules_, [&](const Rule& it) { return it.name == rule.name && !it.target.empty(); });
  if (first == rules_.end() || !can_join(*first) || !can_join(rule))
    return false;
  first->kind = std::max(first->kind, rule.kind);
  add_unique(first->more_targets, rule.target);
  return true;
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
    if (rule.name.empty())
      return &rule;
  return nullptr;
}

Rules Rules::with(const Rule& rule) const {
  Rules more = *this;
  if (!more.joins_another(rule))
    more.rules_.insert(more.rules_.begin(), rule);
  return more;
}

Strings Rules::names() const {
  Strings names;
  for (const Rule& rule : rules_)
    if (!rule.target.empty())
      add_unique(names, base_name(rule.name));
  return names;
}

} // namespace cudashim
