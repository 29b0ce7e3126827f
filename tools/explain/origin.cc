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

std::string way_to(const std::string& right, const std::string& wrong, const loader::LinkMap& map,
                   int requester) {
  Strings run_path = map.run_path(map.file(requester));
  bool finds_it = std::any_of(run_path.begin(), run_path.end(), [&](const std::string& folder) {
    return same_file(folder, dir_name(right));
  });
  // A run path, or an earlier load, is beaten only by a library that is there from the start.
  if (library_path_entry(wrong, map).empty())
    return export_first("LD_PRELOAD", right);
  return finds_it ? leave_behind(wrong, map) : export_first("LD_LIBRARY_PATH", dir_name(right));
}

} // namespace cudashim
