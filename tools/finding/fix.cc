#include "finding/fix.h"

#include "base/files.h"

#include <array>

namespace cudashim {
namespace {

using How = action::SetVariable::How;

using Printed = action::Logged; // All that is printed of one action.

std::string shell_line(Strings words) {
  ranges::transform(words, words.begin(), shell_quote);
  return join(words, " ");
}

// The manager, what it is to do, and where.
Strings first_words(const action::Install& it) {
  const char* verb = std::array{"install", "create", "uninstall"}.at(static_cast<int>(it.verb));
  if (!it.project.empty())
    return {it.manager, "add",
            it.manager == "uv"     ? "--project"
            : it.manager == "pixi" ? "--manifest-path"
                                   : "-C",
            it.project};
  Strings words = it.manager == "uv" ? Strings{"uv", "pip", verb} : Strings{it.manager, verb};
  if (it.manager == "pip" && it.verb == action::Install::Verb::uninstall)
    words.emplace_back("-y");
  if (it.manager == "pip" && !it.environment.empty())
    words.insert(words.begin(), {it.environment, "-m"});
  else if (!it.environment.empty())
    append(words, {"-p", it.environment});
  if (it.with_sudo)
    words.insert(words.begin(), "sudo");
  return words;
}

Printed printed(const action::Install& it) {
  Strings words = first_words(it), requirements = it.requirements;
  if (!it.channel.empty())
    append(words, {"-c", it.channel});
  if (it.again)
    words.emplace_back("--force-reinstall");
  if (it.again && it.channel.empty())
    words.emplace_back("--no-deps");
  if (!it.target.empty())
    append(words, {"--target", it.target});
  // uv's --upgrade would also upgrade every dependency. Poetry and pixi solve a bare name anew.
  if (it.upgrade && it.manager == "uv")
    append(words, {"--upgrade-package", requirements[0]});
  else if (it.upgrade && it.manager == "pip")
    words.emplace_back("--upgrade");
  else if (it.upgrade && it.manager == "poetry")
    requirements[0] += "@*";
  append(append(words, it.options), requirements);
  return {"install", shell_line(words),
          cat(it.verb == action::Install::Verb::uninstall ? "uninstall " : "install ",
              join(it.requirements, " "))};
}

Printed printed(const action::SetVariable& it) {
  std::string value = shell_quote(it.value);
  if (it.how == How::unset)
    return {"set-variable", "unset " + shell_quote(it.name), "unset " + it.name};
  if (it.how == How::first_in_list)
    value = phrase("{0}\"${{{1}:+:${1}}}\"", value, it.name);
  if (it.how == How::last_word)
    value = phrase("\"${{{1}:+${1} }}\"{0}", value, it.name);
  return {"set-variable", phrase("export {}={}", it.name, value),
          it.how == How::replace ? phrase("set {} to {}", it.name, it.value)
                                 : phrase("add {} to {}", it.value, it.name)};
}

Printed printed(const action::Link& it) {
  std::string first = it.make_folder ? shell_line({"mkdir", "-p", dir_name(it.path)}) + " && " : "";
  return {"link", first + shell_line({"ln", it.replace ? "-sf" : "-s", it.target, it.path}),
          "make the link " + it.path};
}

Printed printed(const action::ChangeMode& it) {
  return {"change-mode", shell_line({"chmod", it.mode, it.path}),
          "change the permissions of " + it.path};
}

Printed printed(const action::Remove& it) {
  return {"remove", shell_line({"rm", it.path}), "remove " + it.path};
}

Printed printed(const action::UseRule& it) {
  return {"rule", "export CUDASHIM_REDIRECT=" + shell_quote(join(it.rules, ",")),
          "use the rule " + it.rules[0]};
}

Printed printed(const action::Run& it) {
  return {"command", shell_line(it.words), "run " + it.words[0]};
}

Printed printed(const Printed& it) {
  return it;
}

Printed print(const Action& action) {
  return std::visit([](const auto& one) { return printed(one); }, action);
}

} // namespace

Fix Fix::then(const Fix& next) const {
  Fix both = *this;
  append(both.actions, next.actions);
  both.text = text.empty() ? next.text : text;
  return both;
}

std::string Fix::kind() const {
  return actions.empty() ? "advice" : print(actions[0]).kind;
}

std::string Fix::command() const {
  Strings commands;
  for (const Action& action : actions)
    add_unique(commands, print(action).command);
  return join(commands, " && ");
}

std::string Fix::description() const {
  return text.empty() && !actions.empty() ? print(actions[0]).text : text;
}

bool is_call_of_fix(const Fix& fix) {
  const auto* run = fix.actions.empty() ? nullptr : std::get_if<action::Run>(fix.actions.data());
  return run && run->words.size() > 1 && base_name(run->words[0]) == "cudashim" &&
         run->words[1] == "fix";
}

Fix set_variable(const std::string& name, const std::string& value) {
  return {action::SetVariable{name, value}};
}

Fix unset_variable(const std::string& name) {
  return {action::SetVariable{name, "", How::unset}};
}

Fix put_first(const std::string& variable, const std::string& folder) {
  return {action::SetVariable{variable, folder, How::first_in_list}};
}

Fix preload(const std::string& path) {
  // LD_PRELOAD splits at blanks, and LD_LIBRARY_PATH does not.
  Fix fix = contains(path, " ") ? put_first("LD_LIBRARY_PATH", dir_name(path))
                                      .then(put_first("LD_PRELOAD", base_name(path)))
                                : put_first("LD_PRELOAD", path);
  fix.text = "an LD_PRELOAD= in front of your command would replace this";
  return fix;
}

} // namespace cudashim
