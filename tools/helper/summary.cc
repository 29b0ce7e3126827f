// The end of `cudashim run`: what still matters, and which CUDA files the job used.
#include "base/files.h"
#include "explain/compilers.h"
#include "helper/answer.h"
#include "helper/notes.h"

#include <set>

namespace cudashim {
namespace {

constexpr size_t most_lines = 8;

// With pip's --target, Bazel or a source build, that is no site-packages.
std::string folder_above_package(const std::string& library) {
  for (const char* package : {"/triton/", "/tensorflow/", "/jax_plugins/"})
    if (size_t at = library.rfind(package);
        at != std::string::npos && at >= packages_folder_of(library).size())
      return library.substr(0, at);
  return packages_folder_of(library);
}

void check_compilers(Scene& scene) {
  for (Note& note : read_notes(scene, "compiler")) {
    Scene job(scene.question, scene.environment, scene.while_waiting);
    for (const auto& [name, value] : note)
      job.environment[name] = value;
    loader::LinkMap map(scene.question.get("program"), "");
    map.add_present(note["library"]);
    Inventory inventory = job.inventory_for(map);
    std::string packages = folder_above_package(note["library"]);
    for (const Finding& finding : note["compiler"] == "XLA" ? check_xla(packages, inventory)
                                                            : check_triton(packages, inventory))
      scene.report(to_record(finding, scene.settings.level));
  }
}

// One for each fact, leaving out a program that was missed in one place and started from another.
std::map<std::string, Note> open_problems(const Scene& scene) {
  Strings started;
  for (Note& note : read_notes(scene, "started"))
    started.push_back(note["name"]);
  std::map<std::string, Note> problems;
  for (Note& note : read_notes(scene, "failure")) {
    bool was_found = note["event"] == "launch-failed" && note["cause"] != "old-tool" &&
                     note["cause"] != "unknown" && has(started, base_name(note["name"]));
    if (note["cause"] == "no-driver")
      note["headline"] = "the NVIDIA driver was not found";
    // CUDA's own come first.
    bool is_cuda = family_of(note["name"]) || tool_of(note["name"]);
    if (!was_found)
      problems[note["cause"] == "no-driver" ? "" : cat(is_cuda ? 0 : 1, note["headline"])] = note;
  }
  return problems;
}

std::string tidy(const std::string& path) {
  std::string folder = real_path(dir_name(path));
  return folder.empty() ? path : cat(folder, '/', base_name(path));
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

void add_lines(Record& record, const std::string& label, const Strings& lines) {
  for (size_t at = 0; at < std::min(lines.size(), most_lines); ++at)
    record.line(label, lines[at]);
  if (lines.size() > most_lines)
    record.line(label, phrase("and {} more", lines.size() - most_lines));
}

} // namespace

void answer_summary(Scene& scene) {
  if (!claim_summary(scene))
    return;
  if (scene.question.find("loaded"))
    answer_loaded(scene);
  keep_notes(scene);
  check_compilers(scene);
  keep_notes(scene);

  Strings problems, causes, lines, redirects;
  for (auto& [key, note] : open_problems(scene)) {
    problems.push_back(note["name"]);
    causes.push_back(note["cause"]);
    lines.push_back(cat(note["headline"], " (", note["cause"], ")", note["fix"].empty() ? "" : ": ",
                        note["fix"]));
  }
  for (Note& note : read_notes(scene, "redirect"))
    redirects.push_back(note["text"]);
  ranges::sort(redirects);
  std::set<std::string> used;
  for (Note& note : read_notes(scene, "used"))
    used.insert(tidy(note["path"]));
  if (problems.empty() && redirects.empty() && used.empty())
    return;

  Record record{
      problems.empty() ? Level::info : Level::warn, "summary", "run",
      cat("summary: ", problems.empty() ? "no problem" : counted(problems.size(), "problem"),
          problems.size() > 1 ? " remain" : " remains")};
  add_lines(record, "problem", lines);
  add_lines(record, "redirect", redirects);
  add_lines(record, "used", describe_used(used));
  record.field("problems", problems).field("causes", causes).field("redirects", redirects);
  scene.report(record.field("used", Strings(used.begin(), used.end())));
}

} // namespace cudashim
