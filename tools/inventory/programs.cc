#include "inventory/programs.h"

#include "base/files.h"
#include "inventory/machine.h"

namespace cudashim {

Strings paths_tried(const std::string& name, const std::optional<std::string>& search_path) {
  if (!search_path)
    return {name};
  Strings paths;
  for (const std::string& folder : split(search_path->empty() ? "." : *search_path, ':'))
    add_unique(paths, cat(folder.empty() ? "." : folder, folder.ends_with('/') ? "" : "/", name));
  return paths;
}

std::string find_on_path(const std::string& name, const Environment& environment) {
  if (contains(name, "/"))
    return is_executable(name) ? absolute_path(name) : "";
  for (const std::string& path : paths_tried(name, value_of(environment, "PATH")))
    if (!is_windows_folder(path) && is_executable(path))
      return absolute_path(path);
  return "";
}

std::string own_command(const Environment& environment) {
  std::string path = real_path(own_file("bin/cudashim"));
  return same_file(find_on_path("cudashim", environment), path) ? "cudashim" : path;
}

std::string script_interpreter(const std::string& path) {
  std::string head = text_in(path, 256);
  size_t start = head.find_first_not_of(" \t", 2);
  if (!head.starts_with("#!") || start == std::string::npos)
    return "";
  return head.substr(start, head.find_first_of(" \t\n", start) - start);
}

std::string binary_behind(const std::string& path) {
  std::string binary = path;
  for (int depth = 0; depth < 4; ++depth)
    if (std::string interpreter = script_interpreter(binary); !interpreter.empty())
      binary = interpreter;
  return binary;
}

} // namespace cudashim
