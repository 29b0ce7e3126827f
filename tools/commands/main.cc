#include "commands/commands.h"
#include "helper/helper.h"
#include "shim/shared/protocol.h"

#include <CLI/CLI.hpp>

namespace cudashim {
namespace {

std::vector<CommandSpec>& registered() {
  static std::vector<CommandSpec> all;
  return all;
}

void describe(CLI::App& app, const CommandSpec& command, Arguments& arguments) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  parser->footer("Example: " + command.example);
  for (const OptionSpec& option : command.options) {
    auto keep = [&](const std::string& value) { arguments.options[option.flag] = value; };
    if (option.value.empty())
      parser->add_flag_callback(
          option.flag, [keep] { keep(""); }, option.help());
    else
      parser->add_option_function<std::string>(option.flag, keep, option.help())
          ->type_name(option.value);
  }
  if (!command.words.name.empty())
    parser->add_option(command.words.name, arguments.words, command.words.help)->type_name("");
}

// Where our options end and another program's command line begins.
int end_of_options(const CommandSpec& command, int argc, char** argv) {
  int at = 2;
  for (; at < argc && argv[at][0] == '-' && std::string_view(argv[at]) != "--"; ++at)
    at += at + 1 < argc && ranges::any_of(command.options, [&](const OptionSpec& option) {
            return option.flag == argv[at] && !option.value.empty();
          });
  return at;
}

int run_cli(int argc, char** argv) {
  CLI::App app("Explains and repairs missing CUDA libraries and tools.", "cudashim");
  app.set_version_flag("--version", "cudashim " CUDASHIM_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Example: cudashim run --redirect auto -- python train.py");
  Arguments arguments;
  const CommandSpec* chosen = nullptr;
  for (const CommandSpec& command : commands()) {
    describe(app, command, arguments);
    chosen = argc > 1 && command.name == argv[1] ? &command : chosen;
  }
  auto bad_usage = [chosen](std::string_view why) {
    print_error(phrase("{}; see cudashim {}--help", why, chosen ? chosen->name + " " : ""));
    return chosen && chosen->words.are_program ? exit_run_error : exit_usage;
  };

  if (argc > 1 && std::string_view(argv[1]) == "help") {
    auto named = ranges::find(commands(), argc > 2 ? argv[2] : "", &CommandSpec::name);
    std::cout << (named == commands().end() ? app.help()
                                            : app.get_subcommand(named->name)->help("cudashim"));
    return 0;
  }
  int parsed = chosen && chosen->words.are_program ? end_of_options(*chosen, argc, argv) : argc;
  try {
    app.parse(parsed, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : bad_usage(error.what());
  }
  if (!chosen) {
    std::cerr << app.help();
    return exit_usage;
  }
  if (parsed < argc)
    arguments.words.assign(argv + parsed + (std::string_view(argv[parsed]) == "--"), argv + argc);
  int count = static_cast<int>(arguments.words.size());
  if (count < chosen->words.least)
    return bad_usage(phrase("{} needs {}", chosen->name, chosen->words.name));
  if (chosen->words.most != Words::many && count > chosen->words.most)
    return bad_usage("one argument too many: " + arguments.words[chosen->words.most]);
  return chosen->run(arguments);
}

} // namespace

const std::vector<CommandSpec>& commands() {
  return registered();
}

CommandSpec::CommandSpec(const char* its_name, const char* its_summary, const char* its_example,
                         Run its_run, std::vector<OptionSpec> its_options, Words its_words)
    : name(its_name), summary(its_summary), example(its_example), run(its_run),
      options(std::move(its_options)), words(std::move(its_words)) {
  registered().insert(ranges::upper_bound(registered(), name, {}, &CommandSpec::name), *this);
}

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
