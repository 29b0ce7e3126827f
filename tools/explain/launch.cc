#include "explain/launch.h"

#include "base/arch.h"
#include "base/files.h"
#include "explain/driver.h"
#include "explain/install_advice.h"
#include "explain/refusals.h"
#include "explain/variables.h"
#include "inventory/machine.h"

#include <algorithm>
#include <unistd.h>

namespace cudashim {
namespace {

// A file is there, and the kernel refuses it.
std::optional<Cause> bad_file(const std::string& path) {
  if (is_dangling_link(path))
    return Cause{"dangling-link", path + " is a link to a file that is gone",
                 "reinstall the package that owns it"};
  if (!is_file(path))
    return std::nullopt;
  if (std::optional<Cause> cause = noexec_mount(path))
    return cause;
  if (!is_executable(path))
    return Cause{"not-executable", path + " is there, but may not be executed",
                 "chmod +x " + shell_quote(path)};
  elf::File file = elf::read(path);
  if (file.state == elf::State::wrong_architecture)
    return Cause{"wrong-architecture", phrase("{} is there, but {}", path, file.problem),
                 phrase("install its {} build", arch::name)};
  if (file.state == elf::State::damaged)
    return Cause{"damaged-file", phrase("{} is there, but {}", path, file.problem),
                 "reinstall the package that owns it"};
  std::string interpreter = file.ok() ? file.interpreter : script_interpreter(path);
  if (interpreter.ends_with('\r'))
    return Cause{"bad-interpreter", path + " has Windows line endings, which spoil its #! line",
                 "sed -i 's/\\r$//' " + shell_quote(path)};
  if (!interpreter.empty() && !is_executable(interpreter))
    return Cause{"bad-interpreter",
                 phrase("{} is there, but its interpreter {} is not", path, interpreter),
                 "reinstall it, or install " + shell_quote(interpreter)};
  if (file.state == elf::State::not_elf && interpreter.empty())
    return Cause{"bad-interpreter", path + " is neither a program nor a script with a #! line",
                 "begin it with a line such as #!/bin/sh"};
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
      return Cause{
          "bad-variable",
          phrase("{}={} has no {}; {} has", name, shell_quote(value), inner.substr(1), root),
          phrase("export {}={}", name, shell_quote(root))};
  }
  return std::nullopt;
}

Cause absent(const FailedLaunch& launch, const std::vector<Program>& copies, Inventory& inventory) {
  // As env is told by "#!/usr/bin/env python".
  if (launch.name.ends_with('\r'))
    return {
        "bad-interpreter",
        "the name ends in a carriage return, so the script that gives it has Windows line endings",
        "run sed -i 's/\\r$//' on that script"};
  if (std::string word = launch.name.substr(0, launch.name.find(' '));
      word != launch.name &&
      is_executable(contains(word, "/") ? word : find_on_path(word, inventory.environment())))
    return {"not-installed", "a whole command was given as the program's name",
            phrase("have the caller pass {} and each argument separately", word)};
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
    return {"not-on-path", "it is not on PATH, but is installed at " + join_some(places, 4),
            put_on_path(first->path)};
  if (first)
    return {"not-on-path", "there is no such file, but it is installed at " + join_some(places, 4),
            "correct the setting that gives the program this path"};
  if (!copies.empty())
    if (std::optional<Cause> cause = bad_file(copies[0].path))
      return *cause;
  if (base_name(launch.name) == "nvidia-smi")
    return absent_driver(launch.name, {launch.chain.back(), ""}, inventory);
  std::string why = launch.search_path ? "it is not on PATH, and no usable copy was found elsewhere"
                                       : "there is no such file";
  if (!copies.empty())
    why += phrase(" ({} does not count: {})", copies[0].path, copies[0].excluded);
  else if (std::string windows = windows_copy(launch); !windows.empty())
    why += phrase(" ({} is for Windows, and cannot build for WSL2)", windows);
  return {"not-installed", why,
          tool                 ? how_to_install_tool(*tool, launch.chain, inventory,
                                     launch.search_path ? put_on_path : nullptr)
          : launch.search_path ? "install it, or add its folder to PATH"
                               : "correct the path, or install it"};
}

// One such folder on PATH turns every "not found" into "Permission denied".
std::string closed_folder(const Strings& paths) {
  for (const std::string& path : paths)
    if (access(path.c_str(), F_OK) != 0 && errno == EACCES)
      return dir_name(path);
  return "";
}

} // namespace

Strings paths_tried(const std::string& name, const std::optional<std::string>& search_path) {
  if (!search_path)
    return {name};
  Strings paths;
  for (const std::string& folder : split(search_path->empty() ? "." : *search_path, ':'))
    add_unique(paths, cat(folder.empty() ? "." : folder, folder.ends_with('/') ? "" : "/", name));
  return paths;
}

std::string find_on_path(const std::string& name, const Environment& environment) {
  for (const std::string& path : paths_tried(name, value_of(environment, "PATH")))
    if (!is_windows_folder(dir_name(path)) && is_executable(path))
      return absolute_path(path);
  return "";
}

std::string script_interpreter(const std::string& path) {
  std::string head = read_file(path, 256).value_or("");
  size_t start = head.find_first_not_of(" \t", 2);
  if (!head.starts_with("#!") || start == std::string::npos)
    return "";
  return head.substr(start, head.find_first_of(" \t\n", start) - start);
}

LaunchFinding explain_launch(const FailedLaunch& launch, Inventory& inventory) {
  LaunchFinding finding{
      {"launch-failed", launch.name,
       phrase("{} could not be started: {}", launch.name, error_text(launch.error)), launch.chain,
       "started by"}};
  Strings paths = paths_tried(launch.name, launch.search_path);
  for (const std::string& path : paths)
    finding.tried.push_back(launch.search_path ? dir_name(path) : path);
  const Tool* tool = tool_of(launch.name);
  finding.matters = tool ? tool->matters : "";

  constexpr int about_the_file[] = {ENOENT, ENOTDIR, EACCES, ENOEXEC, ELOOP};
  auto sound = ranges::find_if(
      paths, [](const std::string& path) { return is_executable(path) && !bad_file(path); });
  if (sound != paths.end() || ranges::count(about_the_file, launch.error) == 0) {
    finding.show_tried = true;
    finding.cause = {"unknown", sound == paths.end()
                                    ? "the system refused the launch"
                                    : *sound +
                                          " looks sound, so the error comes from the launch's own "
                                          "set-up, such as its files, folder, arguments or limits"};
    return finding;
  }

  finding.program_at_fault = true;
  for (const std::string& path : paths) {
    if (std::optional<Cause> cause = bad_file(path)) {
      finding.cause = *cause;
      // A shell runs a file without #! as a script of its own, and other callers may do the same.
      bool may_be_script = launch.error == ENOEXEC && cause->id == "bad-interpreter";
      finding.program_at_fault = !may_be_script;
      finding.harmless = may_be_script && launch.chain.back().ends_with("sh");
      return finding;
    }
  }
  std::vector<Program> copies;
  if (launch.search_path || tool)
    copies = inventory.copies_of(launch.name);
  for (const Program& copy : copies)
    finding.installed.push_back(copy.path);
  std::optional<Cause> variable = bad_variable(launch.name, copies, inventory.environment());
  finding.cause = variable ? *variable : absent(launch, copies, inventory);
  finding.show_tried = launch.search_path && (tool || finding.cause.id == "not-installed");
  finding.note = inventory.complaint();
  if (std::string folder = closed_folder(paths); !folder.empty())
    finding.cause.why +=
        phrase("; \"Permission denied\" comes from {}, which cannot be entered", folder);
  else if (!launch.search_path && is_folder(launch.name))
    finding.cause = {"not-executable", "it is a folder", "give the path of the program in it"};
  return finding;
}

} // namespace cudashim
