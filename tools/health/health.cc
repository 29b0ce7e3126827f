#include "health/health.h"

#include "finding/print.h"

namespace cudashim {

Examiner::Examiner(const std::string& named_python)
    : context(current_environment()), python(find_python(named_python, context.environment)) {
  if (python.path.empty() && !named_python.empty())
    throw BadRequest(named_python + " is neither a Python interpreter nor an environment with one");
  context.settings.rules = {};
  context.started_as = python.path;
  context.while_waiting = [this] { progress.tick(); };
}

void Examiner::require_sound_settings() const {
  for (const Settings::Misspelt& misspelt : context.settings.misspelt)
    print_error(misspelt.message);
  if (!context.settings.problem.empty())
    throw BadRequest(context.settings.problem);
}

loader::LinkMap Examiner::started(const std::string& program) const {
  loader::LinkMap map = context.map_of(program.empty() ? "/bin/sh" : program);
  map.start(other_preloads(context.environment));
  return map;
}

void Output::show(const Findings& findings) {
  for (const Finding& finding : one_for_each_root(findings))
    text +=
        cat('\n',
            finding.is_problem() ? paint(Colour::red, "problem:") : paint(Colour::yellow, "note:"),
            ' ', as_text(describe(finding), true));
  json.add("findings", to_json(findings));
  has_finding = ranges::any_of(findings, &Finding::is_problem);
}

} // namespace cudashim
