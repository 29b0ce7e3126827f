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

void sum_up(Helper& helper, const std::string& program) {
  if (!helper.run.claim_summary())
    return;
  check_compilers(helper, program);
  Findings problems = distinct_problems(helper.run.problems());
  Strings names, causes, headlines, redirects = helper.run.redirects();
  for (const Finding& problem : problems) {
    names.push_back(problem.name);
    causes.emplace_back(to_string(problem.cause.id));
    headlines.push_back(phrase("{} ({})", problem.headline, causes.back()));
  }
  std::set<std::string> used;
  for (const std::string& path : helper.run.used())
    used.insert(is_file(path) ? cat(real_path(dir_name(path)), '/', base_name(path)) : path);
  if (problems.empty() && redirects.empty() && used.empty())
    return;

  Finding summary =
      notice(problems.empty() ? Level::info : Level::warn, Event::summary, "run",
             problems.empty()       ? "summary: no problem remains"
             : problems.size() == 1 ? "summary: 1 problem remains"
                                    : phrase("summary: {} problems remain", problems.size()));
  add_some(summary.rows, "problem", headlines,
           [&problems](size_t at) { return describe(problems[at].cause.fixes); });
  add_some(summary.rows, "redirect", redirects);
  add_some(summary.rows, "used", describe_used(used));
  summary.lists = {{"problems", names},
                   {"causes", causes},
                   {"redirects", redirects},
                   {"used", {used.begin(), used.end()}}};
  helper.report({summary});
}

} // namespace cudashim
