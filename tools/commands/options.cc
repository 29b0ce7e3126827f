// The options that several commands have.
#include "catalog/releases.h"
#include "commands/commands.h"
#include "health/health.h"
#include "inventory/machine.h"

#include <cstdio>
#include <unistd.h>

namespace cudashim {

std::string read_run_options(const Arguments& arguments, Environment& variables) {
  Environment given{{"HOME", value_of(current_environment(), "HOME")}};
  for (const OptionSpec& option : run_options)
    if (arguments.has(option.flag))
      given[option.variable] = arguments.get(option.flag);
  Settings settings = read_settings(given, "");
  const Environment paths{
      {"CUDASHIM_SEARCH", join(settings.search, ":")},
      {"CUDASHIM_LOG_FILE", settings.log_file},
      {"CUDASHIM_RULES", user_path(arguments.get("--rules"), "", given["HOME"])}};
  given.erase("HOME");
  for (const auto& [name, value] : given)
    variables[name] = paths.contains(name) ? paths.at(name) : value;
  return settings.problem;
}

int capability_in(const Arguments& arguments) {
  std::string text = arguments.get("--gpu");
  Span span = parse_span(text);
  if (arguments.has("--gpu") &&
      (split(text, '.').size() != 2 || !span.known() || span.last.minor > 9))
    throw BadRequest(phrase("--gpu takes a compute capability such as 8.6, not \"{}\"", text));
  return span.known() ? span.first.major * 10 + span.first.minor : 0;
}

std::string driver_in(const Arguments& arguments) {
  if (!arguments.has("--driver"))
    return "";
  std::string text = arguments.get("--driver"), version = contains(text, ".") ? text : text + ".0";
  if (branch_of(version) == 0 || branch_of(version) > 999)
    throw BadRequest(
        phrase("--driver takes a driver's version such as 535 or 535.104.05, not \"{}\"", text));
  if (!cuda_of_branch(branch_of(version)).known())
    throw BadRequest(phrase("--driver {} is not known; the oldest known driver is {}", text,
                            cuda_releases().front().driver));
  return version;
}

bool has_consent(const Arguments& arguments, const std::string& question) {
  if (arguments.has("--yes"))
    return true;
  if (!isatty(STDIN_FILENO)) {
    print_error("nothing was changed, since there is no terminal to ask on; add --yes to go on");
    return false;
  }
  fprintf(stderr, "%s [y/N] ", question.c_str());
  char answer[64] = "";
  if (fgets(answer, sizeof answer, stdin) && has({"y", "yes"}, lower(trim(answer))))
    return true;
  print_error("nothing was changed");
  return false;
}

} // namespace cudashim
