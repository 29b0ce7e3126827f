#include "health/health.h"

#include "finding/markdown.h"
#include "finding/print.h"

namespace cudashim {

Examiner::Examiner(const std::string& named_python)
    : context(current_environment()), python(find_python(named_python, context.environment)) {
  if (python.path.empty() && python.bare_prefix.empty() && !named_python.empty())
    throw BadRequest(named_python + " is neither a Python interpreter nor an environment with one");
  context.settings.rules = {};
  // A program's path is what leads the search to its environment.
  context.started_as = python.path.empty() && !python.bare_prefix.empty()
                           ? python.bare_prefix + "/bin/program"
                           : python.path;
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

std::string Output::markdown(const std::string& command, const Environment& environment) const {
  // The user's own control characters have been made printable, so each escape is a colour.
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\033')
      at = std::min(text.find('m', at), text.size());
    else
      plain += text[at];
  }
  Mask mask(value_of(environment, "HOME"), user_name(environment));
  mask.learn(plain);
  return cat("## cudashim " CUDASHIM_VERSION " ", command, '\n', fenced(mask.apply(plain)),
             Mask::legend);
}

} // namespace cudashim
