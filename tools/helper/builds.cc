// A step that fails may be a configure test in a job that succeeds, so its finding waits in the
// run's folder until the job's status is known. It is diagnosed at once all the same, because pip
// and the compilers delete their files before the job ends.
#include "helper/builds.h"

#include "base/files.h"
#include "base/json.h"
#include "catalog/frameworks.h"
#include "shim/shared/protocol.h"

#include <sys/stat.h>

namespace cudashim {
namespace {

// "" outside a run.
std::string failed_steps_folder(const Helper& helper) {
  std::string session = value_of(helper.context.environment, protocol::session_variable);
  return session.starts_with('/') && is_folder(session) ? session + "/builds" : "";
}

Findings check_compilers(const Helper& helper, const std::string& program) {
  Findings findings;
  for (auto& [library, environment] : helper.run.compilers()) {
    Context job = helper.context;
    environment.merge(job.environment);
    job.environment = environment;
    subject::Compiler it{
        {program, ""}, framework_compiling_in(library), packages_folder_of(library)};
    if (!it.kind)
      continue;
    it.map.add_present(library);
    // With pip's --target, Bazel or a source build, the folder above the package is no
    // site-packages.
    if (size_t at = library.rfind(cat('/', it.kind->compiler_folder, '/'));
        at != std::string::npos && at >= it.packages.size())
      it.packages = library.substr(0, at);
    add_new(findings, diagnose(job, it).findings);
  }
  return findings;
}

// A log's reader leaves out the details and the places, which this record is to have again.
std::optional<Finding> kept_finding(const std::string& path) {
  std::string json = text_in(path, 4 << 20);
  std::optional<Record> record = read_record(json);
  if (!record)
    return std::nullopt;
  Finding& finding = record->finding;
  finding.tried = {};
  read_json(json, [&finding](std::string_view name, JsonType, std::string_view value) {
    if (name.starts_with("details."))
      finding.cause.why.details[std::string(name.substr(name.find('.') + 1))] = value;
    else if (!value.empty() && (name == "tried" || name == "installed"))
      (name == "tried" ? finding.tried : finding.installed).emplace_back(value);
  });
  return finding;
}

// A finding that says when it matters is not sure to be the cause. It is left out if one is sure.
Findings failed_steps(const Helper& helper) {
  std::string folder = failed_steps_folder(helper);
  Findings findings;
  std::vector<RunState::Seen> told = helper.run.problems();
  for (const std::string& name : folder.empty() ? Strings{} : list_folder(folder))
    if (std::optional<Finding> finding =
            contains(name, ".") ? std::nullopt : kept_finding(cat(folder, '/', name)))
      findings.push_back(*finding);
  if (ranges::count(findings, "", &Finding::matters) > 0)
    std::erase_if(findings, [](const Finding& it) { return !it.matters.empty(); });
  std::erase_if(findings, [&told](const Finding& it) {
    return ranges::any_of(told, [&it](const RunState::Seen& other) {
      return base_name(other.finding.name) == it.name && other.finding.cause.id == it.cause.id;
    });
  });
  return findings;
}

} // namespace

void note_failed_step(Helper& helper, subject::FailedTool step) {
  std::string folder = failed_steps_folder(helper);
  step.started = helper.run.started();
  // A job may go on without ptxas, on the driver's compiler or on the CPU.
  bool waits = !folder.empty() && (step.tells_itself || base_name(step.step.path) == "nvcc");
  // Unless it is a script, nvcc has told itself, and only it knows its variables.
  if (waits && !step.tells_itself && !elf::read(step.step.path).interpreter.empty())
    return;
  bool is_test = ranges::any_of(step.step.arguments, [](const std::string& word) {
    return word == "/dev/null" || base_name(word).starts_with("conftest");
  });
  for (Finding& finding : diagnose(helper.context, step).findings) {
    if (is_test && finding.matters.empty())
      finding.matters = "only if the build needs it; this step was a test for it";
    if (!waits) {
      helper.report({finding});
    } else if (finding.is_problem()) {
      // ld, collect2 and the compiler fail in turn, and the first knows best.
      std::string file =
          cat(folder, '/', digest(cat(finding.name, to_string(finding.cause.id), finding.matters)));
      mkdir(folder.c_str(), 0700);
      if (!is_file(file))
        write_file_atomically(file, to_json(finding).text(), 0600);
    }
  }
}

void check_builds(Helper& helper, const std::string& program, bool failed) {
  helper.report(check_compilers(helper, program));
  if (failed)
    helper.report(failed_steps(helper));
}

} // namespace cudashim
