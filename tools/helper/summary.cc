// The end of `cudashim run`: what still matters, and which CUDA files the job used.
#include "base/files.h"
#include "explain/explain.h"
#include "helper/builds.h"
#include "helper/verdict.h"

#include <cstring>
#include <set>

namespace cudashim {
namespace {

constexpr size_t most_lines = 8;

// One for each root. Failures of separate loads have one root too, if one command cures them all.
Findings fold_problems(Findings problems) {
  auto command = [](const Finding& it) {
    return it.cause.fixes.empty() ? "" : it.cause.fixes[0].command();
  };
  for (Finding& problem : problems) {
    auto first = ranges::find_if(problems, [&](const Finding& other) {
      return other.cause.id == problem.cause.id && command(other) == command(problem);
    });
    if (!command(problem).empty())
      problem.root = first->root.empty() ? first->name : first->root;
  }
  return one_for_each_root(problems);
}

// A line for each folder. NVIDIA's wheels count as one, and a family's parts as their family.
Strings describe_used(const std::set<std::string>& paths) {
  std::map<std::string, Strings> by_folder;
  for (const std::string& path : paths) {
    std::string packages = packages_folder_of(path);
    bool in_wheel = !packages.empty() && path.starts_with(packages + "/nvidia/");
    Strings& names = by_folder[in_wheel ? packages + "/nvidia" : dir_name(path)];
    const Family* family = family_of(path);
    if (!family || family->versioning != Versioning::own || names.empty() ||
        family_of(names.back()) != family)
      add_unique(names, base_name(path));
  }
  Strings lines;
  for (const auto& [folder, names] : by_folder)
    lines.push_back(cat(folder, ": ", join(names, " ")));
  return lines;
}

std::string verdict_line(Ending ending, size_t problems, bool has_doubts, size_t called_traps) {
  std::string remain = problems == 1 ? "1 problem remains" : phrase("{} problems remain", problems);
  std::string end = ending.signal
                        ? phrase("the command was killed by signal {} ({})", ending.signal,
                                 strsignal(ending.signal))
                        : phrase("the command failed with status {}", ending.status.value_or(0));
  if (called_traps > 0) {
    Message line = ending.failed() || ending.signal ? end : "";
    line.add(phrase("the job called {} that returned \"not supported\"",
                    counted(called_traps, "function")));
    return line.add(problems ? remain : "").text;
  }
  if (ending.failed())
    return phrase("{}; {}", end,
                  problems > 1 ? remain + ", the likeliest cause first"
                  : problems   ? remain
                               : "cudashim saw no cause");
  if (ending.signal)
    return phrase("{}; {}", end, problems ? remain : "cudashim saw no problem");
  return problems             ? remain
         : ending.succeeded() ? "no problem remains"
         : has_doubts         ? "cudashim does not know how the command ended"
                              : "cudashim saw no problem, and does not know how the command ended";
}

// Each item begins with a row of that label.
void add_some(Rows& rows, const std::string& label, const Strings& items, size_t most,
              const std::function<Rows(size_t)>& more = {}) {
  for (size_t at = 0; at < std::min(items.size(), most); ++at) {
    rows.emplace_back(label, items[at]);
    append(rows, more ? more(at) : Rows{});
  }
  if (items.size() > most)
    rows.emplace_back(label, phrase("and {} more", items.size() - most));
}

Strings names_in(const Findings& findings) {
  Strings names(findings.size());
  ranges::transform(findings, names.begin(), &Finding::name);
  return names;
}

// The other fixes stand with the finding itself.
Rows first_fix(const Finding& finding) {
  const Fixes& fixes = finding.cause.fixes;
  return describe(fixes.empty() ? fixes : Fixes{fixes[0]});
}

// These were never logged, so the likeliest gets its cause and its fix here.
void add_doubts(Rows& rows, const Findings& perhaps) {
  if (perhaps.empty())
    return;
  const Finding& first = perhaps[0];
  rows.emplace_back(
      "perhaps",
      first.event == Event::probe
          ? phrase("it needed one of these, which were not found and seemed optional: {}",
                   join_some(names_in(perhaps), most_lines))
          : phrase("{}: {}", first.headline, first.cause.why.text));
  if (const Fixes& fixes = first.cause.fixes;
      !fixes.empty() && (first.event != Event::probe || !fixes[0].command().empty()))
    rows.emplace_back("if so", first_fix(first)[0].second);
}

// Returns the functions that were called.
Strings add_traps(Rows& rows, const RunState& run) {
  Strings called, lines, trapped = run.trapped();
  for (const auto& [function, library] : run.called_traps()) {
    called.push_back(function);
    lines.push_back(phrase("{} of {}", function, library));
  }
  if (!called.empty())
    rows.insert(
        rows.end(),
        {{"called", join_some(lines, most_lines)},
         {"matters", "if the program ignores that status, its results may be wrong"},
         {"fix",
          "install the version that the program was built for; `cudashim doctor` tells how"}});
  else if (!trapped.empty())
    rows.emplace_back("trapped", phrase("none was called ({})", join_some(trapped, 4)));
  return called;
}

} // namespace

void sum_up(Helper& helper, const std::string& program, Ending ending) {
  if (!helper.run.claim_summary())
    return;
  std::vector<Trail> trails = read_trails(helper.context.environment, helper.pid);
  if (auto own = ranges::find(trails, helper.pid, &Trail::pid);
      own != trails.end() && !ending.known())
    ending = own->ending;
  std::set<std::string> used;
  Strings paths = helper.run.used();
  for (const Trail& trail : trails)
    ranges::copy_if(trail.loaded, std::back_inserter(paths), family_of);
  for (const std::string& path : paths)
    used.insert(is_file(path) ? cat(real_path(dir_name(path)), '/', base_name(path)) : path);
  check_builds(helper, program, ending.failed());
  JobVerdict verdict = weigh_job(helper, ending, std::move(trails), {used.begin(), used.end()});
  Findings shown = fold_problems(verdict.problems);
  Strings causes, headlines, redirects = helper.run.redirects();
  for (const Finding& problem : verdict.problems)
    causes.emplace_back(to_string(problem.cause.id));
  for (const Finding& problem : shown)
    headlines.push_back(phrase(
        "{}{} ({})", problem.headline,
        problem.also_missing.empty() ? "" : phrase(", and {} more", problem.also_missing.size()),
        to_string(problem.cause.id)));
  if (shown.empty() && redirects.empty() && used.empty() && verdict.perhaps.empty() &&
      verdict.unneeded.empty() && !ending.failed())
    return;

  Rows traps;
  Strings called = add_traps(traps, helper.run);
  Finding summary = notice(
      shown.empty() && called.empty() ? Level::info : Level::warn, Event::summary, "run",
      "summary: " + verdict_line(ending, shown.size(), !verdict.perhaps.empty(), called.size()));
  summary.rows = traps;
  summary.exit_status = ending.status;
  if (ending.signal)
    summary.cause.why.details["signal"] = cat(ending.signal);
  add_some(summary.rows, "problem", headlines, most_lines,
           [&shown](size_t at) { return first_fix(shown[at]); });
  add_doubts(summary.rows, verdict.perhaps);
  if (!verdict.unneeded.empty())
    summary.rows.emplace_back("not needed", join_some(verdict.unneeded, most_lines));
  add_some(summary.rows, "redirect", redirects, most_lines);
  // A problem and its fix must not be pushed off the screen.
  add_some(summary.rows, "used", describe_used(used), shown.empty() ? most_lines : 2);
  summary.lists = {{"problems", names_in(verdict.problems)},
                   {"causes", causes},
                   {"perhaps", names_in(verdict.perhaps)},
                   {"not_needed", verdict.unneeded},
                   {"redirects", redirects},
                   {"trapped", helper.run.trapped()},
                   {"traps_called", called},
                   {"used", {used.begin(), used.end()}}};
  helper.report({summary});
}

} // namespace cudashim
