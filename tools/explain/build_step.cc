// Hands a failed step of a build to the check for its kind, and holds what those checks share.
#include "explain/builds.h"

#include "base/files.h"
#include "shim/shared/build_steps.h"

namespace cudashim {
namespace {

constexpr size_t most_response_files = 32, response_file_limit = 8 << 20;

// As gcc and ld split a response file: at blanks, with quotes and backslashes.
Strings words_of_response(std::string_view text) {
  Strings words{""};
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '\\' && at + 1 < text.size())
      words.back() += text[++at];
    else if (quote ? c == quote : c == '"' || c == '\'')
      quote = quote ? '\0' : c;
    else if (quote || !isspace(static_cast<unsigned char>(c)))
      words.back() += c;
    else if (!words.back().empty())
      words.emplace_back();
  }
  std::erase(words, "");
  return words;
}

// Puts each response file's words in its place. False if some cannot be known.
bool expand_responses(FailedStep& step) {
  Strings& arguments = step.arguments;
  bool is_cuda = build_step_of(base_name(step.path)) == BuildStep::cuda_compiler;
  size_t files = 0;
  for (auto at = arguments.begin(); at != arguments.end();) {
    bool is_option = is_cuda && (*at == "--options-file" || *at == "-optf");
    if (is_option ? at + 1 == arguments.end() : !at->starts_with('@')) {
      ++at;
      continue;
    }
    std::string path = step.file(is_option ? at[1] : at->substr(1));
    std::optional<std::string> text =
        is_file(path) ? read_file(path, response_file_limit) : std::nullopt;
    if (!text || text->size() == response_file_limit || ++files > most_response_files)
      return false;
    Strings words = words_of_response(*text);
    at =
        arguments.insert(arguments.erase(at, at + (is_option ? 2 : 1)), words.begin(), words.end());
  }
  return true;
}

std::optional<Finding> explain_cuda_compiler(FailedStep step, Inventory& inventory) {
  bool is_nvcc = base_name(step.path) == "nvcc";
  if (is_nvcc) {
    Strings all = words_of_response(value_of(inventory.environment(), "NVCC_PREPEND_FLAGS"));
    append(all, step.arguments);
    step.arguments =
        append(all, words_of_response(value_of(inventory.environment(), "NVCC_APPEND_FLAGS")));
  }
  if (std::optional<Finding> finding = explain_release(step, inventory); finding || !is_nvcc)
    return finding;
  // Only CUDA source includes the header that refuses a compiler.
  bool compiles_cuda = ranges::any_of(step.arguments, [](const std::string& argument) {
    return argument.ends_with(".cu") || argument == "cu" || argument == "-x=cu";
  });
  std::optional<Cause> cause =
      compiles_cuda ? refused_host_compiler(step.path, step.arguments, inventory) : std::nullopt;
  if (!cause)
    return std::nullopt;
  return step_finding(step, "nvcc", "nvcc refuses the host compiler", *cause);
}

// Autoconf, CMake and Meson try things out under these names.
bool is_configure_test(const FailedStep& step) {
  std::string all = cat(step.folder, ' ', join(step.arguments, " "));
  return ranges::any_of(Strings{"conftest", "cmTC_", "CompilerId", "meson-private"},
                        [&all](const std::string& mark) { return contains(all, mark); });
}

} // namespace

std::string FailedStep::file(const std::string& name) const {
  return absolute_path(name, folder);
}

Finding step_finding(const FailedStep& step, const std::string& name, const std::string& headline,
                     Cause cause) {
  Finding finding{
      Event::launch_failed, name, headline, std::move(cause), {Relation::started, step.chain}};
  if (is_configure_test(step))
    finding.matters = "only if the build needs it, since this was a test by its configure step";
  return finding;
}

Strings option_values(const Strings& arguments, const Strings& options) {
  Strings values;
  for (size_t at = 0; at < arguments.size(); ++at) {
    for (const std::string& option : options) {
      const std::string& argument = arguments[at];
      bool is_letter = option.size() == 2;
      if (argument == option && at + 1 < arguments.size())
        values.push_back(arguments[at + 1]);
      else if (argument != option && argument.starts_with(is_letter ? option : option + '='))
        values.push_back(argument.substr(option.size() + (is_letter ? 0 : 1)));
    }
  }
  return values;
}

Cause all_of_these(const std::vector<Cause>& causes) {
  if (causes.size() == 1)
    return causes[0];
  Cause all(causes[0].id, causes[0].why);
  std::optional<Fix> command;
  for (const Cause& cause : causes) {
    const Fix& fix = cause.fixes.at(0);
    // One reason is enough for files that one command brings.
    if (&cause != causes.data() &&
        (fix.actions.empty() || fix.command() != causes[0].fixes[0].command()))
      all.why.add(cause.why.text);
    if (!fix.actions.empty())
      command = command ? command->then(fix) : fix;
    else if (ranges::count(all.fixes, fix.text, &Fix::text) == 0)
      all.fixes.push_back(fix);
  }
  // Advice for one file is no alternative to the command for the others.
  if (command && !all.fixes.empty())
    command->text = "also " + all.fixes[0].text;
  if (command)
    all.fixes = {*command};
  return all;
}

std::optional<Finding> explain_step(FailedStep step, const Strings& loaded, const Strings& started,
                                    Inventory& inventory) {
  BuildStep kind = build_step_of(base_name(step.path));
  if (kind == BuildStep::cmake)
    return explain_configure(step, inventory);
  if (kind == BuildStep::python)
    return explain_extension(step, loaded, started, inventory);
  if (!expand_responses(step))
    return std::nullopt;
  if (kind == BuildStep::linker)
    return explain_link(step, inventory);
  if (kind != BuildStep::compiler)
    return explain_cuda_compiler(step, inventory);
  if (std::optional<Finding> finding = explain_includes(step, inventory))
    return finding;
  // gcc links through collect2, which has the full arguments and is a step of its own.
  return contains(base_name(real_path(step.path)), "clang") ? explain_link(step, inventory)
                                                            : std::nullopt;
}

} // namespace cudashim
