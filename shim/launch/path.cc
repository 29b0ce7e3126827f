// CPython, libuv and others search PATH by calling exec on one entry after another. That is one
// launch. It shows as an attempt in PATH's first folder whose argv[0] is not the path itself. At
// that point a look ahead tells whether a later entry will serve; the steps up to it are no news.
#include "launch/path.h"

#include "base/sys.h"

namespace cudashim::shim {
namespace {

constexpr View default_search_path = "/bin:/usr/bin";

// A vfork child writes to its parent thread's copy, so the key includes the pid.
struct Walk {
  uint64_t key;
  int next_entry;
  int hopeful_entry; // The entry that should serve, or -1 once the failure has been reported.
};
THREAD_LOCAL Walk walk;

// Where this thread's last look ahead ended. A launch of the same program expects it there again,
// and looks anew if that entry fails.
struct Hit {
  uint64_t key;
  int entry;
};
THREAD_LOCAL Hit last_hit;

View without_end_slashes(View folder) {
  while (folder.ends_with('/'))
    folder.remove_suffix(1);
  return folder;
}

// Calls visit(index, folder) until it returns true, and returns that index or -1.
template <typename Visit>
int find_entry(View search_path, Visit visit) {
  bool ends_empty = search_path.empty() || search_path.ends_with(':');
  for (int index = 0; !search_path.empty() || ends_empty; ++index) {
    ends_empty = ends_empty && !search_path.empty();
    if (visit(index, take_until(search_path, ":")))
      return index;
  }
  return -1;
}

bool is_entry(View search_path, int wanted, View folder) {
  return find_entry(search_path, [&](int index, View entry) {
           return index == wanted && without_end_slashes(entry) == folder;
         }) >= 0;
}

int try_entry(char* buffer, size_t capacity, View folder, View name) {
  Text path(buffer, capacity);
  path << folder << (folder.empty() ? "" : "/") << name;
  return path.whole() ? why_not_runnable(buffer) : ENAMETOOLONG;
}

// This runs on healthy launches, where mapping scratch memory would cost more than the search.
int look_ahead(View search_path, int start, View name) {
  char buffer[1024];
  return find_entry(search_path, [&](int index, View folder) {
    return index >= start && try_entry(buffer, sizeof buffer, folder, name) == 0;
  });
}

} // namespace

View own_search_path() {
  const char* path = find_variable(environ, "PATH");
  return path ? path : default_search_path;
}

int why_not_runnable(const char* path) {
  struct stat status;
  if (long result = sys(SYS_newfstatat, AT_FDCWD, path, &status, 0); result < 0)
    return -result;
  return S_ISREG(status.st_mode) ? -sys(SYS_faccessat, AT_FDCWD, path, X_OK) : EACCES;
}

Found find_program(char* buffer, const char* name, View search_path) {
  if (contains(name, "/")) {
    int error = why_not_runnable(name);
    return {error ? nullptr : name, error};
  }
  int worst = ENOENT;
  int index = find_entry(search_path, [&](int, View folder) {
    int error = try_entry(buffer, path_limit, folder, name);
    worst = error == EACCES ? error : worst;
    return error == 0;
  });
  return index >= 0 ? Found{buffer, 0} : Found{nullptr, worst};
}

Attempt classify_attempt(const char* path, char* const* argv, char* const* envp) {
  View name = base_name(path);
  View folder = without_end_slashes({path, View(path).size() - name.size()});
  bool could_start = name == path || !argv || view(argv[0]) != path;
  const char* given = find_variable(envp, "PATH");

  View childs = given ? given : default_search_path;

  for (View search_path : {childs, envp == environ ? childs : own_search_path()}) {
    uint64_t program = hash(name, hash(search_path));
    uint64_t key = program + sys(SYS_getpid);
    bool goes_on = walk.key == key && is_entry(search_path, walk.next_entry, folder);
    if (!goes_on && !(could_start && is_entry(search_path, 0, folder)))
      continue;
    if (!goes_on)
      walk = {key, 0, last_hit.key == program && last_hit.entry > 0 ? last_hit.entry : 0};
    if (walk.next_entry++ != walk.hopeful_entry)
      return {Attempt::walk_goes_on, search_path};
    walk.hopeful_entry = look_ahead(search_path, walk.next_entry, name);
    last_hit = {program, walk.hopeful_entry};
    return {walk.hopeful_entry < 0 ? Attempt::walk_failed : Attempt::walk_goes_on, search_path};
  }
  return {Attempt::direct, ""};
}

} // namespace cudashim::shim
