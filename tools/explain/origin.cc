#include "explain/origin.h"

#include "base/files.h"
#include "explain/finding.h"

namespace cudashim {

std::string library_path_entry(const std::string& path, const loader::LinkMap& map) {
  for (const std::string& entry : map.library_path())
    if (same_file(entry, dir_name(path)))
      return entry;
  return "";
}

std::string describe_origin(const std::string& path, const loader::LinkMap& map) {
  std::string entry = library_path_entry(path, map);
  return entry.empty() ? path : cat(path, " (from LD_LIBRARY_PATH)");
}

std::string leave_behind(const std::string& path, const loader::LinkMap& map) {
  std::string entry = library_path_entry(path, map);
  return entry.empty() ? cat("take ", shell_quote(path), " off the loader's path")
                       : export_without("LD_LIBRARY_PATH", map.library_path(), entry);
}

} // namespace cudashim
