#include "config/settings.h"
#include "targets.h"

#include <algorithm>

namespace cudashim::fuzz {
namespace {

using RuleList = std::optional<std::vector<Rule>>;

RuleList from_file(std::string_view bytes) {
  try {
    return parse_rules(decode_text(bytes, "label"), {"label", true, "/nowhere", "/home"});
  } catch (const BadSetting& bad) {
    std::string message = bad.what();
    PROPERTY(message.starts_with("label") && message.size() < 2000);
    PROPERTY(printable(message) == message);
    return std::nullopt;
  }
}

bool same(const RuleList& a, const RuleList& b) {
  auto alike = [](const Rule& x, const Rule& y) {
    return x.kind == y.kind && x.name == y.name && x.target == y.target;
  };
  return a && b ? std::equal(a->begin(), a->end(), b->begin(), b->end(), alike) : !a && !b;
}

void check_meaning(const std::vector<Rule>& list) {
  Rules rules(list, {});
  for (const Rule& rule : list) {
    bool has_target = rule.kind == Rule::Kind::named || rule.kind == Rule::Kind::force;
    PROPERTY(has_target == !rule.target.empty());
    PROPERTY((has_target || rule.kind == Rule::Kind::never) == !rule.name.empty());
    PROPERTY(!contains(rule.target, "/") || rule.target.starts_with('/'));
    PROPERTY((rule.name + rule.target).find('\0') == std::string::npos);
    PROPERTY(rule.kind != Rule::Kind::off || rules.empty());
    PROPERTY(rule.kind != Rule::Kind::never || contains(rule.name, "*") ||
             !rules.rule_for(rule.name));
  }
}

// What Windows would save for ASCII text means the same.
void check_other_forms(std::string_view text, const RuleList& expected) {
  std::string crlf, utf16 = "\xff\xfe";
  for (char c : text) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  PROPERTY(same(from_file(cat("\xef\xbb\xbf", crlf, "\r\n\r\n")), expected));
  PROPERTY(same(from_file(utf16), expected));
}

} // namespace

bool check_rules(std::string_view bytes) {
  RuleList list = from_file(bytes);
  if (list)
    check_meaning(*list);
  if (std::all_of(bytes.begin(), bytes.end(), [](char c) { return c != 0 && (c & 0x80) == 0; }))
    check_other_forms(bytes, list);

  std::string value(bytes.substr(0, bytes.find('\0')));
  Strings names{"CUDASHIM_REDIRECT", "CUDASHIM_SEARCH", "CUDASHIM_LOG", "CUDASHIM_SMOKE_TIMEOUT"};
  Settings settings = read_settings(
      {{names[bytes.size() % 7 % names.size()], value}, {"CUDASHIM_X" + value.substr(0, 20), "1"}},
      "/nowhere");
  PROPERTY(settings.problem.empty() || settings.rules.empty());
  PROPERTY(settings.problem.starts_with(settings.bad_variable) && settings.misspelt.size() == 1);
  for (const std::string& root : settings.search)
    PROPERTY(root.starts_with('/'));
  return list && !list->empty();
}

} // namespace cudashim::fuzz
