#include "health/health.h"

#include "base/files.h"
#include "finding/markdown.h"
#include "finding/print.h"

namespace cudashim {

std::optional<Enabling> enabling_of(const Python& python) {
  for (const std::string& site : python.packages)
    for (bool of_user : {false, true})
      if (Enabling place(site, of_user);
          place.is_on && (!of_user || same_file(value_of(place.settings, "prefix"),
                                                dir_name(dir_name(real_path(python.path))))))
        return place;
  return std::nullopt;
}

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
  if (std::optional<Enabling> enabling = enabling_of(python)) {
    Settings own = read_settings(enabling->variables(), "");
    if (is_file(absolute_path(value_of(enabling->settings, "shim"), enabling->folder())))
      own_rules = own.rules;
    append(context.settings.search, own.search);
  }
  repair = [this](const subject::Load& load, const Findings&) {
    std::optional<Plan> plan = own_rules.empty() ? std::nullopt : under(own_rules, load).plan;
    return plan && plan->works() ? std::optional(plan->map) : std::nullopt;
  };
}

Diagnosis Examiner::under(const Rules& rules, const subject::Load& load) const {
  Context with_rules = context;
  with_rules.settings.rules = rules;
  with_rules.limits = ask_for_gpu;
  return diagnose(with_rules, load);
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

void Output::show(const Findings& found) {
  findings = found;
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
