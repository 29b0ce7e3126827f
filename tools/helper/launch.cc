// An exec, spawn or shell command that failed, or a CUDA tool that started and then failed.
#include "explain/launch.h"

#include "base/files.h"
#include "compat/candidates.h"
#include "explain/compilers.h"
#include "explain/optional.h"
#include "helper/answer.h"
#include "helper/redirect.h"
#include "smoke/gate.h"

#include <cstdlib>
#include <utility>

namespace cudashim {
namespace {

struct Mapping {
  uint64_t start, end;
  std::string path;
};

std::vector<Mapping> mapped_files(long pid) {
  std::vector<Mapping> mappings;
  for (const std::string& line :
       split(read_file(cat("/proc/", pid, "/maps"), 64 << 20).value_or(""), '\n')) {
    char* dash = nullptr;
    uint64_t start = strtoull(line.c_str(), &dash, 16);
    if (*dash == '-' && contains(line, " /"))
      mappings.push_back(
          {start, strtoull(dash + 1, nullptr, 16), line.substr(line.find(" /") + 1)});
  }
  return mappings;
}

// "" if there is none.
std::string file_at(const std::vector<Mapping>& mappings, uint64_t address) {
  for (const Mapping& mapping : mappings)
    if (mapping.start <= address && address < mapping.end)
      return mapping.path;
  return "";
}

// Unknown if the process has no CUDA runtime, or those of two majors.
Span runtime_in(const std::vector<Mapping>& mappings) {
  Span runtime;
  for (const Mapping& mapping : mappings) {
    Span major = stem_of(mapping.path) == "libcudart" ? toolkits_of(mapping.path) : Span{};
    if (!runtime.overlaps(major))
      return {};
    runtime = runtime.narrowed(major.whole_majors());
  }
  return runtime;
}

Redirect try_program(Scene& scene, const loader::LinkMap& map, const FailedLaunch& launch,
                     const Rule& rule, const Program& program) {
  bool same = base_name(program.path) == base_name(launch.name);
  Redirect redirect{launch.name,
                    program.path,
                    launch.chain.front(),
                    rule,
                    same ? Judgement{Verdict::exact, "it is the same program"}
                         : Judgement{Verdict::unknown, "it is another program"},
                    {Smoke::Result::skipped, "it was refused before that"}};
  if (!program.executable) {
    redirect.refusal =
        is_file(program.path) ? "it may not be executed" : "there is no such program";
    redirect.judgement = {Verdict::unsafe, redirect.refusal};
    return redirect;
  }
  Gate gate = scene.gate();
  redirect.smoke = gate.check(smoke_job(map, launch.name, program.path));
  redirect.refusal = gate.refusal(redirect.smoke);
  return redirect;
}

// At most one of the decisions is no refusal. A compiler that does not know the GPU is taken only
// for want of a better one, since the program may still compile for another.
std::vector<Redirect> try_programs(Scene& scene, const loader::LinkMap& map,
                                   const FailedLaunch& launch, const Rule& rule,
                                   const std::vector<Program>& candidates) {
  std::vector<Redirect> decisions;
  for (const Program& program : candidates) {
    const Smoke& smoke =
        decisions.emplace_back(try_program(scene, map, launch, rule, program)).smoke;
    if ((smoke.result != Smoke::Result::failed && !smoke.too_old) ||
        decisions.size() == most_smoke_targets)
      break;
  }
  bool is_served =
      !decisions.empty() && decisions.back().refusal.empty() && !decisions.back().smoke.too_old;
  for (Redirect& decision : decisions)
    if (decision.smoke.too_old && decision.refusal.empty() && std::exchange(is_served, true))
      decision.refusal = "its smoke run shows that it cannot compile for the GPU";
  return decisions;
}

} // namespace

void answer_launch(Scene& scene) {
  const Question& question = scene.question;
  loader::LinkMap map(question.get("program"), value_of(scene.environment, "LD_LIBRARY_PATH"));
  std::vector<Mapping> mappings = mapped_files(question.number("pid"));
  Span runtime = runtime_in(mappings);
  if (std::string caller = file_at(mappings, question.number("caller-address"));
      map.find_file(caller) == loader::nobody)
    map.add_present(caller);
  FailedLaunch launch{question.get("name"), static_cast<int>(question.number("errno")),
                      question.find("search-path"),
                      map.chain(static_cast<int>(map.objects().size()) - 1)};
  Inventory inventory = scene.inventory_for(map);
  LaunchFinding finding = explain_launch(launch, inventory);

  const Rules& rules = scene.settings.rules;
  const Rule* rule = finding.program_at_fault ? rules.rule_for(launch.name) : nullptr;
  std::vector<Program> candidates =
      rule ? program_candidates(inventory, launch.name, *rule, runtime) : std::vector<Program>{};
  // The file that has just failed is no cure for that.
  auto has_failed = [&](const Program& program) {
    Strings tried = paths_tried(launch.name, launch.search_path);
    return ranges::any_of(tried,
                          [&](const std::string& path) { return same_file(path, program.path); });
  };
  std::erase_if(candidates, has_failed);
  if (rule && candidates.empty() && !rule->target.empty())
    candidates.push_back({rule->target, nullptr, {}, false});
  std::vector<Redirect> decisions =
      rule ? try_programs(scene, map, launch, *rule, candidates) : std::vector<Redirect>{};
  for (const Redirect& decision : decisions)
    if (decision.refusal.empty())
      scene.answer.directions.use = decision.target;

  finding.prospect.repaired = !scene.answer.directions.use.empty();
  if (!rule && finding.program_at_fault && !rules.ban_on(launch.name)) {
    std::vector<Program> others =
        program_candidates(inventory, launch.name, {Rule::Kind::exact}, runtime);
    finding.prospect.rule = ranges::all_of(others, has_failed) ? "" : "exact";
  }
  Record record = to_record(finding, scene.settings.level);
  if (finding.harmless) {
    record.level = Level::debug;
    record.event = "probe";
  }
  scene.report(record);
  if (std::string why = why_optional_program(launch.name, launch.chain.back()); !why.empty())
    scene.demote_to_probe(why);
  for (const Redirect& decision : decisions)
    scene.report(to_record(decision));
}

void answer_exited(Scene& scene) {
  const Question& question = scene.question;
  loader::LinkMap map(question.get("program"), value_of(scene.environment, "LD_LIBRARY_PATH"));
  if (std::string path = question.get("search-path"); !path.empty())
    scene.environment["PATH"] = path;
  Inventory inventory = scene.inventory_for(map);
  std::string path = question.get("name");
  long status = question.number("status");
  if (std::optional<Finding> finding =
          explain_tool_exit(path, status, map.chain(loader::LinkMap::program), inventory))
    return scene.report(to_record(*finding, scene.settings.level));
  scene.report({Level::debug, "probe", base_name(path),
                phrase("{} ended with status {}, and no newer one is installed", path, status)});
}

} // namespace cudashim
