#include "explain/explain.h"

#include "base/files.h"

namespace cudashim {

std::string library_path_entry(const std::string& path, const loader::LinkMap& map) {
  for (const std::string& entry : map.library_path())
    if (same_file(entry, dir_name(path)))
      return entry;
  return "";
}

Message describe_origin(const std::string& path, const loader::LinkMap& map) {
  return library_path_entry(path, map).empty()
             ? Message("{file}", path)
             : Message("{file} (from {found_by})", path, "LD_LIBRARY_PATH");
}

Message found_first(const std::string& path, const loader::LinkMap& map) {
  return {"{} is found first", describe_origin(path, map)};
}

Message loaded_first(int object, const loader::LinkMap& map) {
  const std::string& path = map.file(object).path;
  int parent = map.objects()[object].parent;
  return parent == loader::nobody
             ? Message("{file} was opened first", path)
             : Message("{file} was loaded first, for {loaded_for}", path, map.file(parent).path);
}

Fix leave_behind(const std::string& path, const loader::LinkMap& map) {
  Strings entries = map.library_path();
  if (std::erase_if(entries, [&path](const std::string& entry) {
        return same_file(entry, dir_name(path));
      }) == 0)
    return phrase("move {} to where the loader does not look", path);
  return entries.empty() ? unset_variable("LD_LIBRARY_PATH")
                         : set_variable("LD_LIBRARY_PATH", join(entries, ":"));
}

bool is_on_rpath(const std::string& path, const loader::LinkMap& map) {
  return ranges::any_of(map.objects(), [&](const loader::Object& object) {
    return !object.file.runpath && has_file(map.run_path(object.file), dir_name(path));
  });
}

bool has_name(const Library& library, const std::string& name) {
  return library.soname == name ||
         same_file(cat(dir_name(library.path()), '/', name), library.path());
}

bool is_on_loaders_path(const Library& library, const loader::LinkMap& map, int requester) {
  const std::string& path = library.path();
  return base_name(path) == library.soname &&
         (has_file(map.library_path(), dir_name(path)) ||
          has_file(map.run_path(map.file(requester)), dir_name(path)) ||
          has_file(map.system().default_folders, dir_name(path)) ||
          same_file(map.system().cached_path(library.soname), path));
}

// Taking the wrong one's folder off the path could uncover another, or lose other libraries. An
// RPATH, or an earlier load, is beaten only by a library that is there from the start.
Fix way_to(const std::string& right, const std::string& wrong, const loader::LinkMap& map) {
  return library_path_entry(wrong, map).empty() || is_on_rpath(wrong, map)
             ? preload(right)
             : put_first("LD_LIBRARY_PATH", dir_name(right));
}

} // namespace cudashim
