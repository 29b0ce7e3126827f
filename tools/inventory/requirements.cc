// Reads the part of Python's packaging rules (PEP 440 and 508), and of conda's, that packages
// really use. It errs on the side of silence: what it cannot read is never a violation.
#include "inventory/requirements.h"

#include "base/arch.h"

namespace cudashim {
namespace {

// "2.10.0rc1+cu128" has the numbers 2, 10 and 0, is no final release, and has a local part.
struct Version {
  explicit Version(std::string_view text) {
    size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
    for (const std::string& part :
         split(text.substr(0, end - (end > 0 && text[end - 1] == '.')), '.'))
      numbers.push_back(parse_number(part).value_or(-1));
    if (ranges::count(numbers, -1) > 0)
      numbers.clear();
    rest = text.substr(end, text.find('+') - end);
    local = text.substr(std::min(text.find('+'), text.size()));
  }

  std::vector<long> first(size_t count) const {
    std::vector<long> some = numbers;
    some.resize(count);
    return some;
  }

  std::vector<long> numbers;
  std::string rest, local;
};

bool clause_allows(std::string_view clause, const Version& have) {
  size_t start = std::min(clause.find_first_not_of("<>=!~"), clause.size());
  std::string_view sign = clause.substr(0, start);
  Version want(clause.substr(start));
  if (have.numbers.empty() || want.numbers.empty() || have.rest.starts_with('!') ||
      want.rest.starts_with('!'))
    return true;
  // conda writes "before 2.6" as "<2.6.0a0".
  if (sign == "<" && want.rest == "a0" && have.rest.empty())
    want.rest.clear();
  size_t size =
      want.rest == "*" ? want.numbers.size() : std::max(have.numbers.size(), want.numbers.size());
  std::vector<long> ours = have.first(size), theirs = want.first(size);
  // Pre-releases, and source builds such as 2.10.0a0, count as the release that they lead to.
  if (ours == theirs && want.rest != "*" && have.rest != want.rest)
    return true;
  bool is_equal =
      ours == theirs && (want.local.empty() || have.local.empty() || want.local == have.local);
  if (sign == "~=")
    return ours >= theirs &&
           have.first(want.numbers.size() - 1) == want.first(want.numbers.size() - 1);
  return sign == "=="   ? is_equal
         : sign == "!=" ? !is_equal || (!want.local.empty() && want.local != have.local)
         : sign == ">=" ? ours >= theirs
         : sign == "<=" ? ours <= theirs
         : sign == ">"  ? ours > theirs
                        : sign != "<" || ours < theirs;
}

// A condition such as: sys_platform == "linux" and (extra == "gpu" or python_version < "3.9").
class Condition {
public:
  // In this order, `and` takes the lesser of two answers, and `or` the greater.
  enum Answer { no, unknown, yes };

  Condition(std::string_view text, const std::string& python) : rest_(text), python_(python) {}

  Answer decide() {
    Answer answer = either(0);
    return trim(rest_).empty() && !is_broken_ ? answer : unknown;
  }
  std::string extra; // The first that it names, which counts as asked for.

private:
  static constexpr int deepest = 16;

  bool take(std::string_view word) {
    rest_ = trim(rest_);
    bool is_there = rest_.starts_with(word);
    rest_.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  }
  std::string take_until(size_t end) {
    std::string word(rest_.substr(0, end));
    rest_.remove_prefix(word.size());
    return word;
  }

  // NOLINTBEGIN(misc-no-recursion): no deeper than `deepest`
  Answer either(int depth) {
    Answer answer = both(depth);
    while (take("or"))
      answer = std::max(answer, both(depth));
    return answer;
  }
  Answer both(int depth) {
    Answer answer = single(depth);
    while (take("and"))
      answer = std::min(answer, single(depth));
    return answer;
  }
  Answer single(int depth) {
    if (depth == deepest || !take("("))
      return comparison();
    Answer answer = either(depth + 1);
    is_broken_ = !take(")") || is_broken_;
    return answer;
  }
  // NOLINTEND(misc-no-recursion)

  Answer comparison() {
    std::string name(trim(take_until(rest_.find_first_of("<>=!~\"'"))));
    std::string sign(trim(take_until(rest_.find_first_of("\"'"))));
    std::string quote = take_until(1), wanted = take_until(rest_.find(quote));
    is_broken_ = quote.empty() || !take(quote) || is_broken_;
    if (name == "python_version" && !python_.empty() && !sign.empty())
      return clause_allows(sign + wanted, Version(python_)) ? yes : no;
    if (name == "extra" && sign == "==") {
      extra = extra.empty() ? wheel_name(wanted) : extra;
      return extra == wheel_name(wanted) ? yes : no;
    }
    constexpr std::pair<std::string_view, std::string_view> facts[] = {
        {"sys_platform", "linux"},
        {"platform_system", "Linux"},
        {"os_name", "posix"},
        {"platform_machine", CUDASHIM_ARCH}};
    for (const auto& [variable, value] : facts)
      if (name == variable && (sign == "==" || sign == "!="))
        return (wanted == value) == (sign == "==") ? yes : no;
    return unknown;
  }

  std::string_view rest_;
  const std::string& python_;
  bool is_broken_ = false;
};

// A name becomes part of a command, so it must not look like an option.
bool is_package_name(const std::string& name) {
  return !name.empty() && name[0] != '-' &&
         ranges::all_of(name, [](char c) { return is_identifier_char(c) || c == '-' || c == '.'; });
}

bool is_version_list(std::string_view text) {
  return ranges::all_of(text, [](char c) {
    return is_identifier_char(c) || contains("<>=!~,.*+|-", {&c, 1});
  });
}

// conda's "12.4", "=12.4" and "12.4*" all mean any 12.4.
std::string from_conda(std::string clause) {
  if (clause.starts_with('=') && !clause.starts_with("=="))
    clause.erase(0, 1);
  if (clause.empty() || !is_digit(clause[0]))
    return clause;
  return cat("==", clause.substr(0, clause.find_last_not_of(".*") + 1), ".*");
}

} // namespace

std::string wheel_name(std::string name) {
  ranges::replace_if(
      name, [](char c) { return c == '_' || c == '.'; }, '-');
  return lower(name);
}

std::string public_version(const std::string& version) {
  return version.substr(0, version.find('+'));
}

bool is_older(const std::string& version, const std::string& other) {
  return !clause_allows(">=" + public_version(other), Version(version));
}

bool Requirement::allows(const std::string& version) const {
  Version have(version);
  return versions.empty() || ranges::any_of(split(versions, '|'), [&have](const std::string& all) {
           return ranges::all_of(split(all, ','), [&have](const std::string& clause) {
             return clause_allows(clause, have);
           });
         });
}

// If two sets of versions meet, they do so at a version that one of them names, or just after it.
bool Requirement::overlaps(const Requirement& other) const {
  std::string all = cat("0,", versions, ',', other.versions);
  ranges::replace(all, '|', ',');
  for (const std::string& clause : split(all, ',')) {
    std::string named = clause.substr(std::min(clause.find_first_not_of("<>=!~"), clause.size()));
    named.resize(std::min(named.find_first_not_of("0123456789."), named.size()));
    named.resize(named.find_last_not_of('.') + 1);
    for (const std::string& version : {named, named + ".0.0.0.1"})
      if (!named.empty() && allows(version) && other.allows(version))
        return true;
  }
  return false;
}

std::optional<Requirement> parse_requirement(std::string_view text, const std::string& python) {
  size_t semicolon = std::min(text.find(';'), text.size());
  Requirement found;
  if (semicolon < text.size()) {
    Condition condition(text.substr(semicolon + 1), python);
    if (condition.decide() != Condition::yes)
      return std::nullopt;
    found.for_extra = condition.extra;
  }
  std::string line(text.substr(0, semicolon));
  std::erase_if(line, [](char c) { return contains(" \t\r()", {&c, 1}); });
  found.name = wheel_name(line.substr(0, line.find_first_of("[<>=!~")));
  line.erase(0, found.name.size());
  if (size_t end = line.find(']'); line.starts_with('[') && end != std::string::npos) {
    found.extras = split(wheel_name(line.substr(1, end - 1)), ',');
    line.erase(0, end + 1);
  }
  found.versions = line;
  return is_package_name(found.name) && is_version_list(line) ? std::optional(found) : std::nullopt;
}

std::optional<Requirement> parse_conda_requirement(std::string_view text) {
  Strings words = split(trim(text), ' ');
  words.resize(3);
  // A name such as __glibc or __cuda stands for something of the machine.
  if (!is_package_name(words[0]) || words[0].starts_with("__") || !is_version_list(words[1]))
    return std::nullopt;
  Strings choices = split(words[1] == "*" ? "" : words[1], '|');
  for (std::string& choice : choices) {
    Strings clauses = split(choice, ',');
    ranges::transform(clauses, clauses.begin(), from_conda);
    choice = join(clauses, ",");
  }
  return Requirement{.name = lower(words[0]), .versions = join(choices, "|"), .build = words[2]};
}

} // namespace cudashim
