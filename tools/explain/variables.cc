#include "explain/variables.h"

#include "base/files.h"

namespace cudashim {
namespace {

struct Fault {
  std::string what;
  std::string meant; // The value that was probably meant, if it can be told.
};

std::optional<Fault> fault_in(const std::string& value, const std::string& home) {
  if (is_folder(value)) {
    std::string folder = value.substr(0, value.find_last_not_of('/') + 1);
    bool is_inner = has({"bin", "lib64", "lib", "include"}, base_name(folder));
    if (is_inner && is_file(dir_name(folder) + "/bin/nvcc"))
      return Fault{"names a folder inside the toolkit, not its root", dir_name(folder)};
    return std::nullopt;
  }
  if (value.size() > 2 && value[1] == ':' && value[2] == '\\')
    return Fault{"is a Windows path, and a toolkit for Windows cannot serve Linux"};
  if (trim(value) != value)
    return Fault{"has a blank or a carriage return at one end", std::string(trim(value))};
  if (value.size() > 1 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0])
    return Fault{"has quotes as part of its value", value.substr(1, value.size() - 2)};
  if (value.starts_with("~/"))
    return Fault{"begins with a ~ that no shell expanded", home + value.substr(1)};
  if (contains(value, ":")) {
    Strings entries = split(value, ':');
    auto folder = std::find_if(entries.rbegin(), entries.rend(), is_folder);
    return Fault{"has a colon in it, but must be one folder and not a list like PATH",
                 folder == entries.rend() ? "" : *folder};
  }
  if (is_file(value))
    return Fault{"names a file, not a folder",
                 base_name(dir_name(value)) == "bin" ? dir_name(dir_name(value)) : ""};
  return Fault{"names a folder that does not exist"};
}

} // namespace

const Strings& folder_variables() {
  static const Strings names{"CUDA_HOME",  "CUDA_PATH",          "CUDA_ROOT", "CUDA_TOOLKIT_PATH",
                             "CUDNN_PATH", "CUDNN_INSTALL_PATH", "NCCL_HOME"};
  return names;
}

std::optional<Finding> check_folder_variable(const std::string& name,
                                             const Environment& environment,
                                             const std::string& sound_root) {
  std::string value = value_of(environment, name);
  std::optional<Fault> fault =
      value.empty() ? std::nullopt : fault_in(value, value_of(environment, "HOME"));
  if (!fault)
    return std::nullopt;
  if (!is_folder(fault->meant))
    fault->meant = sound_root;
  return suspect(name, name + " has a mistake",
                 {CauseId::bad_variable,
                  {"{variable}={value} {problem}", name, shell_quote(value), fault->what},
                  is_folder(fault->meant) ? Fixes{set_variable(name, fault->meant)}
                                          : Fixes{"set it to a root that `cudashim list` shows",
                                                  unset_variable(name)}});
}

} // namespace cudashim
