// `cudashim list`, `why` and `doctor`.
#include "base/files.h"
#include "commands/commands.h"
#include "finding/print.h"
#include "fix/machine.h"

#include <unistd.h>

namespace cudashim {
namespace {

template <Output (*Examine)(const Arguments&)>
int print_output(const Arguments& arguments) {
  try {
    if (arguments.has("--json") && arguments.has("--markdown"))
      throw BadRequest("choose one of --json and --markdown");
    Output output = Examine(arguments);
    if (arguments.has("--markdown"))
      output.text = output.markdown("doctor", current_environment());
    if (write_all(STDOUT_FILENO,
                  arguments.has("--json") ? output.json.text(2) + '\n' : output.text))
      return output.has_finding ? exit_finding : 0;
    print_error("the output cannot be written: " + error_text(errno));
  } catch (const BadRequest& refusal) {
    print_error(refusal.what());
  }
  return exit_usage;
}

Output list_command(const Arguments& arguments) {
  Examiner examiner(arguments.get("--python"));
  return list(examiner, arguments.words);
}

Output why_command(const Arguments& arguments) {
  if (arguments.has("--alone") && arguments.has("--python"))
    throw BadRequest("--alone and --python exclude each other");
  return why(arguments.words[0], arguments.get("--python"), arguments.has("--alone"));
}

Output doctor_command(const Arguments& arguments) {
  Examiner examiner(arguments.get("--python"));
  fix::Machine machine(examiner, capability_in(arguments), driver_in(arguments));
  return doctor(examiner);
}

const CommandSpec list_spec("list", "List the CUDA libraries and tools that are installed",
                            "cudashim list cublas ptxas", print_output<list_command>,
                            {json_option, python_option},
                            {"NAME", "Show only the names that hold one of these", 0, Words::many});
const CommandSpec
    why_spec("why", "Show what would load from where, and what is missing",
             "cudashim why libcudnn.so.9", print_output<why_command>,
             {json_option,
              python_option,
              {"--alone", "", "Take a library by itself, not as opened by its Python"}},
             {"FILE_OR_NAME", "A library or program, by its path or its bare name", 1, 1});
const CommandSpec doctor_spec("doctor",
                              "Check the driver, the installs, the frameworks and the variables",
                              "cudashim doctor --python .venv", print_output<doctor_command>,
                              {json_option,
                               {"--markdown", "", "Print Markdown, with home and user masked"},
                               python_option,
                               gpu_option,
                               driver_option});

} // namespace
} // namespace cudashim
