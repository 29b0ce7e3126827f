// `cudashim report` and `cudashim pin`.
#include "report/report.h"

#include "base/files.h"
#include "commands/commands.h"
#include "finding/markdown.h"

namespace cudashim {
namespace {

int finish(const report::Report& folded, bool has_finding) {
  if (fflush(stdout) != 0 || ferror(stdout))
    return fail("the output cannot be written: " + error_text(errno));
  return folded.reading.failed ? exit_usage : has_finding ? exit_finding : 0;
}

int report_command(const Arguments& arguments) {
  if (arguments.options.size() > 1)
    return fail("choose one of --json, --markdown and --html");
  report::Report folded(arguments.words);
  if (folded.reading.failed && folded.reading.records == 0)
    return exit_usage;
  Environment environment = current_environment();
  if (arguments.has("--json"))
    write_json(folded, stdout);
  else if (arguments.has("--html"))
    write_html(folded, stdout);
  else if (arguments.has("--markdown"))
    write_markdown(folded, value_of(environment, "HOME"), user_name(environment), stdout);
  else
    write_text(folded, stdout);
  return finish(folded, folded.needs_attention());
}

int pin_command(const Arguments& arguments) {
  report::Report folded(arguments.words);
  if (folded.reading.failed)
    return exit_usage;
  Strings problems = write_pins(folded, stdout);
  for (const std::string& problem : problems)
    print_error(problem);
  return finish(folded, !problems.empty());
}

constexpr char logs_help[] = "A JSON log (plain or gzip), a folder of them, or - for stdin";

const CommandSpec report_spec("report",
                              "Sum up JSON logs: each finding once, with its ranks and hosts",
                              "cudashim report --html logs/ > report.html", report_command,
                              {json_option,
                               {"--markdown", "", "Print Markdown, with home and user masked"},
                               {"--html", "", "Print one self-contained page"}},
                              {"LOG", logs_help, 1, Words::many});
const CommandSpec pin_spec("pin", "Print a run's redirects as a file of rules",
                           "cudashim pin logs/ > pinned.rules", pin_command, {},
                           {"LOG", logs_help, 1, Words::many});

} // namespace
} // namespace cudashim
