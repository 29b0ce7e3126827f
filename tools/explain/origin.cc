#include "explain/origin.h"

#include "base/files.h"
#include "explain/finding.h"

namespace cudashim {
namespace {

bool holds(const Strings& folders, const std::string& path) {
  return ranges::any_of(
      folders, [&path](const std::string& folder) { return same_file(folder, dir_name(path)); });
}

} // namespace

bool is_alias(const elf::File& file) {
  return base_name(dir_name(real_path(file.path))) == "aliases";
}

std::string library_path_entry(const std::string& path, const loader::LinkMap& map) {
  for (const std::string& entry : map.library_path())
    if (same_file(entry, dir_name(path)))
      return entry;
  return "";
}

std::string describe_origin(const std::string& path, const loader::LinkMap& map) {
  std::string entry = library_path_entry(path, map);
  return entry.empty() ? path : phrase("{} (from LD_LIBRARY_PATH)", path);
}

std::string leave_behind(const std::string& path, const loader::LinkMap& map) {
  std::string entry = library_path_entry(path, map);
  return entry.empty() ? phrase("take {} off the loader's path", shell_quote(path))
                       : export_without("LD_LIBRARY_PATH", map.library_path(), entry);
}

bool is_on_rpath(const std::string& path, const loader::LinkMap& map) {
  return ranges::any_of(map.objects(), [&](const loader::Object& object) {
    return !object.file.runpath && holds(map.run_path(object.file), path);
  });
}

bool is_on_loaders_path(const Library& library, const loader::LinkMap& map, int requester) {
  const std::string& path = library.path();
  return base_name(path) == library.soname &&
         (holds(map.library_path(), path) || holds(map.run_path(map.file(requester)), path) ||
          holds(map.system().default_folders, path) ||
          same_file(map.system().cached_path(library.soname), path));
}

// Taking the wrong one's folder off the path could uncover another, or lose other libraries. An
// RPATH, or an earlier load, is beaten only by a library that is there from the start.
std::string way_to(const std::string& right, const std::string& wrong, const loader::LinkMap& map) {
  return library_path_entry(wrong, map).empty() || is_on_rpath(wrong, map)
             ? export_preload(right)
             : export_first("LD_LIBRARY_PATH", dir_name(right));
}

} // namespace cudashim
