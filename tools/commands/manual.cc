// `cudashim manual`: the manual page, whose commands come from the same table as --help.
#include "commands/commands.h"

#include <cstdio>

namespace cudashim {
namespace {

struct Term {
  const char *name, *meaning;
};

constexpr Term variables[] = {
    {"CUDASHIM_LOG",
     "off, error, warn (failures), info (the default; adds redirects), debug (adds "
     "harmless probes and search trails) or trace (adds every load, fork and launch)."},
    {"CUDASHIM_LOG_FILE",
     "Append here instead of stderr. %p is the pid, %h the host, %r the rank."},
    {"CUDASHIM_LOG_FORMAT", "text (the default), or json for one object a line."},
    {"CUDASHIM_IGNORE", "Globs, separated by commas: failures to log at debug only."},
    {"CUDASHIM_REDIRECT", "Rules, separated by commas or newlines. Double quotes protect a comma."},
    {"CUDASHIM_RULES", "A file of rules, with # comments. With neither this nor CUDASHIM_REDIRECT, "
                       "only the rules of an enabled environment apply."},
    {"CUDASHIM_SEARCH", "More roots, separated by colons: a toolkit, a conda prefix, a "
                        "site-packages or a plain folder."},
    {"CUDASHIM_SEARCH_DEFAULTS", "0 takes candidates only from CUDASHIM_SEARCH and the process's "
                                 "own run paths, LD_LIBRARY_PATH and PATH."},
    {"CUDASHIM_SEARCH_TIMEOUT", "Seconds that the search for installed copies may take."},
    {"CUDASHIM_VERIFY", "auto (the default) runs a smoke kernel before a redirect where a GPU is "
                        "usable; require refuses a redirect without a pass; off runs none."},
    {"CUDASHIM_SMOKE_TIMEOUT", "Seconds that one smoke run may take."},
    {"CUDASHIM_HELPER_TIMEOUT", "Seconds that the shim waits for a helper that has gone silent."},
    {"CUDASHIM_CACHE", "The folder for aliases, guides and smoke results; by default cudashim in "
                       "XDG_CACHE_HOME or ~/.cache."},
    {"CUDASHIM_STORE", "The folder for the libraries that cudashim fix downloads; by default "
                       "cudashim/store in XDG_DATA_HOME or ~/.local/share."},
    {"CUDASHIM_ENABLED", "off starts the Python of an enabled environment without the shim."},
    {"CUDASHIM_FOLLOW", "1 keeps the shim in children whose environment was cleared. cudashim run "
                        "sets it."},
};

constexpr Term rules[] = {
    {"exact", "Use the same library or tool from where it really is."},
    {"auto", "As exact, or else another installed version that is judged compatible."},
    {"try", "As auto, or else a version that has no safe form of some functions. A call of one "
            "returns \"not supported\" and is logged."},
    {"try:NAME=TARGET",
     "As try, with this name or path as the only target. exact: and auto: work alike."},
    {"NAME=TARGET", "Use this name or path, unless it is judged unsafe."},
    {"force:NAME=TARGET", "Use it despite the judgement. A failed smoke kernel still refuses it."},
    {"never:GLOB", "Leave these alone."},
    {"off", "Observe only, whatever the other rules say."},
};

std::string roff(std::string_view text) {
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (char c : text)
    result += c == '\\'   ? "\\e"
              : c == '-'  ? "\\-"
              : c == '\'' ? "\\(aq"
              : c == '~'  ? "\\(ti"
                          : std::string(1, c);
  return result;
}

std::string paragraph(std::string_view text) {
  return roff(text) + '\n';
}

std::string item(const std::string& name, const std::string& value, std::string_view meaning) {
  return cat(".TP\n", name.empty() ? "" : cat("\\fB", roff(name), "\\fR"),
             name.empty() || value.empty() ? "" : " ",
             value.empty() ? "" : cat("\\fI", roff(value), "\\fR"), '\n', paragraph(meaning));
}

std::string describe(const CommandSpec& command) {
  std::string words = command.words.name + (command.words.most == Words::many ? "..." : "");
  if (!words.empty())
    words = command.words.least == 0 ? cat(" [", words, ']') : ' ' + words;
  std::string text = phrase(".SS \"cudashim {}{}{}{}\"\n{}", roff(command.name),
                            command.options.empty() ? "" : " [OPTIONS]",
                            command.words.are_program ? " \\-\\-" : "", roff(words),
                            paragraph(command.summary + '.'));
  if (!command.words.name.empty())
    text += item("", command.words.name, command.words.help);
  for (const OptionSpec& option : command.options)
    text += item(option.flag, option.value, option.help());
  return cat(text, ".PP\nExample: \\fB", roff(command.example), "\\fR\n");
}

int manual_command(const Arguments&) {
  std::string page =
      ".TH CUDASHIM 1 \"\" \"cudashim " CUDASHIM_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\ncudashim \\- explain and repair missing CUDA libraries and tools\n"
      ".SH SYNOPSIS\n\\fBcudashim\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR] [\\fIARGUMENTS\\fR]\n.br\n"
      "\\fBLD_PRELOAD=libcudashim.so\\fR \\fIPROGRAM\\fR [\\fIARGUMENTS\\fR]\n.SH DESCRIPTION\n";
  page +=
      paragraph("The preloaded shim watches a program open libraries and start tools. When one "
                "fails, it says what is missing, who asked for it, why, and what to type. Given "
                "rules, it redirects the failed lookup to another installed copy or version. A "
                "lookup that works is never changed.");
  page += ".SH OPTIONS\n" + item("--help", "", "Print help. Every command takes it too.") +
          item("--version", "", "Print the version.") + ".SH COMMANDS\n";
  for (const CommandSpec& command : commands())
    page += describe(command);
  page += ".SH ENVIRONMENT\n";
  for (const Term& variable : variables)
    page += item(variable.name, "", variable.meaning);
  page += ".SH RULES\n" + paragraph("A rule applies when a lookup or launch fails. never: beats a "
                                    "named rule, which beats exact and auto. Between equals the "
                                    "variable beats the file.");
  for (const Term& rule : rules)
    page += item(rule.name, "", rule.meaning);
  page += ".SH EXIT STATUS\n" +
          paragraph("Commands that report exit 0 when all is well, 1 on a finding and 2 on bad "
                    "usage. cudashim run exits as its command does, and with 125 on an error of "
                    "its own.");
  page += ".SH SEE ALSO\n.BR ld.so (8),\n.BR dlopen (3)\n";
  fputs(page.c_str(), stdout);
  return 0;
}

const CommandSpec manual_spec("manual", "Print the manual page", "cudashim manual | man -l -",
                              manual_command);

} // namespace
} // namespace cudashim
