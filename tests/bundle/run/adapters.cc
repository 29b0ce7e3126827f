// The rows about adapters. Each group of calls runs in an old program through the alias, and in a
// CUDA 13 program directly. For the way down, the alias leads a CUDA 13 program to CUDA 12. A last
// row fails if `cudashim check` lists an adapter that was not used.
#include "tests/bundle/run/rows.h"

#include <algorithm>

namespace cudashim::bundle {
namespace {

struct Answer {
  std::string function; // The one that was called last.
  std::string text;
};

std::vector<Answer> answers_of(const Run& run) {
  std::vector<Answer> answers;
  std::string function;
  for (const std::string& line : split(run.out, '\n')) {
    std::string rest = line.substr(line.find(' ') + 1);
    if (line.starts_with("called "))
      function = rest;
    else if (line.starts_with("answer "))
      answers.push_back({function, rest});
  }
  return answers;
}

Verdict compare(const std::vector<Answer>& adapted, const std::vector<Answer>& own) {
  for (size_t at = 0; at < std::min(adapted.size(), own.size()); ++at)
    if (adapted[at].text != own[at].text)
      return {Result::failed, cat("after ", adapted[at].function, ", ", adapted[at].text,
                                  "; in CUDA 13, ", own[at].text)};
  if (adapted.size() != own.size() || own.empty())
    return {Result::failed,
            cat("it gave ", counted(adapted.size(), "answer"), ", and CUDA 13 gave ", own.size())};
  return {Result::passed, cat("all ", own.size(), " answers equal CUDA 13's")};
}

Environment search_for(const Machine& machine, int release) {
  return release == 13 ? Environment{{"CUDASHIM_SEARCH", machine.runtime_12_root}} : Environment{};
}

// Why the way down cannot be tried, or "".
std::string lack_for_way_down(const Check& check) {
  if (check.machine.runtime_12.empty())
    return "it needs a root with CUDA 12.9's runtime and no CUDA 13";
  if (check.launcher.run({check.launcher.file("programs/adapters-13")}).status == 0)
    return "the loader finds libcudart.so.13 by itself, so nothing would be redirected";
  return "";
}

// Adds the functions that it compared to `compared`.
Verdict run_group(const Check& check, int release, const std::string& group, Strings& compared) {
  const Family& cudart = check.machine.installed("cudart");
  std::string program = check.launcher.file(cat("programs/adapters-", release));
  Run own = check.launcher.run({program + "-on-13", group}, finding(check.launcher, cudart.path),
                               std::chrono::seconds(30));
  Run adapted = check.launcher.under_auto({program, group}, search_for(check.machine, release));

  if (Verdict direct = judge_exit(check.machine, own); direct.result == Result::failed)
    return {Result::failed, "CUDA 13 itself, without cudashim: " + direct.detail};
  Verdict verdict =
      judge_program(check.machine, adapted,
                    {{old_runtime(release), release == 13 ? old_runtime(12) : cudart.name}});
  if (verdict.result != Result::passed)
    return verdict;
  std::vector<Answer> answers = answers_of(adapted);
  for (const Answer& answer : answers)
    add_unique(compared, answer.function);
  return compare(answers, answers_of(own));
}

Verdict all_compared(const Check& check, int release, const Strings& compared) {
  const Machine& machine = check.machine;
  Run run = check.launcher.cudashim(
      {"check", "--json", old_runtime(release),
       release == 13 ? machine.runtime_12 : machine.installed("cudart").path},
      search_for(machine, release));
  Record list = test::parse_document(run.out);
  Strings adapted, left;
  for (int at = 0; !list[cat("functions.", at, ".name")].empty(); ++at)
    if (list[cat("functions.", at, ".fit")] == "adapted")
      adapted.push_back(list[cat("functions.", at, ".name")]);
  std::copy_if(adapted.begin(), adapted.end(), std::back_inserter(left),
               [&](const std::string& name) { return !has(compared, name); });
  if (adapted.empty())
    return {Result::failed, "cudashim check lists no adapter: " + list["evidence"]};
  if (left.empty())
    return {Result::passed, cat("all ", adapted.size(), " adapted functions were called")};
  if (!check.machine.has_gpu)
    return {Result::no_gpu, cat("none of ", adapted.size(), " adapted functions was called")};
  return {Result::failed,
          cat(left.size(), " of ", adapted.size(), " were not compared: ", join_some(left, 4))};
}

} // namespace

void add_adapter_rows(const Check& check, int release) {
  if (std::string lack = release == 13 ? lack_for_way_down(check) : ""; !lack.empty()) {
    check.table.row("adapters 13", [&] { return Verdict{Result::skipped, lack}; });
    return;
  }
  std::string list = check.launcher.file(cat("programs/adapters-", release, ".txt"));
  Strings compared;
  for (const std::string& group : split(trim(read_file(list, 4096).value_or("")), '\n'))
    check.table.row(cat("adapters ", release, ": ", group),
                    [&] { return run_group(check, release, group, compared); });
  check.table.row(cat("adapters ", release, ": none left out"),
                  [&] { return all_compared(check, release, compared); });
}

} // namespace cudashim::bundle
