// CPython, libuv and others search PATH by calling exec on one entry after another. That is one
// launch. It shows as an attempt in PATH's first folder whose argv[0] is not the path itself. At
// that point a look ahead tells whether a later entry will serve; the steps up to it are no news.
#include "shim/launch/path.h"

#include "shim/base/sys.h"

namespace cudashim::shim {
namespace {

constexpr View default_search_path = "/bin:/usr/bin";

// A vfork child writes to its parent thread's copy, so the key includes the pid.
struct Walk {
  uint64_t key;
  int next_entry;
  size_t next_offset; // Where that entry begins.
  int hopeful_entry;  // The entry that should serve, or -1 once the failure has been reported.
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

// If the entry at `offset` is `folder`, returns where the next one begins, and otherwise 0.
size_t pass_entry(View search_path, size_t offset, View folder) {
  if (offset > search_path.size())
    return 0;
  search_path.remove_prefix(offset);
  View entry = take_until(search_path, ":");
  return without_end_slashes(entry) == folder ? offset + entry.size() + 1 : 0;
}

// Every step of a walk comes here, so this takes eight bytes at a time.
uint64_t fingerprint(View text) {
  uint64_t sum = 0;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    __builtin_memcpy(&word, text.data(), sizeof word);
    sum = (sum ^ sum >> 32 ^ word) * 0x9e3779b97f4a7c15;
  }
  return hash(text, sum);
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
    uint64_t program = hash(name, fingerprint(search_path));
    uint64_t key = program + sys(SYS_getpid);
    size_t next = walk.key == key ? pass_entry(search_path, walk.next_offset, folder) : 0;
    if (!next) {
      next = could_start ? pass_entry(search_path, 0, folder) : 0;
      if (!next)
        continue;
      walk = {key, 0, 0, last_hit.key == program && last_hit.entry > 0 ? last_hit.entry : 0};
    }
    walk.next_offset = next;
    if (walk.next_entry++ != walk.hopeful_entry)
      return {Attempt::walk_goes_on, search_path};
    walk.hopeful_entry = look_ahead(search_path, walk.next_entry, name);
    last_hit = {program, walk.hopeful_entry};
    return {walk.hopeful_entry < 0 ? Attempt::walk_failed : Attempt::walk_goes_on, search_path};
  }
  return {Attempt::direct, ""};
}

} // namespace cudashim::shim
