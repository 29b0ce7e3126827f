// `cudashim check`.
#include "base/files.h"
#include "base/json.h"
#include "commands/commands.h"
#include "compat/candidates.h"
#include "compat/objections.h"
#include "helper/scene.h"

#include <cstdio>

namespace cudashim {
namespace {

using loader::LinkMap;

struct Checked {
  Library target;
  Judgement judgement;
};

// The map of a process that is loading `consumer`, and the object that stands for it there.
std::pair<LinkMap, int> map_for(const Scene& scene, const elf::File& consumer) {
  bool is_program = !consumer.interpreter.empty() && consumer.is_program;
  LinkMap map(is_program ? consumer.path : "/bin/sh",
              value_of(scene.environment, "LD_LIBRARY_PATH"));
  if (is_program)
    map.start({});
  else if (consumer.ok())
    map.open(consumer.path, LinkMap::program);
  return {map, consumer.ok() ? map.find_file(consumer.path) : loader::nobody};
}

void print_text(const std::string& wanted, const Checked& checked) {
  auto say = [](const std::string& line) { puts(printable(line).c_str()); };
  say(cat(wanted, " -> ", checked.target.path()));
  say(phrase("  verdict    {}: {}", to_string(checked.judgement.verdict),
             checked.judgement.evidence.text));
  std::vector<Route> functions = checked.judgement.functions;
  ranges::stable_sort(functions, [](const Route& a, const Route& b) { return a.fit > b.fit; });
  for (const Route& function : functions) {
    std::string fit = to_string(function.fit);
    bool has_news = !function.reason.empty() && function.fit != Route::Fit::presumed;
    say(cat("  ", fit, std::string(11 - fit.size(), ' '), function.name,
            has_news ? ": " + function.reason : ""));
  }
}

void print_json(const std::string& wanted, const Checked& checked, const Strings& consumers) {
  std::vector<JsonObject> functions;
  functions.reserve(checked.judgement.functions.size());
  for (const Route& function : checked.judgement.functions)
    functions.push_back(JsonObject()
                            .add("name", function.name)
                            .add("fit", to_string(function.fit))
                            .add("reason", function.reason));
  JsonObject result;
  result.add("schema", record_schema).add("name", wanted).add("target", checked.target.path());
  result.add("consumers", consumers).add("verdict", to_string(checked.judgement.verdict));
  result.add("evidence", checked.judgement.evidence.text).add("functions", functions);
  puts(result.text(2).c_str());
}

int check_command(const Arguments& arguments) {
  Question question = own_question("check", current_environment());
  Scene scene(question, current_environment(), [] {});
  std::string wanted = arguments.words[0];
  if (elf::File file = contains(wanted, "/") ? elf::read(wanted) : elf::File{};
      !file.soname.empty())
    wanted = file.soname;
  std::string target = arguments.words.size() > 1 ? arguments.words[1] : "";
  if (contains(target, "/"))
    target = absolute_path(target);
  elf::File consumer =
      arguments.has("--for") ? elf::read(absolute_path(arguments.get("--for"))) : elf::File{};

  std::string problem = scene.settings.problem;
  if (!contains(wanted, ".so"))
    problem = phrase("\"{}\" is not a library's name, such as libcublas.so.11", wanted);
  else if (arguments.has("--for") && !consumer.ok())
    problem = phrase("{} cannot be examined: {}", consumer.path, consumer.problem);
  else if (contains(target, "/") && !is_file(target))
    problem = target + " is not a file";
  if (!problem.empty()) {
    print_error(problem);
    return exit_usage;
  }

  auto [map, opener] = map_for(scene, consumer);
  Inventory inventory = scene.inventory_for(map);
  RequiredSymbols use = find_required(map, wanted, opener);
  Rule rule{target.empty() ? Rule::Kind::automatic : Rule::Kind::named, wanted, target};
  Limits limits = scene.gate().limits(map);
  std::optional<Checked> best;
  loader::Missing missing{wanted, std::max(opener, LinkMap::program)};
  std::vector<Library> targets = library_candidates(map, inventory, missing, rule, {});
  put_exact_first(targets, use);
  for (const Library& library : targets) {
    Judgement judgement = judge(use, library);
    if (auto meant = target.empty() ? read_bare_name(map, missing) : std::nullopt)
      judgement.worsen(judge_bare_name(wanted, *meant, library));
    judgement.worsen(judge_limits(use, library, limits));
    judgement.worsen(judge_own_code(use, limits));
    if (!best || judgement.verdict <= Verdict::adapted)
      best = {library, judgement};
    if (judgement.verdict <= Verdict::adapted)
      break;
  }
  if (!best) {
    std::string absent = phrase("no usable {} was found; name its root in CUDASHIM_SEARCH",
                                target.empty() ? "version of " + stem_of(wanted) : target);
    if (!arguments.has("--json")) {
      print_error(absent);
      return exit_finding;
    }
    best = {{}, {Verdict::unknown, absent}};
  }
  if (arguments.has("--json"))
    print_json(wanted, *best, use.consumers);
  else
    print_text(wanted, *best);
  return best->judgement.verdict <= Verdict::adapted ? 0 : exit_finding;
}

const Registration check_registration(
    {"check",
     "Say whether one library can stand in for another, function by function",
     "cudashim check libcublas.so.11 libcublas.so.12 --for libtorch_cuda.so",
     check_command,
     {{"--for", "FILE", "Judge by what this library or program uses, not by the whole API"},
      json_option},
     "WANTED",
     "The soname that is wanted, then the TARGET's soname or path (by default, the one that "
     "auto would take)",
     1,
     2});

} // namespace
} // namespace cudashim
