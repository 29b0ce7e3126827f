#include "explain/explain.h"

#include "base/files.h"
#include "shim/shared/variables.h"

namespace cudashim {
namespace {

std::optional<Slip> slip_in_root(const std::string& value, const std::string& home) {
  if (is_folder(value)) {
    std::string folder = value.substr(0, value.find_last_not_of('/') + 1);
    if (has({"bin", "lib64", "lib", "include"}, base_name(folder)) &&
        is_file(dir_name(folder) + "/bin/nvcc"))
      return Slip{"names a folder inside the toolkit, not its root", dir_name(folder)};
    return std::nullopt;
  }
  if (std::optional<Slip> slip = slip_in_typing(value, home))
    return slip;
  if (contains(value, ":")) {
    Strings entries = split(value, ':');
    auto folder = std::find_if(entries.rbegin(), entries.rend(), is_folder);
    return Slip{"has a colon in it, but must be one folder and not a list like PATH",
                folder == entries.rend() ? "" : *folder};
  }
  if (is_file(value))
    return Slip{"names a file, not a folder",
                base_name(dir_name(value)) == "bin" ? dir_name(dir_name(value)) : ""};
  return Slip{"names a folder that does not exist"};
}

} // namespace

std::optional<Slip> slip_in_typing(const std::string& path, const std::string& home) {
  if (contains(path, "\\"))
    return Slip{"is a Windows path, and files for Windows cannot serve Linux"};
  if (trim(path) != path)
    return Slip{"has a blank or a carriage return at one end", std::string(plain_value(path))};
  if (path.starts_with("~/"))
    return Slip{"begins with a ~ that no shell expanded", home + path.substr(1)};
  std::string bare(plain_value(path));
  if (bare == path && (contains(path, "\"") || path.starts_with('\'') || path.ends_with('\'')))
    std::erase_if(bare, [](char c) { return c == '"' || c == '\''; });
  return bare == path ? std::nullopt
                      : std::optional<Slip>({"has quotes as part of its value", bare});
}

const Strings& folder_variables() {
  static const Strings names{"CUDA_HOME",  "CUDA_PATH",          "CUDA_ROOT", "CUDA_TOOLKIT_PATH",
                             "CUDNN_PATH", "CUDNN_INSTALL_PATH", "NCCL_HOME"};
  return names;
}

std::optional<Finding> check_folder_variable(const std::string& name,
                                             const Environment& environment,
                                             const std::string& sound_root) {
  std::string value = value_of(environment, name);
  std::optional<Slip> fault =
      value.empty() ? std::nullopt : slip_in_root(value, value_of(environment, "HOME"));
  if (!fault)
    return std::nullopt;
  if (!is_folder(fault->meant))
    fault->meant = sound_root;
  return suspect(
      name, name + " has a mistake",
      Cause(CauseId::bad_variable,
            {"{variable}={value} {problem}", name, shell_quote(value), fault->what},
            is_folder(fault->meant)
                ? Fixes{set_variable(name, fault->meant)}
                : Fixes{"set it to a root that `cudashim list` shows", unset_variable(name)}));
}

} // namespace cudashim
