#include "helper/inherited.h"

#include "base/files.h"

namespace cudashim {

bool has_parents_settings(const Scene& scene) {
  // After the program's name, which is in brackets and may hold anything, come its state and
  // parent.
  std::string status =
      read_file(cat("/proc/", scene.question.get("pid"), "/stat"), 4096).value_or("");
  Strings fields = split(status.substr(status.rfind(')') + 1), ' ');
  if (fields.size() < 3)
    return false;
  Environment parents = parse_environment(
      split(read_file(cat("/proc/", fields[2], "/environ"), 4 << 20).value_or(""), '\0'));
  for (const auto& [name, value] : scene.environment)
    if (name.starts_with("CUDASHIM_") && value_of(parents, name) != value)
      return false;
  return contains(value_of(parents, "LD_PRELOAD"), "libcudashim.so");
}

} // namespace cudashim
