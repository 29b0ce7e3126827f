#include "cli/commands.h"
#include "helper/answer.h"
#include "shared/protocol.h"

#include <CLI/CLI.hpp>

namespace cudashim {
namespace {

// Each option of `run` sets a variable.
struct RunOption {
  const char *flag, *variable, *value, *help;
};
constexpr RunOption run_options[] = {
    {"--redirect", "CUDASHIM_REDIRECT", "RULES", "Rules, such as auto, exact or NAME=TARGET"},
    {"--rules", "CUDASHIM_RULES", "FILE", "A file of rules"},
    {"--search", "CUDASHIM_SEARCH", "ROOTS", "More places to look, separated by colons"},
    {"--verify", "CUDASHIM_VERIFY", "MODE", "auto, require or off"},
    {"--log", "CUDASHIM_LOG", "LEVEL", "off, error, warn, info, debug or trace"},
    {"--log-file", "CUDASHIM_LOG_FILE", "FILE", "Append here instead of stderr"},
    {"--log-format", "CUDASHIM_LOG_FORMAT", "FORMAT", "text or json"},
};

// Where the options of `run` end. The parser must not see CMD's own.
int command_start(int argc, char** argv) {
  int at = 2;
  for (; at < argc && argv[at][0] == '-' && std::string_view(argv[at]) != "--"; ++at)
    for (const RunOption& option : run_options)
      if (at + 1 < argc && std::string_view(argv[at]) == option.flag) {
        ++at;
        break;
      }
  return at;
}

int run_cli(int argc, char** argv) {
  CLI::App app("Explains and repairs missing CUDA libraries and tools.", "cudashim");
  app.set_version_flag("--version", "cudashim " CUDASHIM_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Example: cudashim run --redirect auto -- python train.py");
  bool json = false;
  Strings names;

  Environment environment = current_environment();
  CLI::App* run =
      app.add_subcommand("run", "Run a command under the shim: run [OPTIONS] -- CMD...");
  for (const RunOption& option : run_options)
    run->add_option_function<std::string>(
           option.flag, [&](const std::string& value) { environment[option.variable] = value; },
           cat(option.help, " (", option.variable, ")"))
        ->type_name(option.value);

  CLI::App* path = app.add_subcommand("path", "Print the path of libcudashim.so");
  path->footer("Example: LD_PRELOAD=\"$(cudashim path)\" python train.py");
  CLI::App* env =
      app.add_subcommand("env", "Print the export that lets LD_PRELOAD=libcudashim.so work");
  env->footer("Example: eval \"$(cudashim env)\"");

  CLI::App* smoke = app.add_subcommand("smoke", "Run the smoke kernels on installed libraries");
  smoke->add_option("LIBRARY", names,
                    "A family, soname or path; by default, all that are installed");
  smoke->add_flag("--json", json, "Print JSON");
  smoke->footer("Example: cudashim smoke cublas libcudnn.so.9");

  bool is_run = argc > 1 && std::string_view(argv[1]) == "run";
  int own_count = is_run ? command_start(argc, argv) : argc;
  try {
    app.parse(own_count, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0)
      return app.exit(error);
    print_error(cat(error.what(), "; see cudashim ", is_run ? "run " : "", "--help"));
    return is_run ? exit_run_error : exit_usage;
  }

  if (*run) {
    bool has_dashes = own_count < argc && std::string_view(argv[own_count]) == "--";
    return run_command({argv + own_count + has_dashes, argv + argc}, environment);
  }
  if (*path)
    return path_command();
  if (*env)
    return env_command();
  if (*smoke)
    return smoke_command(names, json);
  std::cerr << app.help();
  return exit_usage;
}

} // namespace
} // namespace cudashim

int main(int argc, char** argv) {
  try {
    if (argc == 2 && std::string_view(argv[1]) == cudashim::protocol::option)
      return cudashim::serve_shim();
    return cudashim::run_cli(argc, argv);
  } catch (const std::exception& error) {
    fprintf(stderr, "cudashim: internal error: %s\n", error.what());
    return cudashim::exit_run_error;
  }
}
