// A run's redirects as a file of rules.
#include "base/files.h"
#include "config/rules.h"
#include "report/report.h"

namespace cudashim::report {
namespace {

struct Choice {
  std::string target, verdict;
  Rule::Kind kind = Rule::Kind::named;
  NumberSet ranks, hosts, processes;
};

// A log shows a byte that is not UTF-8 as \xNN. A path could also hold that very text.
std::string as_on_disk(const std::string& path) {
  if (!contains(path, "\\x") || is_file(path))
    return path;
  std::string bytes;
  for (size_t at = 0; at < path.size(); ++at) {
    bool escaped = path.compare(at, 2, "\\x") == 0 && at + 3 < path.size() &&
                   contains("89abcdef", {&path[at + 2], 1}) && isxdigit(path[at + 3] & 0xff);
    bytes += escaped ? static_cast<char>(std::stoi(path.substr(at + 2, 2), nullptr, 16)) : path[at];
    at += escaped ? 3 : 0;
  }
  return bytes;
}

std::string chosen_by(const Fold& fold, const Choice& choice) {
  if (!choice.ranks.empty())
    return describe_ranks(choice.ranks);
  return counted(choice.processes.size(), "process") +
         (fold.hosts.size() > 1 ? describe_hosts(fold, choice.hosts) : "");
}

// For each name its targets, the most widely chosen first.
std::map<std::string, std::vector<Choice>> choices_in(const Fold& fold) {
  std::map<std::string, std::map<std::string, Choice>> by_target;
  for (const Tally& tally : fold.findings) {
    const Record& record = tally.example;
    if (record.event != "redirect" || record.finding.target.empty())
      continue;
    Choice& choice = by_target[record.finding.name][record.finding.target];
    choice.target = record.finding.target;
    choice.verdict = record.verdict;
    std::string rule = record.finding.redirect.value_or(Redirect{}).rule;
    std::string word = rule.substr(0, rule.find(':'));
    if (contains(rule, ":") && is_word(word, "force"))
      choice.kind = Rule::Kind::force;
    // A plain rule would refuse such a target, or pass on the calls that `try` has trapped.
    else if (is_word(word, "try") && has({"unknown", "unsafe"}, record.verdict) &&
             choice.kind != Rule::Kind::force)
      choice.kind = Rule::Kind::trying;
    for (long rank : tally.seen.ranks.numbers())
      choice.ranks.insert(rank);
    for (long host : tally.seen.hosts.numbers())
      choice.hosts.insert(host);
    for (long process : tally.seen.processes.numbers())
      choice.processes.insert(process);
  }
  std::map<std::string, std::vector<Choice>> choices;
  for (auto& [name, targets] : by_target) {
    std::vector<Choice>& list = choices[name];
    for (auto& [target, choice] : targets)
      list.push_back(std::move(choice));
    ranges::stable_sort(list, [](const Choice& a, const Choice& b) {
      return std::pair(a.ranks.size(), a.processes.size()) >
             std::pair(b.ranks.size(), b.processes.size());
    });
  }
  return choices;
}

} // namespace

Strings write_pins(const Report& report, FILE* out) {
  Strings problems;
  auto complain = [&](const std::string& problem) {
    put(out, cat("# ", printable(problem), '\n'));
    problems.push_back(problem);
  };
  put(out, "# Written by cudashim pin. Name this file in CUDASHIM_RULES.\n");
  auto choices = choices_in(report.fold);
  if (choices.empty())
    complain("the logs hold no redirect; they are recorded at CUDASHIM_LOG=info and beyond");
  if (report.fold.left_out.contains("findings"))
    complain("the logs hold too many distinct findings, so some redirects may be missing");
  for (const auto& [name, list] : choices) {
    const Choice& first = list[0];
    put(out,
        phrase("\n# {}; chosen by {}\n", printable(first.verdict), chosen_by(report.fold, first)));
    for (size_t other = 1; other < list.size(); ++other)
      complain(phrase("the run did not agree on {}: {} took {}, not {}", name,
                      chosen_by(report.fold, list[other]), list[other].target, first.target));
    if (std::string line = rule_line(as_on_disk(name), as_on_disk(first.target), first.kind);
        !line.empty())
      put(out, line + '\n');
    else
      complain(
          phrase("no rule can hold {} -> {}; link the file under a plainer path, and name that",
                 name, first.target));
  }
  return problems;
}

} // namespace cudashim::report
