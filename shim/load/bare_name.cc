#include "shim/load/bare_name.h"

#include "shim/ask/helper.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/launch.h"

namespace cudashim::shim {
namespace {

constexpr View bare_name = "libcudashim.so";
constexpr View preload_prefix = "LD_PRELOAD=";

View without_last_slashes(View folder) {
  while (folder.ends_with('/'))
    folder.remove_suffix(1);
  return folder;
}

// Whether `library_path` names the very folder that the shim came from, and in full.
bool lists_own_folder(View library_path, View own) {
  own.remove_suffix(base_name(own).size());
  while (own.starts_with('/') && !library_path.empty())
    if (without_last_slashes(take_until(library_path, ":;")) == without_last_slashes(own))
      return true;
  return false;
}

// Whether the loader has found the bare name without LD_LIBRARY_PATH, as it will for every child.
bool came_from_system(View own) {
  View library_path = setting("LD_LIBRARY_PATH");
  return !process.came_by_path && own.starts_with('/') && !contains(library_path, "$") &&
         !lists_own_folder(library_path, own);
}

bool has_bare_name(View preloads) {
  while (!preloads.empty())
    if (take_until(preloads, ": ") == bare_name)
      return true;
  return false;
}

bool is_readable(const char* path) {
  return sys(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
}

// The child may be meant to get the shim of another install.
bool holds_a_shim(Scratch& scratch, View library_path) {
  while (!library_path.empty()) {
    Scratch::Temporary temporary(scratch);
    View folder = take_until(library_path, ":;");
    if (folder.starts_with('/') &&
        is_readable((scratch.text() << folder << '/' << bare_name).c_str()))
      return true;
  }
  return false;
}

// `preloads` is a value of LD_PRELOAD. Returns an entry with the shim's full path in it, or "" if
// a process with `library_path` needs none.
View entry_with_full_path(Scratch& scratch, View preloads, View library_path) {
  const link_map* own = own_link_map();
  if (!own || came_from_system(view(own->l_name)) ||
      lists_own_folder(library_path, view(own->l_name)) || holds_a_shim(scratch, library_path))
    return "";
  Text path = scratch.text();
  append_own_path(path);
  // LD_PRELOAD cannot hold a colon or blank. After a chroot the bare name has the better chance.
  if (!path.whole() || path.str().find_first_of(": ") != View::npos || !is_readable(path.c_str()))
    return "";
  Text entry = scratch.text(preloads.size() + 16 * path_limit);
  entry << preload_prefix;
  // A script that adds to LD_PRELOAD may have named the shim more than once.
  const char* copied_to = preloads.data();
  for (View names = preloads; !names.empty();) {
    if (View name = take_until(names, ": "); name == bare_name) {
      entry << View(copied_to, name.data() - copied_to) << path.str();
      copied_to = name.data() + name.size();
    }
  }
  return (entry << copied_to).whole() ? entry.str() : "";
}

} // namespace

char* const* with_reachable_shim(Scratch& scratch, char* const* envp) {
  const char* preloads = find_variable(envp, "LD_PRELOAD");
  if (!has_bare_name(view(preloads)))
    return envp;
  View entry =
      entry_with_full_path(scratch, preloads, view(find_variable(envp, "LD_LIBRARY_PATH")));
  char** list = entry.empty() ? nullptr : copy_list(scratch, envp);
  for (char** place = list; place && *place; ++place)
    if (after(*place, preload_prefix) == preloads)
      *place = const_cast<char*>(entry.data());
  return list ? list : envp;
}

} // namespace cudashim::shim
