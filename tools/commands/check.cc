// `cudashim check`. It diagnoses a load in which the wanted library is missing, so it names the
// target that a run would take, and refuses what a run would refuse.
#include "base/files.h"
#include "commands/commands.h"
#include "diagnose/diagnose.h"
#include "finding/print.h"
#include "inventory/machine.h"
#include "smoke/gate.h"

#include <unistd.h>

namespace cudashim {
namespace {

// The consumer's own load, or else the one in which it opens `wanted` later.
subject::Load load_without(const std::string& wanted, const elf::File& consumer,
                           const Context& context) {
  bool is_program = !consumer.interpreter.empty() && consumer.is_program;
  loader::Load load{context.map_of(is_program ? consumer.path : "/bin/sh"),
                    is_program ? "" : consumer.path};
  loader::Loaded loaded = consumer.ok() ? load.make({{wanted, {}}}) : loader::Loaded{load.before};
  if (ranges::count(loaded.missing, wanted, &loader::Missing::name) > 0)
    return {load, loaded};
  const loader::LinkMap& map = loaded.map.find(wanted) == loader::nobody ? loaded.map : load.before;
  load = {map, wanted, std::max(map.find_file(consumer.path), loader::LinkMap::program)};
  return {load,
          {load.before, {{wanted, load.caller, false, load.before.search(wanted, load.caller)}}}};
}

Section describe_check(const Decision& decision, const Fixes& further) {
  const Judgement& judgement = decision.judgement;
  Section section{
      phrase("{} -> {}", decision.missing.name, decision.target.path()),
      {{"verdict", phrase("{}: {}", to_string(judgement.verdict), judgement.evidence.text)}}};
  if (!decision.refusal.empty() && decision.refusal.text != judgement.evidence.text)
    section.rows.emplace_back("refused", decision.refusal.text);
  append(section.rows, describe(further));
  std::vector<Route> functions = judgement.functions;
  ranges::stable_sort(functions, ranges::greater{}, &Route::fit);
  for (const Route& function : functions) {
    bool has_news = !function.reason.empty() && function.fit != Route::Fit::presumed;
    section.rows.emplace_back(to_string(function.fit),
                              has_news ? phrase("{}: {}", function.name, function.reason)
                                       : function.name);
  }
  return section;
}

JsonObject check_json(const Decision& decision, const Strings& consumers, const Fixes& further) {
  const Judgement& judgement = decision.judgement;
  std::vector<JsonObject> functions;
  for (const Route& function : judgement.functions)
    functions.emplace_back()
        .add("name", function.name)
        .add("fit", to_string(function.fit))
        .add("reason", function.reason);
  JsonObject result;
  result.add("schema", record_schema)
      .add("name", decision.missing.name)
      .add("target", decision.target.path());
  result.add("consumers", consumers)
      .add("verdict", to_string(judgement.verdict))
      .add("evidence", judgement.evidence.text);
  result.add_if_any("refusal", decision.refusal.text)
      .details_of(Message(decision.refusal).add(judgement.evidence));
  return result.add("fixes", to_json(further)).add("functions", functions);
}

int check_command(const Arguments& arguments) {
  Context context(current_environment());
  std::string wanted = arguments.words[0];
  if (elf::File file = contains(wanted, "/") ? elf::read(wanted) : elf::File{};
      !file.soname.empty())
    wanted = file.soname;
  std::string target = arguments.words.size() > 1 ? arguments.words[1] : "";
  if (contains(target, "/"))
    target = absolute_path(target);
  elf::File consumer =
      arguments.has("--for") ? elf::read(absolute_path(arguments.get("--for"))) : elf::File{};

  std::string problem = context.settings.problem;
  if (!contains(wanted, ".so"))
    problem = phrase("\"{}\" is not a library's name, such as libcublas.so.11", wanted);
  else if (arguments.has("--for") && !consumer.ok())
    problem = phrase("{} cannot be examined: {}", consumer.path, consumer.problem);
  else if (contains(target, "/") && !is_file(target))
    problem = target + " is not a file";
  if (!problem.empty())
    return fail(problem);

  std::vector<Rule> rules{general_rule(Rule::Kind::automatic)};
  if (!target.empty())
    rules.push_back(named_rule(Rule::Kind::named, wanted, target));
  context.settings.rules = Rules(rules, {});
  Cache cache(context.settings.cache, context.environment);
  Gate gate(context.settings, context.environment, &cache, [] {});
  context.limits = [&gate](const loader::LinkMap& map) { return gate.limits(map); };
  context.cache = &cache;
  subject::Load load = load_without(wanted, consumer, context);
  Diagnosis diagnosis = diagnose(context, load);

  const Decision* found = diagnosis.plan ? diagnosis.plan->decision_for(wanted) : nullptr;
  Decision decision =
      found && found->target.file.state != elf::State::absent ? *found : Decision{{wanted}};
  if (decision.target.path().empty()) {
    decision.judgement.evidence =
        phrase("no usable {} was found; name its folder in CUDASHIM_SEARCH",
               target.empty() ? "version of " + stem_of(wanted) : target);
    if (!arguments.has("--json"))
      return fail(decision.judgement.evidence.text, exit_finding);
  }
  // A login node or an image build has no driver, and the job will run elsewhere.
  if (family_of(Message(decision.refusal).details["also_missing"]) == family_of(driver_soname))
    decision.refusal = {};
  const loader::LinkMap& map = load.loaded.map;
  Strings consumers = find_required(map, wanted, map.find_file(consumer.path)).consumers;
  Fixes further;
  if (diagnosis.further && !decision.refusal.empty())
    further.push_back(*diagnosis.further);
  write_all(STDOUT_FILENO, arguments.has("--json")
                               ? check_json(decision, consumers, further).text(2) + '\n'
                               : as_text(describe_check(decision, further)));
  return decision.refusal.empty() && decision.judgement.verdict <= Verdict::adapted ? 0
                                                                                    : exit_finding;
}

const CommandSpec check_spec(
    "check", "Say whether one library can stand in for another, function by function",
    "cudashim check libcublas.so.11 libcublas.so.12 --for libtorch_cuda.so", check_command,
    {{"--for", "FILE", "Judge by what this library or program uses, not by the whole API"},
     json_option},
    {"WANTED",
     "The soname that is wanted, then the TARGET's soname or path (by default, the one that "
     "auto would take)",
     1, 2});

} // namespace
} // namespace cudashim
