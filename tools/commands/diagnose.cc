// `cudashim list`, `why` and `doctor`.
#include "base/files.h"
#include "commands/commands.h"
#include "finding/print.h"
#include "health/health.h"
#include "inventory/machine.h"
#include "smoke/gate.h"

#include <unistd.h>

namespace cudashim {
namespace {

const OptionSpec python_option{
    "--python", "PYTHON",
    "An interpreter or an environment's folder, instead of the python on PATH"};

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

int parse_gpu_option(const std::string& text) {
  Strings parts = split(text, '.');
  Span span = parse_span(text);
  if (parts.size() != 2 || !span.known() || span.last.minor > 9)
    throw BadRequest(phrase("--gpu takes a compute capability such as 8.6, not \"{}\"", text));
  return span.first.major * 10 + span.first.minor;
}

// Returns a whole version. A branch stands for any of its versions.
std::string parse_driver_option(const std::string& text) {
  std::string version = contains(text, ".") ? text : text + ".0";
  if (branch_of(version) == 0 || branch_of(version) > 999)
    throw BadRequest(
        phrase("--driver takes a driver's version such as 535 or 535.104.05, not \"{}\"", text));
  if (!cuda_of_branch(branch_of(version)).known())
    throw BadRequest(phrase("--driver {} is not known; the oldest known driver is {}", text,
                            cuda_releases().front().driver));
  return version;
}

Output doctor_command(const Arguments& arguments) {
  Examiner examiner(arguments.get("--python"));
  Context& context = examiner.context;
  int capability = arguments.has("--gpu") ? parse_gpu_option(arguments.get("--gpu")) : 0;
  if (arguments.has("--driver"))
    context.assumed_driver = parse_driver_option(arguments.get("--driver"));
  examiner.for_another_machine = capability != 0 || !context.assumed_driver.empty();
  Cache cache(context.settings.cache, context.environment);
  context.cache = &cache;
  Gate gate(context.settings, context.environment, &cache, context.while_waiting);
  examiner.ask_for_gpu = [&](const loader::LinkMap& map) {
    Limits limits = capability ? Limits{newest_cuda(map), capability} : gate.limits(map);
    if (!context.assumed_driver.empty())
      limits.driver = newest_cuda(context.assumed_driver);
    return limits;
  };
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
const CommandSpec doctor_spec(
    "doctor", "Check the driver, the installs, the frameworks and the variables",
    "cudashim doctor --python .venv", print_output<doctor_command>,
    {json_option,
     {"--markdown", "", "Print Markdown, with home and user masked"},
     python_option,
     {"--gpu", "X.Y", "Judge for a GPU of this compute capability, such as one that is not here"},
     {"--driver", "N",
      "Judge for this driver, such as 535 or 535.104.05, instead of the one here"}});

} // namespace
} // namespace cudashim
