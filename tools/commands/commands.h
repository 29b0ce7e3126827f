// A command is one file in this folder that registers a CommandSpec. Only main.cc sees the parser.
#pragma once

#include "base/process.h"
#include "finding/log.h"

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
  std::string help;
};
inline const OptionSpec json_option{"--json", "", "Print JSON"};

// Each option of `cudashim run` sets a variable.
struct RunOption {
  OptionSpec option;
  const char* variable;
};
std::vector<RunOption> run_options();

struct Arguments {
  Strings words;
  std::map<std::string, std::string, std::less<>> options; // By flag.

  bool has(std::string_view flag) const { return options.contains(flag); }
  std::string get(std::string_view flag) const { return value_of(options, flag); }
};

struct CommandSpec {
  static constexpr int many = -1;

  std::string name, summary, example;
  int (*run)(const Arguments&); // Returns the exit status.
  std::vector<OptionSpec> options;
  std::string words, words_help; // The name of its positional arguments, if it takes any.
  int least_words = 0, most_words = 0;
  // Its words are another program's command line, in which no option is ours.
  bool runs_program = false;
};

// All commands, sorted by name.
const std::vector<CommandSpec>& commands();

struct Registration {
  explicit Registration(CommandSpec command);
};

} // namespace cudashim
