// Copies the variables that the shim needs when the process starts, and answers questions about the
// process: its program, and whether the caller is a vfork child that borrows its parent's memory.
#include "shim/base/process.h"

#include "shim/base/next.h"
#include "shim/shared/protocol.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

namespace cudashim::shim {

constinit Process process{};

namespace {

enum class Stage { fresh, inert, active };
std::atomic<Stage> stage;

// Enough for most processes, within the page that the loader has written to already.
alignas(char*) char small_store[1280];

bool is_kept(const char* entry) {
  if (after(entry, "CUDASHIM_") || after(entry, "LD_LIBRARY_PATH=") || after(entry, "HOME="))
    return true;
  for (const char* name : rank_variables)
    if (const char* rest = *entry == *name ? after(entry, name) : nullptr; rest && *rest == '=')
      return true;
  return false;
}

// Lays out the pointers, the entries and the current folder. False if `capacity` is too small.
bool copy_settings(char* store, size_t capacity, size_t count) {
  auto** pointers = reinterpret_cast<char**>(store);
  size_t used = (count + 1) * sizeof(char*);
  size_t copied = 0;
  for (char** entry = environ; copied < count && *entry; ++entry) {
    if (!is_kept(*entry))
      continue;
    size_t size = View(*entry).size() + 1;
    if (used + size >= capacity)
      return false;
    pointers[copied++] = static_cast<char*>(__builtin_memcpy(store + used, *entry, size));
    used += size;
  }
  pointers[copied] = nullptr;
  long result = sys(SYS_getcwd, store + used, capacity - used);
  process.settings = pointers;
  process.start_folder = result > 0 ? store + used : "";
  return result != -ERANGE;
}

void read_settings() {
  View level = plain_setting("CUDASHIM_LOG");
  View format = plain_setting("CUDASHIM_LOG_FORMAT");
  View follow = plain_setting("CUDASHIM_FOLLOW");
  View rules = plain_setting("CUDASHIM_REDIRECT");
  process.json = is_word(format, "json");
  process.follow = follow == "1";
  process.redirects =
      !is_word(rules, "off") && (!rules.empty() || !plain_setting("CUDASHIM_RULES").empty() ||
                                 setting("CUDASHIM_ENABLED").starts_with("/"));
  process.has_settings = true;
  parse_level(level, process.level);
  if (View session = setting(protocol::session_variable); !session.empty())
    process.session = session.data();
}

// What has repaired this program's start is not for its children. A library's constructor may
// start one before the shim's own has run.
void drop_own_repair() {
  View preloads = view(find_variable(environ, "LD_PRELOAD"));
  if (size_t mark = preloads.find(protocol::own_preloads_mark); mark != View::npos)
    const_cast<char*>(preloads.data())[mark] = '\0';
  View folders = view(find_variable(environ, "LD_LIBRARY_PATH"));
  if (size_t mark = folders.find(protocol::own_folders_mark); mark != View::npos)
    const_cast<char*>(folders.data())[mark > 0 ? mark - 1 : 0] = '\0';
}

bool start() {
  if (!runs_on_glibc() || getauxval(AT_SECURE) != 0 ||
      view(program_invocation_name) == protocol::helper_name)
    return false;
  process.pid = sys(SYS_getpid);
  process.stderr_id = current_stderr();
  process.level = Level::info;

  size_t count = 0;
  bool has_own = false;
  size_t needed = sizeof(char*) + 4096;
  for (char** entry = environ; *entry; ++entry) {
    if (is_kept(*entry)) {
      ++count;
      has_own = has_own || after(*entry, variable_prefix);
      needed += sizeof(char*) + View(*entry).size() + 1;
    } else if (const char* preloads = **entry == 'L' ? after(*entry, "LD_PRELOAD=") : nullptr) {
      process.came_by_path = contains(preloads, "/libcudashim.so");
    }
  }
  if (!copy_settings(small_store, sizeof small_store, count)) {
    char* store = map_memory(needed, MAP_PRIVATE);
    if (!store || !copy_settings(store, needed, count))
      return false;
  }
  if (has_own) {
    read_settings();
    drop_own_repair();
  }
  return true;
}

// glibc tells the kernel of each thread's robust mutexes, and does so anew in a fork. A vfork child
// only borrows its parent's thread, and has no such list. Nor has anyone under qemu-user, but a
// second thread is never a vfork child.
bool has_own_thread() {
  void* list = nullptr;
  size_t size = 0;
  sys(SYS_get_robust_list, 0, &list, &size);
  return list != nullptr || sys(SYS_gettid) != sys(SYS_getpid);
}

} // namespace

bool active() {
  Stage seen = stage.load(std::memory_order_acquire);
  if (seen == Stage::fresh && environ && stage.compare_exchange_strong(seen, Stage::inert))
    stage = seen = start() ? Stage::active : Stage::inert;
  return seen == Stage::active;
}

View plain_setting(View name) {
  return plain_value(setting(name));
}

FileId current_stderr() {
  struct stat status;
  return sys(SYS_fstat, STDERR_FILENO, &status) == 0 ? FileId{status.st_dev, status.st_ino}
                                                     : FileId{};
}

bool in_vfork_child() {
  if (sys(SYS_getpid) == process.pid)
    return false;
  // A parent outside the child's PID namespace shows as 0.
  if (pid_t parent = sys(SYS_getppid); (parent == process.pid || parent == 0) && !has_own_thread())
    return true;
  note_fork_child(); // forkpty, daemon and _Fork do it behind the hooks' back.
  return false;
}

void note_fork_child() {
  process.forked_from = process.pid;
  process.pid = sys(SYS_getpid);
  process.parents_stderr_id = process.stderr_id;
}

const char* program_path(Scratch& scratch) {
  // Under `ld.so PROGRAM` there is no interpreter, and the kernel knows only of the loader.
  if (getauxval(AT_BASE) == 0)
    return view(program_invocation_name).data();
  char* path = scratch.bytes(path_limit);
  long size = sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, path_limit - 1);
  if (size <= 0)
    return view(reinterpret_cast<const char*>(getauxval(AT_EXECFN))).data();
  path[size] = '\0';
  return path;
}

View host_name(Scratch& scratch) {
  auto* system = reinterpret_cast<utsname*>(scratch.bytes(sizeof(utsname)));
  return sys(SYS_uname, system) == 0 ? system->nodename : "";
}

View own_rank() {
  View rank;
  for (const char* name : rank_variables)
    rank = rank.empty() ? setting(name) : rank;
  return rank;
}

void append_absolute(Text& text, View path) {
  if (!path.starts_with('/') && *process.start_folder)
    text << process.start_folder << '/';
  text << path;
}

} // namespace cudashim::shim
