// The package manager is asked twice. First it resolves the fix in a dry run, with every other
// installed version held. Then it installs exactly what it has answered, and nothing else. So the
// user agrees to the very change that is made, and the journal knows which packages to keep.
#include "fix/changes.h"

#include "inventory/demands.h"

#include <cstdio>
#include <unistd.h>

namespace cudashim::fix {
namespace {

using Step = PackageChange::Step;

// pip refuses a whole list for one version such as Ubuntu's "1.1build1".
bool is_valid_version(const std::string& version) {
  std::string rest = public_version(version);
  for (std::string_view word : {"post", "dev", "rc", "a", "b", "!"})
    if (size_t at = rest.find(word); at != std::string::npos)
      rest.erase(at, word.size());
  return !rest.empty() && rest.find_first_not_of("0123456789.") == std::string::npos;
}

// The start of an install command, up to its options.
Strings install_words(const PackageChange& change) {
  const Manager& manager = change.manager;
  Strings words{"install"};
  if (manager.is_conda())
    append(words, {"--yes", "--prefix", change.root, "-c", change.install.channel});
  else if (manager.name == "uv")
    append(words, {"--python", manager.python});
  return append(words, change.install.options);
}

std::vector<Step> steps_in(const Outcome& answer, const Manager& manager) {
  std::vector<Step> steps;
  if (manager.name == "uv") {
    for (const std::string& line : split(answer.err, '\n'))
      if (size_t sign = line.find("=="); line.starts_with(" + ") && sign != std::string::npos)
        steps.push_back(
            {wheel_name(line.substr(3, sign - 3)), "", line.substr(sign + 2), line.substr(3)});
    return steps;
  }
  Fields fields = fields_in(answer.out);
  std::string list = manager.is_conda() ? "actions.LINK." : "install.metadata.";
  const Strings &names = fields[list + "name"], &versions = fields[list + "version"];
  const Strings& builds = fields[list + "build_string"];
  for (size_t at = 0; at < std::min(names.size(), versions.size()); ++at)
    steps.push_back(
        {manager.is_conda() ? names[at] : wheel_name(names[at]), "", versions[at],
         cat(names[at], "==", versions[at], at < builds.size() ? '=' + builds[at] : "")});
  for (const std::string& name : fields["actions.UNLINK.name"])
    if (!has(names, name))
      steps.push_back({name});
  return steps;
}

// Fills in the steps. Returns why there are none, or "".
std::string resolve(PackageChange& change, const PackageList& installed, Environment environment) {
  const Manager& manager = change.manager;
  Strings named, held, words = install_words(change);
  ranges::transform(change.install.requirements, std::back_inserter(named), package_in);
  for (const Package& package : installed)
    if (!has(named, package.name) && is_valid_version(package.version) &&
        installed_as(package.name, package.is_conda(), installed) == &package)
      held.push_back(package.requirement());
  // A dry run must leave no file behind. This one has no name.
  std::unique_ptr<FILE, int (*)(FILE*)> list(tmpfile(), fclose);
  if (!list || !write_all(fileno(list.get()), join(held, "\n")))
    return phrase("no temporary file can be written: {}", error_text(errno));
  if (manager.is_conda())
    words.emplace_back("--json"); // It changes no more than it must, and the rest is refused below.
  else
    append(words, {"-c", cat("/dev/fd/", fileno(list.get()))});
  if (manager.name == "pip")
    append(words, {"--quiet", "--report", "-"});
  if (change.install.upgrade && !manager.is_conda())
    append(words,
           manager.name == "uv" ? Strings{"--upgrade-package", named[0]} : Strings{"--upgrade"});
  // To resolve a source package, its code would be run before the user has agreed.
  if (!manager.is_conda())
    append(words, {"--only-binary", ":all:"});
  words.emplace_back("--dry-run");
  environment["NO_COLOR"] = "1";
  Outcome answer = manager.run(append(words, change.install.requirements), environment, true);
  if (answer.status != 0) {
    Strings said = split(trim(answer.err.empty() ? answer.out : answer.err), '\n');
    said.resize(std::min<size_t>(said.size(), 3));
    return contains(answer.err, "no such option")
               ? "this pip is too old to tell what it would change; 22.2 can"
               : phrase("{} finds no way with the other packages held: {}", manager.name,
                        join(said, " "));
  }
  change.steps = steps_in(answer, manager);
  for (Step& step : change.steps) {
    const Package* old = installed_as(step.name, manager.is_conda(), installed);
    if (old && (!has(named, step.name) || step.to.empty()))
      return phrase("{} would also change {}", manager.name, old->title());
    if (old && (!same_file(old->root, change.root) ||
                !(old->is_conda() || is_file(old->record + "/RECORD"))))
      return phrase("{} in {} could not be put back", old->title(), old->root);
    step.from = old ? old->version : "";
  }
  return change.steps.empty() ? phrase("{} has no other release that fits", manager.name) : "";
}

bool has_step_for(const std::vector<PackageChange>& changes, const std::string& name) {
  return ranges::any_of(changes, [&](const PackageChange& it) {
    return ranges::count(it.steps, name, &Step::name) > 0;
  });
}

} // namespace

std::vector<PackageChange> plan_changes(Findings& problems, const Python& python,
                                        const Environment& environment) {
  std::vector<PackageChange> changes;
  Packages packages;
  PackageList wheels;
  for (const std::string& folder : python.packages)
    append(wheels, packages.wheels_in(folder));
  std::string prefix = python.path.empty() ? python.bare_prefix : dir_name(dir_name(python.path));
  auto is_mended = [&](Finding& problem) {
    if (!can_change_packages_for(problem))
      return false;
    if (has_step_for(changes, problem.asker.package))
      return true;
    for (const Fix& fix : problem.cause.fixes) {
      const action::Install* install = plain_install(fix);
      if (!install)
        continue;
      PackageChange change{manager_named(install->manager, python, environment), *install, prefix,
                           problem.headline};
      const Package* asker = installed_as(problem.asker.package, false, wheels);
      bool is_conda = change.manager.is_conda();
      if (!is_conda && asker)
        change.root = asker->root;
      std::string why =
          change.manager.name.empty() ? phrase("there is no {} here", install->manager)
          : !is_conda && !asker
              ? "no installed package is at fault"
              : resolve(change, is_conda ? packages.conda_packages_in(prefix) : wheels,
                        environment);
      if (why.empty() && ranges::any_of(change.steps, [&](const Step& it) {
            return has_step_for(changes, it.name);
          }))
        why = "it touches the packages of another change; run the command again after that one";
      if (why.empty()) {
        changes.push_back(std::move(change));
        return true;
      }
      problem.note = problem.note.empty() ? why : problem.note;
    }
    return false;
  };
  Findings left;
  for (Finding& problem : problems)
    if (!is_mended(problem))
      left.push_back(std::move(problem));
  problems = std::move(left);
  return changes;
}

void make_change(const PackageChange& change, const Journal& journal,
                 const Environment& environment) {
  const std::string& project = change.install.project;
  Journal::Record record = journal.begin(
      change, !project.empty() ? Strings{project + "/pyproject.toml", project + "/uv.lock"}
              : change.manager.is_conda() ? Strings{change.root + "/conda-meta/history"}
                                          : Strings{});
  Strings words = install_words(change), names, added{"add", "--no-sync", "--project", project},
          locked{"lock", "--project", project};
  for (const Step& step : change.steps) {
    words.push_back(step.requirement);
    names.push_back(step.name);
    if (ranges::count(change.install.requirements, step.name, package_in) > 0) {
      added.push_back(step.requirement);
      append(locked, {"--upgrade-package", step.requirement});
    }
  }
  // The project must record them too, or its next sync would take them back.
  Manager uv{"uv", {change.manager.words[0]}};
  bool is_done = project.empty() || uv.run(locked, environment, true).status == 0 ||
                 uv.run(added, environment).status == 0;
  journal.note_others(record);
  is_done = is_done && change.manager.run(append(words, {"--no-deps"}), environment).status == 0;
  journal.note_others(record);
  if (!is_done)
    throw Failure(phrase("{} could not change {}; its own message is above", change.manager.name,
                         join_some(names, 4)));
  journal.finish(record);
}

} // namespace cudashim::fix
