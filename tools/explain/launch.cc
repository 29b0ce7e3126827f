// The kernel's errno says little: ENOENT can also mean a missing interpreter, and EACCES a closed
// folder on PATH. So each path that the launch tried is examined first, and other copies next.
#include "explain/explain.h"

#include "base/files.h"
#include "explain/builds.h"
#include "explain/installer.h"
#include "inventory/machine.h"
#include "inventory/programs.h"

#include <unistd.h>

namespace cudashim {
namespace {

// A file is there, and the kernel refuses it.
std::optional<Cause> bad_program(const std::string& path) {
  if (is_dangling_link(path))
    return dangling_link(path, {reinstall_advice});
  if (!is_file(path))
    return std::nullopt;
  if (std::optional<Cause> cause = noexec_mount(path))
    return cause;
  if (!is_executable(path))
    return not_executable(path);
  elf::File file = elf::read(path);
  if (file.state == elf::State::wrong_architecture)
    return wrong_architecture(file);
  if (file.state == elf::State::damaged)
    return Cause(CauseId::damaged_file, {"{file} is there, but {problem}", path, file.problem},
                 {reinstall_advice});
  std::string interpreter = file.ok() ? file.interpreter : script_interpreter(path);
  if (interpreter.ends_with('\r'))
    return Cause(CauseId::bad_interpreter,
                 {"{file} has Windows line endings, which break its #! line", path},
                 {{action::Run{{"sed", "-i", "s/\\r$//", path}}}});
  if (!interpreter.empty() && !is_executable(interpreter))
    return Cause(CauseId::bad_interpreter,
                 {"{file} is there, but its interpreter {interpreter} is not", path, interpreter},
                 {"reinstall it", "install " + shell_quote(interpreter)});
  if (file.state == elf::State::not_elf && interpreter.empty())
    return Cause(CauseId::bad_interpreter,
                 {"{file} is neither a program nor a script with a #! line", path},
                 {"begin it with a line such as #!/bin/sh"});
  return std::nullopt;
}

std::string windows_copy(const FailedLaunch& launch) {
  if (tool_of(launch.name))
    for (const std::string& path : paths_tried(launch.name + ".exe", launch.search_path))
      if (is_windows_folder(path) && is_file(path))
        return path;
  return "";
}

// The program made the path out of a variable such as CUDA_HOME.
std::optional<Cause> bad_variable(const std::string& path, const std::vector<Program>& copies,
                                  const Environment& environment) {
  std::string inner = "/bin/" + base_name(path);
  auto copy = ranges::find_if(copies, [&inner](const Program& one) {
    return one.executable && one.excluded.empty() && one.path.ends_with(inner);
  });
  std::string root = copy == copies.end() ? "" : dir_name(dir_name(copy->path));
  for (const std::string& name : folder_variables()) {
    std::string value = value_of(environment, name);
    if (value.empty() || !path.starts_with(value))
      continue;
    if (std::optional<Finding> finding = check_folder_variable(name, environment, root))
      return finding->cause;
    if (!root.empty() && path.ends_with(inner) && same_file(value, dir_name(dir_name(path))))
      return Cause(CauseId::bad_variable,
                   {"{variable}={value} has no {lacks}; {better} has", name, shell_quote(value),
                    inner.substr(1), root},
                   {set_variable(name, root)});
  }
  return std::nullopt;
}

Cause absent(const FailedLaunch& launch, const std::vector<Program>& copies, Inventory& inventory) {
  if (std::optional<Cause> cause = not_found_by_cmake(launch.name, launch.chain, inventory))
    return *cause;
  // env gets such a name from "#!/usr/bin/env python".
  if (launch.name.ends_with('\r'))
    return {
        CauseId::bad_interpreter,
        "the name ends in a carriage return, so the script that gives it has Windows line endings",
        {"run sed -i 's/\\r$//' on that script"}};
  if (std::string word = launch.name.substr(0, launch.name.find(' '));
      word != launch.name && !find_on_path(word, inventory.environment()).empty())
    return {CauseId::not_installed,
            {"the name is a whole command for {program}, not the name of a program", word},
            {phrase("have the caller pass {} and each argument separately", word)}};
  const Tool* tool = tool_of(launch.name);
  Strings places;
  const Program* first = nullptr;
  for (const Program& copy : copies) {
    if (!copy.executable || !copy.excluded.empty())
      continue;
    first = first ? first : &copy;
    places.push_back(cat(
        copy.path, copy.toolkits.known() ? phrase(" (CUDA {})", to_string(copy.toolkits)) : ""));
  }
  if (first && launch.search_path)
    return {CauseId::not_on_path,
            {"it is not on PATH, but is installed at {others}", join_some(places, 4)},
            {put_on_path(first->path)}};
  if (first)
    return {CauseId::not_on_path,
            {"there is no such file, but it is installed at {others}", join_some(places, 4)},
            {"correct the setting that gives the program this path"}};
  if (std::optional<Cause> cause = copies.empty() ? std::nullopt : bad_program(copies[0].path))
    return *cause;
  if (base_name(launch.name) == "nvidia-smi")
    return absent_driver(launch.name, {launch.chain.back(), ""}, inventory);
  Message why = launch.search_path ? "it is not on PATH, and no usable copy was found elsewhere"
                                   : "there is no such file";
  if (!copies.empty())
    why.add({"{excluded} does not count: {excluded_because}", copies[0].path, copies[0].excluded});
  else if (std::string windows = windows_copy(launch); !windows.empty())
    why.add({"{windows_copy} is for Windows, and cannot build for WSL2", windows});
  return {CauseId::not_installed, why,
          tool ? Installer(launch.chain, inventory)
                     .tool(*tool, launch.search_path ? put_on_path : nullptr)
               : Fixes{launch.search_path ? "install it, or add its folder to PATH"
                                          : "correct the path, or install it"}};
}

// One such folder on PATH turns every "not found" into "Permission denied".
std::string closed_folder(const Strings& paths) {
  for (const std::string& path : paths)
    if (access(path.c_str(), F_OK) != 0 && errno == EACCES)
      return dir_name(path);
  return "";
}

} // namespace

LaunchExplanation explain_launch(const FailedLaunch& launch, Inventory& inventory) {
  Finding finding{Event::launch_failed,
                  launch.name,
                  phrase("{} could not be started: {}", launch.name, error_text(launch.error)),
                  {},
                  {Relation::started, launch.chain}};
  Strings paths = paths_tried(launch.name, launch.search_path);
  for (const std::string& path : paths)
    finding.tried.push_back(launch.search_path ? dir_name(path) : path);
  const Tool* tool = tool_of(launch.name);
  finding.matters = tool ? tool->matters : "";

  constexpr int about_the_file[] = {ENOENT, ENOTDIR, EACCES, ENOEXEC, ELOOP};
  auto sound = ranges::find_if(
      paths, [](const std::string& path) { return is_executable(path) && !bad_program(path); });
  if (sound != paths.end() || ranges::count(about_the_file, launch.error) == 0) {
    finding.cause = {CauseId::unknown,
                     sound == paths.end()
                         ? Message("the system refused the launch")
                         : Message("{file} looks fine, so the error comes from how it was started: "
                                   "its files, folder, arguments or limits",
                                   *sound)};
    return {finding};
  }

  for (const std::string& path : paths) {
    if (std::optional<Cause> cause = bad_program(path)) {
      finding.cause = *cause;
      // A shell runs a file without #! as a script of its own, and other callers may do the same.
      bool may_be_script = launch.error == ENOEXEC && cause->id == CauseId::bad_interpreter;
      if (may_be_script && launch.chain.back().ends_with("sh"))
        finding.mark_harmless("a shell runs such a file as a script");
      return {finding, !may_be_script};
    }
  }

  std::vector<Program> copies;
  if (launch.search_path || tool)
    copies = inventory.copies_of(launch.name);
  for (const Program& copy : copies)
    finding.installed.push_back(copy.path);
  std::optional<Cause> variable = bad_variable(launch.name, copies, inventory.environment());
  finding.cause = variable ? *variable : absent(launch, copies, inventory);
  if (std::optional<Cause> link =
          launch.search_path ? std::nullopt : dangling_folder(launch.name)) {
    link->why.add(finding.cause.id == CauseId::not_installed ? "" : finding.cause.why);
    finding.cause = finding.cause.id == CauseId::bad_variable
                        ? Cause(finding.cause.id, link->why, finding.cause.fixes)
                        : *link;
  }
  // CMake itself tries these names, also for a language that the project can do without.
  if ((launch.name.empty() || launch.name.ends_with("-NOTFOUND")) &&
      base_name(launch.chain.back()) == "cmake")
    finding.mark_harmless("CMake is finding out whether there is a compiler");
  finding.note = inventory.complaint();
  if (std::string folder = closed_folder(paths); !folder.empty())
    finding.cause.why.add(
        {"\"Permission denied\" comes from {closed_folder}, which cannot be entered", folder});
  else if (!launch.search_path && is_folder(launch.name))
    finding.cause = {
        CauseId::not_executable, "it is a folder", {"give the path of the program in it"}};
  return {finding, true};
}

} // namespace cudashim
