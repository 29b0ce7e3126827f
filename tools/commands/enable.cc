// `cudashim enable` and `cudashim disable`.
#include "fix/enable.h"

#include "commands/commands.h"
#include "config/settings.h"

#include <cstdio>

namespace cudashim {
namespace {

using Change = std::string (*)(const Enabling& place, const Python& python,
                               const Environment& variables);

// Prints what `change` returns.
int change_enabling(const Arguments& arguments, Change change) {
  Environment environment = current_environment(), variables;
  Python python = find_python(arguments.get("--python"), environment);
  if (python.path.empty())
    return fail(arguments.has("--python")
                    ? arguments.get("--python") +
                          " is neither a Python interpreter nor an environment with one"
                    : "there is no python on PATH; name one with --python");
  if (std::string problem = read_run_options(arguments, variables); !problem.empty())
    return fail(problem);
  // The job may start in any folder.
  if (arguments.has("--redirect")) {
    Strings lines;
    for (const Rule& rule :
         parse_rules(arguments.get("--redirect"), {"", false, "", value_of(environment, "HOME")}))
      lines.push_back(rule.target.empty() ? rule.text
                                          : rule_line(rule.name, rule.target, rule.kind));
    variables["CUDASHIM_REDIRECT"] = join(lines, ",");
  }
  try {
    fix::catch_interruptions();
    Fd held = fix::lock(fix::place_to_enable(python, environment).site);
    puts(change(fix::place_to_enable(python, environment), python, variables).c_str());
    return 0;
  } catch (const fix::Failure& failure) {
    return fail(failure.what(), exit_finding);
  }
}

std::string switch_on(const Enabling& place, const Python& python, const Environment& variables) {
  Strings given = environment_entries(variables);
  Environment settings = variables;
  settings["by"] = "user";
  fix::enable(place, settings, python, current_environment());
  return printable(phrase("{} now starts under the shim{}.", python.path,
                          given.empty() ? "" : ", with " + join(given, " "))) +
         "\nRestart running programs and notebook kernels. `cudashim disable` ends this.";
}

std::string switch_off(const Enabling& place, const Python& python, const Environment&) {
  bool was_on = is_file(place.start_file());
  fix::disable(place);
  return printable(was_on ? phrase("{} now starts without the shim{}.", python.path,
                                   is_file(place.pins_file())
                                       ? ", and so without the repairs of `cudashim fix`"
                                       : "")
                          : phrase("{} is not enabled.", python.path));
}

std::vector<OptionSpec> enable_options() {
  std::vector<OptionSpec> options{python_option};
  options.insert(options.end(), std::begin(run_options), std::end(run_options));
  return options;
}

const CommandSpec enable_spec(
    "enable", "Put every start of an environment's Python under the shim",
    "cudashim enable --redirect auto",
    [](const Arguments& arguments) { return change_enabling(arguments, switch_on); },
    enable_options());
const CommandSpec disable_spec("disable", "Start an environment's Python without the shim again",
                               "cudashim disable --python .venv",
                               [](const Arguments& arguments) {
                                 return change_enabling(arguments, switch_off);
                               },
                               {python_option});

} // namespace
} // namespace cudashim
