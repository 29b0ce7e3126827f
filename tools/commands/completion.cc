// `cudashim completion`: shell completion, written from the table of commands.
#include "commands/commands.h"
#include "shim/shared/logging.h"

#include <cstdio>

namespace cudashim {
namespace {

// The words to offer for an option's value or a positional argument. None means file names.
std::string choices_for(const std::string& value) {
  const std::map<std::string, std::string> choices{
      {"LEVEL", join({std::begin(level_names), std::end(level_names)}, " ")},
      {"FORMAT", "text json"},
      {"MODE", "auto require off"},
      {"RULES", "auto exact off"},
      {"SHELL", "bash zsh"}};
  auto found = choices.find(value);
  return found == choices.end() ? "" : found->second;
}

// The first {} is the commands' names, and the second a case for each.
constexpr char bash_start[] = R"sh(# shellcheck shell=bash
_cudashim() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags='' choices='' runs_program=''
  local -A values=()
  if ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W '{} --help --version' -- "$word")
    return
  fi
  case ${{COMP_WORDS[1]}} in
{})sh";
constexpr char bash_body[] = R"sh(  esac
  local at
  for ((at = 2; at < COMP_CWORD; at++)); do
    if [[ -n ${values[${COMP_WORDS[at]:-none}]+set} ]]; then
      if ((++at == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -W "${values[${COMP_WORDS[at - 1]}]}" -- "$word")
        return
      fi
    elif [[ $runs_program && ( ${COMP_WORDS[at]} == -- || ${COMP_WORDS[at]} != -* ) ]]; then
      [[ ${COMP_WORDS[at]} == -- ]] && ((at++))
      flags=
      break
    fi
  done
  if [[ $word == -* && $flags ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
  elif [[ $runs_program ]] && declare -F _command_offset >/dev/null; then
    _command_offset "$at"
  elif [[ $runs_program ]] && ((at == COMP_CWORD)); then
    mapfile -t COMPREPLY < <(compgen -c -- "$word")
  else
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  fi
}
complete -o default -F _cudashim cudashim
)sh";

std::string bash_script() {
  Strings names;
  std::string cases;
  for (const CommandSpec& command : commands()) {
    names.push_back(command.name);
    Strings flags{"--help"}, values;
    for (const OptionSpec& option : command.options) {
      flags.push_back(option.flag);
      if (!option.value.empty())
        values.push_back(cat('[', option.flag, "]=", shell_quote(choices_for(option.value))));
    }
    cases += phrase("    {}) flags={} choices={} values=({}){} ;;\n", command.name,
                    shell_quote(join(flags, " ")), shell_quote(choices_for(command.words.name)),
                    join(values, " "), command.words.are_program ? " runs_program=1" : "");
  }
  return phrase(bash_start, join(names, " "), cases) + bash_body;
}

std::string zsh_action(const std::string& value) {
  std::string choices = choices_for(value);
  return cat(':', value, ':', choices.empty() ? "_files" : cat('(', choices, ')'));
}

std::string zsh_script() {
  std::string names, cases;
  for (const CommandSpec& command : commands()) {
    names += cat("    ", shell_quote(cat(command.name, ':', command.summary)), '\n');
    cases += phrase("    {}) _arguments -S {}'--help[Print help]'", command.name,
                    command.words.are_program ? "-A '-*' " : "");
    for (const OptionSpec& option : command.options) {
      std::string help;
      for (char c : option.help())
        help += cat(contains("[]:\\", {&c, 1}) ? "\\" : "", c);
      cases += cat(" \\\n      ",
                   shell_quote(cat(option.flag, '[', help, ']',
                                   option.value.empty() ? "" : zsh_action(option.value))));
    }
    if (command.words.are_program)
      cases += " \\\n      '*:::command:_normal'";
    else if (!command.words.name.empty())
      cases += cat(" \\\n      ", shell_quote('*' + zsh_action(command.words.name)));
    cases += " ;;\n";
  }
  return phrase(R"sh(#compdef cudashim
_cudashim() {{
  local -a names=(
{}  )
  ((CURRENT == 2)) && {{ _describe command names; return; }}
  shift words; ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _cudashim ]]; then _cudashim "$@"; else compdef _cudashim cudashim; fi
)sh",
                names, cases);
}

int completion_command(const Arguments& arguments) {
  const std::string& shell = arguments.words[0];
  if (shell != "bash" && shell != "zsh")
    return fail(phrase("there is no completion for {}; there is for bash and zsh", shell));
  fputs((shell == "bash" ? bash_script() : zsh_script()).c_str(), stdout);
  return 0;
}

const CommandSpec completion_spec("completion", "Print a shell's completion script",
                                  "eval \"$(cudashim completion bash)\"", completion_command, {},
                                  {"SHELL", "bash or zsh", 1, 1});

} // namespace
} // namespace cudashim
