// Reads the part of Python's packaging rules (PEP 440 and 508) that wheels really use. It errs on
// the side of silence: what it cannot read is never a violation.
#include "inventory/requirements.h"

#include "base/arch.h"
#include "base/files.h"

#include <cstring>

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

constexpr char this_machine[] = "platform_machine==" CUDASHIM_ARCH;

// True only for conditions on the system that hold here, joined by `and`. It has no blanks.
bool applies_here(std::string condition) {
  std::erase_if(condition, [](char c) { return contains("'\"()", {&c, 1}); });
  for (const char* holds : {"platform_system==Linux", "sys_platform==linux", "os_name==posix",
                            this_machine, "sys_platform!=win32", "sys_platform!=darwin",
                            "platform_system!=Windows", "platform_system!=Darwin", "and"})
    for (size_t at = 0; (at = condition.find(holds)) != std::string::npos;)
      condition.erase(at, strlen(holds));
  return condition.empty();
}

} // namespace

bool Requirement::allows(const std::string& version) const {
  return ranges::all_of(split(versions, ','), [have = Version(version)](const std::string& clause) {
    return clause_allows(clause, have);
  });
}

std::vector<Requirement> parse_requirements(std::string_view metadata) {
  constexpr std::string_view header = "requires-dist:";
  std::vector<Requirement> requirements;
  for (std::string line : split(metadata, '\n')) {
    if (line.empty() || line == "\r")
      break; // The description follows.
    if (lower(line.substr(0, header.size())) != header)
      continue;
    std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
    size_t semicolon = std::min(line.find(';'), line.size());
    std::string text = line.substr(header.size(), semicolon - header.size());
    std::string name = text.substr(0, text.find_first_of("[(<>=!~@"));
    if (name.empty() || contains(text, "@") ||
        !applies_here(line.substr(std::min(semicolon + 1, line.size()))))
      continue;
    std::string versions = text.substr(std::min(text.find_first_of("<>=!~"), text.size()));
    std::erase(versions, ')');
    requirements.push_back({wheel_name(name), versions});
  }
  return requirements;
}

std::vector<Requirement> requirements_of(const Package& wheel) {
  return wheel.is_conda() ? std::vector<Requirement>{}
                          : parse_requirements(text_in(wheel.record + "/METADATA", 1 << 20));
}

std::vector<Violation> violations_of(const Package& wheel, const std::vector<Package>& installed) {
  std::vector<Violation> violations;
  for (const Requirement& requirement : requirements_of(wheel)) {
    // An upgrade that was broken off can leave the records of two versions.
    auto fits = [&](const Package& one) {
      return one.name == requirement.name && requirement.allows(one.version);
    };
    if (auto other = ranges::find(installed, requirement.name, &Package::name);
        other != installed.end() && ranges::none_of(installed, fits))
      violations.push_back({requirement, *other});
  }
  return violations;
}

} // namespace cudashim
