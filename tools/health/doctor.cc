// `cudashim doctor`: one section each for the driver, the installs, the frameworks and the
// variables. A section has a row for each thing that it has checked. The findings follow at the
// end.
#include "health/checks.h"

#include "base/files.h"
#include "explain/explain.h"
#include "explain/installer.h"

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
    for (const InstallContents& contents : find_installed(inventory_)) {
      Findings found;
      for (const InstalledFile& item : contents.items)
        if (item.damaged)
          found.push_back(
              suspect(item.name, item.name + " is damaged",
                      Cause(CauseId::damaged_file, {"{file}: {problem}", item.path, item.unusable},
                            {reinstall_advice, {action::Remove{item.path}}})));
      std::string releases = contents.releases();
      row(found.empty(), contents.install->kind,
          cat(contents.install->root, ": ", counted(contents.items.size(), "file"),
              releases.empty() ? "" : ", ", releases));
      rows.push_back(describe_install(contents));
      append(findings_, found);
    }
    if (rows.empty())
      row(std::nullopt, "none found", "");
    output_.json.add("installs", rows);
  }

  void frameworks() {
    const Python& python = examiner_.python;
    begin(python.path.empty() ? "Frameworks" : "Frameworks of " + python.path);
    std::vector<JsonObject> rows;
    std::vector<Framework> installed = find_frameworks(python.packages);
    for (const Framework& framework : installed)
      rows.push_back(check(framework));
    append(findings_, check_source_builds(examiner_, installed));
    if (rows.empty())
      row(std::nullopt, python.path.empty() ? "no python" : "none found",
          "name another interpreter with --python");
    for (const FrameworkKind& kind : framework_kinds()) {
      auto packages = ranges::find_if(python.packages, [&](const std::string& folder) {
        return is_folder(cat(folder, '/', kind.package));
      });
      if (kind.compiler != GpuCompiler::triton || packages == python.packages.end())
        continue;
      Findings found = check_compiler(kind, *packages, inventory_);
      row(found.empty(), kind.title,
          found.empty() ? "has ptxas and a C compiler" : "cannot compile");
      append(findings_, found);
    }
    for (const Finding& finding : check_packages(inventory_)) {
      row(finding.is_problem() ? std::optional(false) : std::nullopt,
          cat(finding.asker.package, ' ', finding.asker.package_version), "see below");
      findings_.push_back(finding);
    }
    output_.json.add("python", python.path).add("frameworks", rows);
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
  Fix upgrade(const Framework& framework) {
    action::Install install =
        Installer({framework.packages + "/"}, inventory_).pip({framework.title});
    install.upgrade = true;
    return {install, "a newer release may have one"};
  }

  JsonObject check(const Framework& framework) {
    examiner_.progress.step("Checking " + framework.title);
    Needs needs = framework.for_cuda ? check_needs(framework, examiner_, inventory_) : Needs{};
    if (framework.lacks_build_for.known())
      needs.findings.push_back(
          suspect(framework.title, framework.title + " cannot use the GPU",
                  Cause(CauseId::other_version,
                        {"{} is built for CUDA {built_for}, and it has no build for that major",
                         framework.kind->follows, framework.lacks_build_for},
                        {upgrade(framework)})));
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
                 !needs.missing.empty() ? "misses " + join_some(needs.missing, 3)
                 : satisfied            ? "its libraries are found"
                                        : "see below"));
    add_new(findings_, needs.findings); // Two frameworks may miss the same thing.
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
  Findings findings_;
  Output output_;
};

} // namespace

Output doctor(Examiner& examiner) {
  Doctor visit(examiner);
  visit.driver();
  visit.installs();
  visit.frameworks();
  visit.variables();
  return visit.finish();
}

} // namespace cudashim
