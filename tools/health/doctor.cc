// `cudashim doctor`: one section each for the driver, the installs, the packages and the
// variables. A section has a row for each thing that it has checked. The findings follow at the
// end.

#include "base/files.h"
#include "explain/explain.h"
#include "health/users.h"

namespace cudashim {
namespace {

using loader::LinkMap;

class Doctor {
public:
  explicit Doctor(Examiner& examiner)
      : examiner_(examiner), map_(examiner.started(examiner.python.path)),
        inventory_(examiner.context.inventory_for(map_)) {}

  void driver() {
    begin("Driver");
    Part part = examine_driver(examiner_, map_);
    for (const Part::Row& one : part.rows)
      row(one.sound, one.label, one.text);
    output_.json.object("driver", part.json);
    append(findings_, part.findings);
  }

  void installs() {
    begin("Installs");
    std::vector<JsonObject> rows;
    for (const InstallSummary& contents : summarise_installs(inventory_, examiner_.context)) {
      Findings found;
      for (const InstalledFile& item : contents.damaged)
        found.push_back(
            suspect(item.name, item.name + " is damaged",
                    Cause(CauseId::damaged_file, {"{file}: {problem}", item.path, item.unusable},
                          {reinstall_advice, {action::Remove{item.path}}})));
      const std::string& releases = contents.releases;
      row(found.empty(), contents.install->kind,
          cat(contents.install->root, ": ", counted(contents.files, "file"),
              releases.empty() ? "" : ", ", releases));
      rows.push_back(describe_install(*contents.install, releases));
      append(findings_, found);
    }
    if (rows.empty())
      row(std::nullopt, "none found", "");
    output_.json.add("installs", rows);
  }

  void frameworks() {
    const Python& python = examiner_.python;
    std::string home = python.path.empty() ? python.bare_prefix : python.path;
    begin(home.empty() ? "Frameworks" : "Frameworks of " + home);
    std::vector<JsonObject> rows;
    if (std::optional<Enabling> enabling = enabling_of(python))
      show_enabling(*enabling);
    installed_ = inventory_.all_own_packages();
    if (ranges::none_of(installed_,
                        [&python](const Package& it) { return it.root == python.bare_prefix; }))
      append(installed_, inventory_.packages().conda_packages_in(python.bare_prefix));
    std::vector<Framework> installed = find_frameworks(examiner_, inventory_);
    rows.reserve(installed.size());
    for (const Framework& framework : installed)
      rows.push_back(check(framework));
    append(findings_, check_source_builds(examiner_, installed));
    for (const FrameworkKind& kind : framework_kinds()) {
      auto packages = ranges::find_if(python.packages, [&](const std::string& folder) {
        return is_folder(cat(folder, '/', kind.package));
      });
      if (kind.compiler != GpuCompiler::triton || packages == python.packages.end())
        continue;
      Findings found = examiner_.findings(subject::Compiler{map_, &kind, *packages});
      row(found.empty(), kind.title,
          found.empty() ? "has ptxas and a C compiler" : "cannot compile");
      append(findings_, found);
    }
    for (const Finding& finding : examiner_.findings(subject::AllPackages{map_})) {
      if (finding.is_problem())
        row(false, cat(finding.asker.package, ' ', finding.asker.package_version), "see below");
      if (finding.cause.id == CauseId::other_package)
        mismatched_.emplace(finding.asker.package, finding);
      findings_.push_back(finding);
    }
    output_.json.add("python", python.path).add("frameworks", rows);
  }

  // The rows go on below the frameworks.
  void packages() {
    examiner_.progress.step("Looking for packages that use CUDA");
    std::vector<CudaUser> users = find_cuda_users(installed_, examiner_.context);
    Limits limits = users.empty() ? Limits{} : examiner_.ask_for_gpu(map_);
    Strings sound;
    size_t libraries = 0;
    for (CudaUser& user : users) {
      examiner_.progress.step("Checking " + user.package.name);
      check_user(user, frameworks_, installed_, examiner_, limits);
      if (user.is_cuda_itself)
        ++libraries;
      else if (auto mismatch = mismatched_.find(user.package.name); mismatch != mismatched_.end())
        user.needs.findings = {mismatch->second}; // Another build would not have its other faults.
      else if (user.framework.empty() && show(user))
        sound.push_back(user.package.name);
    }
    if (!sound.empty())
      row(true, counted(sound.size(), frameworks_.empty() ? "package" : "more package"),
          "no problem seen in " + join_some(sound, 3));
    if (users.size() == libraries && frameworks_.empty())
      row(std::nullopt,
          examiner_.python.path.empty() && installed_.empty() ? "no python" : "none found",
          "name another interpreter with --python");
    for (const std::string& sentence : inventory_.packages().problems()) {
      findings_.push_back(suspect("records", "a package's record is damaged",
                                  Cause(CauseId::damaged_file, sentence, {reinstall_advice})));
      findings_.back().level = Level::info;
    }

    Grid grid = make_grid(users, examiner_.context, limits);
    if (!grid.text.empty()) {
      begin("GPU code, by compute capability");
      output_.text += grid.text;
    }
    output_.json.add("packages", grid.packages).object("grid", grid.columns);
  }

  void variables() {
    begin("Variables");
    Findings found = check_variables(examiner_);
    JsonObject values;
    for (const std::string& name : checked_variables()) {
      if (!examiner_.context.environment.contains(name))
        continue;
      std::string value = value_of(examiner_.context.environment, name);
      values.add(name, value);
      auto is_wrong = [&name](const Finding& it) { return it.name == name && it.is_problem(); };
      size_t folders = value.size() > 100 ? split(value, ':').size() : 1;
      row(ranges::none_of(found, is_wrong), name, folders > 1 ? counted(folders, "folder") : value);
    }
    output_.json.object("variables", values);
    append(findings_, found);
  }

  Output finish() {
    std::string complaint = inventory_.complaint();
    if (!complaint.empty())
      output_.text += cat('\n', paint(Colour::yellow, complaint), '\n');
    ranges::stable_partition(findings_, &Finding::is_problem);
    output_.show(findings_);
    size_t problems = ranges::count_if(one_for_each_root(findings_), &Finding::is_problem);
    output_.text += phrase("\n{} No package was loaded or run; `cudashim smoke` runs kernels.\n",
                           problems ? paint(Colour::red, counted(problems, "problem") + " found.")
                                    : paint(Colour::green, "No problem found."));
    output_.json.add("incomplete", complaint);
    output_.has_finding = problems > 0 || !complaint.empty();
    return output_;
  }

private:
  void show_enabling(const Enabling& enabling) {
    Settings own = read_settings(enabling.variables(), "");
    std::string shim = absolute_path(value_of(enabling.settings, "shim"), enabling.folder());
    std::string problem =
        is_file(shim) ? own.problem : shim + " is gone, so Python starts without it";
    bool is_of_option = is_file(shim) && own.bad_variable != "CUDASHIM_ENABLED";
    row(problem.empty(), "enabled",
        !problem.empty() ? "see below"
        : examiner_.own_rules.empty()
            ? "it starts under the shim, without rules"
            : "it starts under the shim; what its rules repair is not shown");
    if (!problem.empty())
      findings_.push_back(suspect(is_of_option ? own.bad_variable : "enabled",
                                  "the environment's rules are not in force",
                                  Cause(CauseId::bad_variable, problem,
                                        {{action::Run{{own_command(examiner_.context.environment),
                                                       is_of_option ? "enable" : "fix", "--python",
                                                       examiner_.python.path}}}})));
    output_.json.add("enabled", enabling.folder());
  }

  // Returns whether the package is sound. Only one that is not gets a row.
  bool show(const CudaUser& user) {
    const Needs& needs = user.needs;
    add_new(findings_, needs.findings);
    bool satisfied = ranges::none_of(needs.findings, &Finding::is_problem);
    if (!satisfied)
      row(false, user.package.title(),
          phrase("{}; {}",
                 user.cuda.known() ? "built for CUDA " + to_string(user.cuda) : "uses CUDA",
                 needs.missing.empty() ? "see below" : "misses " + join_some(needs.missing, 3)));
    return satisfied;
  }

  JsonObject check(const Framework& framework) {
    examiner_.progress.step("Checking " + framework.title);
    Needs needs = framework.for_cuda ? check_needs(framework, examiner_) : Needs{};
    if (framework.lacks_build)
      needs.findings.push_back(suspect(framework.title, framework.title + " cannot use the GPU",
                                       *framework.lacks_build));
    bool satisfied = ranges::none_of(needs.findings, &Finding::is_problem);
    std::string cuda = to_string(framework.toolkits);
    std::string label = cat(framework.title, ' ', framework.version);
    if (!framework.for_cuda)
      row(satisfied ? std::nullopt : std::optional(false), label, "has no CUDA build to use");
    else if (cuda.empty() && needs.used.empty() && satisfied)
      row(std::nullopt, label, "built for CUDA, but does not say which");
    else
      row(satisfied, label,
          phrase("built for CUDA{}{}; {}", cuda.empty() ? "" : " ", cuda,
                 satisfied && !needs.missing.empty() ? "the job must load NVIDIA's wheels first"
                 : !needs.missing.empty()            ? "misses " + join_some(needs.missing, 3)
                 : satisfied                         ? "its libraries are found"
                                                     : "see below"));
    add_new(findings_, needs.findings); // Two frameworks may miss the same thing.
    frameworks_.push_back({framework, needs});
    return JsonObject({{"name", framework.title},
                       {"version", framework.version},
                       {"packages", framework.packages}})
        .flag("for_cuda", framework.for_cuda)
        .add("cuda", cuda)
        .flag("satisfied", satisfied)
        .add("uses", needs.used)
        .add("missing", needs.missing);
  }

  void begin(const std::string& title) {
    examiner_.progress.step("Checking: " + title);
    output_.text += cat(output_.text.empty() ? "" : "\n", paint(Colour::bold, title), '\n');
  }

  // Without a verdict, a row only informs.
  void row(std::optional<bool> sound, const std::string& label, const std::string& text) {
    std::string mark = !sound   ? "    "
                       : *sound ? paint(Colour::green, "ok  ")
                                : paint(Colour::red, "BAD ");
    output_.text +=
        cat("  ", mark, printable(text.empty() ? label : cat(padded(label, 20), "  ", text)), '\n');
  }

  Examiner& examiner_;
  LinkMap map_;
  Inventory inventory_;
  PackageList installed_;
  std::vector<CheckedFramework> frameworks_;
  std::map<std::string, Finding> mismatched_; // By the name of the package.
  Findings findings_;
  Output output_;
};

} // namespace

Output doctor(Examiner& examiner) {
  Doctor visit(examiner);
  visit.driver();
  visit.installs();
  visit.frameworks();
  visit.packages();
  visit.variables();
  return visit.finish();
}

} // namespace cudashim
