// A command is one file in this folder that defines a CommandSpec. Only main.cc sees the parser.
#pragma once

#include "base/process.h"
#include "finding/print.h"

namespace cudashim {

constexpr int exit_finding = 1;
constexpr int exit_usage = 2;
constexpr int exit_run_error = 125;

// Prints the error, and returns `status`.
inline int fail(const std::string& error, int status = exit_usage) {
  print_error(error);
  return status;
}

struct OptionSpec {
  std::string flag;  // "--json"
  std::string value; // "FILE", or "" for a flag that takes none.
  std::string meaning;
  std::string variable; // The one that it sets, if any.
  std::string help() const {
    return variable.empty() ? meaning : cat(meaning, " (", variable, ')');
  }
};
inline const OptionSpec json_option{"--json", "", "Print JSON"};

// `cudashim kernel` takes the first five too.
inline const OptionSpec run_options[] = {
    {"--redirect", "RULES", "Rules, such as auto, exact or NAME=TARGET", "CUDASHIM_REDIRECT"},
    {"--rules", "FILE", "A file of rules", "CUDASHIM_RULES"},
    {"--search", "ROOTS", "More places to look, separated by colons", "CUDASHIM_SEARCH"},
    {"--log", "LEVEL", "off, error, warn, info, debug or trace", "CUDASHIM_LOG"},
    {"--log-file", "FILE", "Append here instead of stderr", "CUDASHIM_LOG_FILE"},
    {"--log-format", "FORMAT", "text or json", "CUDASHIM_LOG_FORMAT"},
    {"--verify", "MODE", "auto, require or off", "CUDASHIM_VERIFY"}};

struct Arguments {
  Strings words;
  std::map<std::string, std::string, std::less<>> options; // By flag.

  bool has(std::string_view flag) const { return options.contains(flag); }
  std::string get(std::string_view flag) const { return value_of(options, flag); }
};

inline const OptionSpec python_option{
    "--python", "PYTHON",
    "An interpreter or an environment's folder, instead of the python on PATH"};
inline const OptionSpec gpu_option{
    "--gpu", "X.Y", "Judge for a GPU of this compute capability, such as one that is not here"};
inline const OptionSpec driver_option{
    "--driver", "N", "Judge for this driver, such as 535 or 535.104.05, instead of the one here"};
inline const OptionSpec yes_option{"--yes", "", "Do not ask"};

// options.cc
// Sets the variables of the `run_options` that are given, with paths that hold in any folder.
// Returns what is wrong with one, or "".
std::string read_run_options(const Arguments& arguments, Environment& variables);
// These give 0 or "" without the option, and throw BadRequest for a bad value. A driver's branch
// stands for any of its versions.
int capability_in(const Arguments& arguments);
std::string driver_in(const Arguments& arguments);
// With --yes, or if the user at the terminal says so. Otherwise it prints why not.
bool has_consent(const Arguments& arguments, const std::string& question);

// A command's positional arguments.
struct Words {
  static constexpr int many = -1;
  std::string name, help;
  int least = 0, most = 0;
  bool are_program = false; // They are another program's command line, in which no option is ours.
};

// To define one is to add the command.
struct CommandSpec {
  using Run = int (*)(const Arguments&); // Returns the exit status.
  CommandSpec(const char* its_name, const char* its_summary, const char* its_example, Run its_run,
              std::vector<OptionSpec> its_options = {}, Words its_words = {});

  std::string name, summary, example;
  Run run;
  std::vector<OptionSpec> options;
  Words words;
};

// All commands, sorted by name.
const std::vector<CommandSpec>& commands();

// Called in the collector, with the session's folder, once the job has ended. `pidfd` is the job's,
// or -1.
using AtEnd = std::function<void(const std::string& session, int pidfd)>;

// Starts the process that writes the records of all descendants to this process's stderr, until
// this process ends. Returns the session's folder, or "" with errno set.
std::string start_collector(const Environment& environment, const AtEnd& at_end);

} // namespace cudashim
