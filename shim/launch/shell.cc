// Reads just enough of a shell command to find its program. A command with anything more in it,
// such as a pipe or a substitution, is left alone: a wrong "not found" would be worse than none.
#include "shim/launch/shell.h"

#include "shim/base/process.h"
#include "shim/launch/launch.h"
#include "shim/launch/path.h"

namespace cudashim::shim {
namespace {

constexpr View explained_mark = " #cudashim";

// The keywords and built-in commands of dash and bash, which need no file.
constexpr View built_ins =
    " . : alias bg bind break builtin caller case cd chdir command compgen complete compopt "
    "continue"
    " coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc "
    "fg"
    " fi for function getopts hash help history if in jobs kill let local logout mapfile popd "
    "printf"
    " pushd pwd read readarray readonly return select set shift shopt source suspend test then time"
    " times trap true type typeset ulimit umask unalias unset until wait while ";

// One command: no list, pipeline, group, substitution or comment. Redirections are fine.
bool is_simple(View command) {
  char quote = 0;
  char previous = ' ';
  for (size_t at = 0; at < command.size(); previous = command[at++]) {
    char c = command[at];
    if (c == '\\' && quote != '\'') {
      if (++at == command.size())
        return false;

    } else if (quote ? c == quote : c == '\'' || c == '"') {
      quote = quote ? 0 : c;
    } else if ((quote != '\'' && (c == '`' || (c == '(' && previous == '$'))) ||
               (!quote && (contains(";|()\n", {&c, 1}) || (c == '#' && previous <= ' ') ||
                           (c == '&' && previous != '>' && previous != '<')))) {
      return false;
    }
  }
  return quote == 0;
}

struct Word {
  View spelling; // Its place in the command.
  View text;     // Without quotes. Empty if the shell would expand it.
};

Word take_word(View& rest) {
  rest = trim(rest);
  size_t end = 0;
  if (!rest.empty() && (rest[0] == '\'' || rest[0] == '"'))
    end = rest.find(rest[0], 1) + 1;
  bool quoted = end > 0;
  while (!quoted && end < rest.size() &&
         (is_plain_in_shell(rest[end]) || rest[end] == '=' || rest[end] < 0))
    ++end;
  Word word{{rest.data(), end}, {rest.data() + quoted, end - 2 * quoted}};
  rest.remove_prefix(end);
  if ((!rest.empty() && rest[0] != ' ' && rest[0] != '\t') ||
      (word.spelling.starts_with('"') && word.text.find_first_of("$\\") != View::npos))
    word.text = "";
  return word;
}

// The word that names the program, after assignments and `exec`.
Word program_word(View command) {
  Word word = take_word(command);
  while (word.text == word.spelling && contains(word.text, "=") &&
         !word.text.starts_with("PATH=") && !word.text.starts_with("PATH+="))
    word = take_word(command);
  if (word.text == "exec")
    word = take_word(command);
  bool is_option = word.text.starts_with('-') || word.text.starts_with('+');
  bool is_program = !contains(word.text, "=") && !is_option && !has_word(built_ins, word.text);
  return is_program ? word : Word{};
}

// Follows the redirections of a simple command, such as `2>/dev/null` or `>/dev/null 2>&1`.
bool discards_errors(View command) {
  bool discards_output = false, discards = false;
  char quote = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    char c = command[at];
    if (c == '\\' && quote != '\'') {
      ++at;
    } else if (quote ? c == quote : c == '\'' || c == '"') {
      quote = quote ? 0 : c;
    } else if (!quote && c == '>') {
      char digit =
          at >= 2 && (command[at - 2] == ' ' || command[at - 2] == '\t') ? command[at - 1] : ' ';
      at += at + 1 < command.size() && command[at + 1] == '>';
      View target(command.data() + at + 1, command.size() - at - 1);
      bool is_null = target.starts_with("&1")   ? discards_output
                     : target.starts_with("&2") ? discards
                                                : take_word(target).text == "/dev/null";
      if (digit == '2')
        discards = is_null;
      else if (digit == '1' || digit < '0' || digit > '9')
        discards_output = is_null;
    }
  }
  return discards;
}

// bash can get functions and another PATH from its environment and from start-up files.
bool may_know_more(View shell, View name, char* const* envp) {
  for (char* const* entry = envp; entry && *entry; ++entry)
    if (const char* function = after(*entry, "BASH_FUNC_"); function && after(function, name))
      return true;
  return base_name(shell) == "bash" && (find_variable(envp, "BASH_ENV") ||
                                        (find_variable(envp, "SSH_CLIENT") &&
                                         parse_number(view(find_variable(envp, "SHLVL"))) < 1));
}

bool depends_on_folder(View name, View search_path) {
  if (contains(name, "/"))
    return !name.starts_with('/');
  bool relative = search_path.ends_with(':');
  while (!relative && !search_path.empty())
    relative = !take_until(search_path, ":").starts_with('/');
  return relative;
}

// Kept apart so that only a shell launch has this buffer on its stack.
__attribute__((noinline)) int why_not_found(View name, View search_path) {
  char buffer[path_limit];
  char name_buffer[512];
  Text whole_name(name_buffer, sizeof name_buffer);
  return (whole_name << name).whole() ? find_program(buffer, name_buffer, search_path).error : 0;
}

} // namespace

const char* shell_command_of(const char* file, char* const* argv) {
  // A dash before its name, as `su -` gives, makes a login shell, whose profile may set PATH.
  bool has_command = argv && argv[0] && argv[0][0] != '-' && argv[1] && View(argv[1]) == "-c";
  return has_command && has_word("sh dash bash", base_name(file)) ? argv[2] : nullptr;
}

const char* check_shell_command(Call& call, View shell, const char* command, char* const* envp,
                                const void* caller, bool may_move) {
  View whole = trim(command);
  Word word = is_simple(whole) ? program_word(whole) : Word{};
  bool searched = !contains(word.text, "/");
  // Without PATH a shell has a default of its own, and bash expands a tilde in it.
  View search_path = view(find_variable(envp, "PATH"));
  if (word.text.empty() || (searched && (search_path.empty() || contains(search_path, "~"))) ||
      may_know_more(shell, word.text, envp) ||
      (may_move && depends_on_folder(word.text, search_path)))
    return command;
  int error = why_not_found(word.text, search_path);
  if (error == 0)
    return command;

  const char* target =
      explain_launch(call, {call.scratch.copy(word.text), error, searched,
                            searched ? search_path : "", caller, discards_errors(whole)});
  Text checked = call.scratch.text(View(command).size() + 4 * path_limit);
  if (target) {
    checked << View(command, word.spelling.data() - command);
    checked.shell_quoted(target) << word.spelling.data() + word.spelling.size();
  } else {
    checked << View(command, whole.data() + whole.size() - command) << explained_mark;
  }
  return checked.whole() ? checked.c_str() : command;
}

void check_own_shell_command(char** argv) {
  const char* command = argv && argv[0] ? shell_command_of(argv[0], argv) : nullptr;
  if (!command)
    return;
  Call call;
  View checked = check_shell_command(call, argv[0], command, environ, nullptr);
  process.launch_explained = checked.ends_with(explained_mark);
  if (checked.data() == command || process.launch_explained)
    return;
  if (char* lasting = map_memory(checked.size() + 1, MAP_PRIVATE))
    argv[2] = static_cast<char*>(__builtin_memcpy(lasting, checked.data(), checked.size()));
}

} // namespace cudashim::shim
