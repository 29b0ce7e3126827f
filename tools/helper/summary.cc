// The end of `cudashim run`: what still matters, and which CUDA files the job used.
#include "base/files.h"
#include "explain/explain.h"
#include "helper/helper.h"

#include <set>

namespace cudashim {
namespace {

constexpr size_t most_lines = 8;

void check_compilers(Helper& helper, const std::string& program) {
  Findings findings;
  for (auto& [library, environment] : helper.run.compilers()) {
    Context job = helper.context;
    environment.merge(job.environment);
    job.environment = environment;
    loader::LinkMap map(program, "");
    map.add_present(library);
    Inventory inventory = job.inventory_for(map);
    // With pip's --target, Bazel or a source build, the folder above the package is no
    // site-packages.
    const FrameworkKind* kind = framework_compiling_in(library);
    std::string packages = packages_folder_of(library);
    if (size_t at = kind ? library.rfind(cat('/', kind->compiler_folder, '/')) : 0;
        at != std::string::npos && at >= packages.size())
      packages = library.substr(0, at);
    add_new(findings, kind ? check_compiler(*kind, packages, inventory) : Findings{});
  }
  helper.report(findings);
}

// One for each fact, whoever asked. The driver comes first, then the rest of CUDA.
Findings distinct_problems(const Findings& all) {
  Findings problems;
  for (Finding finding : all) {
    if (finding.cause.id == CauseId::no_driver)
      finding.headline = "the NVIDIA driver was not found";
    if (ranges::count(problems, finding.headline, &Finding::headline) == 0)
      problems.push_back(finding);
  }
  ranges::sort(problems, {}, [](const Finding& it) {
    return std::tuple(it.cause.id != CauseId::no_driver, !family_of(it.name) && !tool_of(it.name),
                      it.headline);
  });
  return problems;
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

// Two runtimes in one job are often healthy, so they are only suspected after a failure.
std::optional<Finding> two_runtimes(const std::set<std::string>& used, const Context& context) {
  std::map<int, std::string> runtimes;
  for (const std::string& path : used)
    if (stem_of(path) == "libcudart" && toolkits_of(path).known())
      runtimes.emplace(toolkits_of(path).first.major, path);
  if (runtimes.size() < 2)
    return std::nullopt;
  loader::LinkMap map = context.map_of("/bin/sh");
  std::string stray = runtimes.begin()->second, other = runtimes.rbegin()->second;
  if (library_path_entry(stray, map).empty())
    std::swap(stray, other);
  bool is_on_path =
      !library_path_entry(stray, map).empty() && library_path_entry(other, map).empty();
  Finding finding = suspect(
      base_name(stray),
      phrase("the job has used both {} and {}", base_name(other), base_name(stray)),
      {CauseId::mixed_install,
       {"{} is of another CUDA major than {other}", describe_origin(stray, map), other},
       {is_on_path ? leave_behind(stray, map) : "use packages that are built for one CUDA major"}});
  finding.matters = "only if the program refuses to run with two runtimes, as some do";
  return finding;
}

std::string verdict(std::optional<long> status, size_t problems) {
  std::string remain = problems == 1 ? "1 problem remains" : phrase("{} problems remain", problems);
  if (status.value_or(0) != 0)
    return phrase("summary: the command failed with status {}; {}", status.value_or(0),
                  problems ? remain : "cudashim saw no cause");
  return "summary: " + (problems ? remain
                        : status
                            ? "no problem remains"
                            : "cudashim saw no problem, and does not know how the command ended");
}

// Each item begins with a row of that label.
void add_some(Rows& rows, const std::string& label, const Strings& items,
              const std::function<Rows(size_t)>& more = {}) {
  for (size_t at = 0; at < std::min(items.size(), most_lines); ++at) {
    rows.emplace_back(label, items[at]);
    append(rows, more ? more(at) : Rows{});
  }
  if (items.size() > most_lines)
    rows.emplace_back(label, phrase("and {} more", items.size() - most_lines));
}

} // namespace

void sum_up(Helper& helper, const std::string& program, std::optional<long> status) {
  if (!helper.run.claim_summary())
    return;
  bool failed = status.value_or(0) != 0;
  std::set<std::string> used;
  for (const std::string& path : helper.run.used())
    used.insert(is_file(path) ? cat(real_path(dir_name(path)), '/', base_name(path)) : path);
  check_compilers(helper, program);
  if (std::optional<Finding> finding = failed ? two_runtimes(used, helper.context) : std::nullopt)
    helper.report({*finding});
  Findings problems = distinct_problems(helper.run.problems()), shown = one_for_each_root(problems);
  Strings names, causes, headlines, redirects = helper.run.redirects();
  for (const Finding& problem : problems) {
    names.push_back(problem.name);
    causes.emplace_back(to_string(problem.cause.id));
  }
  for (const Finding& problem : shown)
    headlines.push_back(phrase(
        "{}{} ({})", problem.headline,
        problem.also_missing.empty() ? "" : phrase(", and {} more", problem.also_missing.size()),
        to_string(problem.cause.id)));
  if (problems.empty() && redirects.empty() && used.empty() && !failed)
    return;

  Finding summary = notice(problems.empty() ? Level::info : Level::warn, Event::summary, "run",
                           verdict(status, shown.size()));
  summary.exit_status = status;
  // The other fixes stand with the finding itself.
  add_some(summary.rows, "problem", headlines, [&shown](size_t at) {
    const Fixes& fixes = shown[at].cause.fixes;
    return describe(fixes.empty() ? fixes : Fixes{fixes[0]});
  });
  if (Strings probes = helper.run.probes(); failed && problems.empty() && !probes.empty())
    summary.rows.emplace_back(
        "perhaps", phrase("it needed one of these, which were not found and seemed optional: {}",
                          join_some(probes, most_lines)));
  add_some(summary.rows, "redirect", redirects);
  add_some(summary.rows, "used", describe_used(used));
  summary.lists = {{"problems", names},
                   {"causes", causes},
                   {"redirects", redirects},
                   {"used", {used.begin(), used.end()}}};
  helper.report({summary});
}

} // namespace cudashim
