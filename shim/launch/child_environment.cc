// Builds a child's environment in scratch memory, and never changes the program's own. It keeps the
// shim in LD_PRELOAD where the settings ask for that. It also has the helper examine a program
// before its start, because one with a missing library dies before the shim can run in it.
#include "shim/launch/child_environment.h"

#include "shim/ask/failure.h"
#include "shim/base/process.h"
#include "shim/launch/path.h"
#include "shim/log/shared_state.h"
#include "shim/shared/protocol.h"

namespace cudashim::shim {
namespace {

constexpr View preload_variable = "LD_PRELOAD";

View name_of(View entry) {
  return take_until(entry, "=");
}

// `list` has room for one more.
void put_entry(char** list, const char* entry) {
  bool replaced = false;
  for (; *list; ++list) {
    if (name_of(*list) == name_of(entry)) {
      *list = const_cast<char*>(entry);
      replaced = true;
    }
  }
  if (!replaced)
    *list = const_cast<char*>(entry);
}

bool preloads_shim(char* const* envp) {
  for (View rest = view(find_variable(envp, preload_variable)); !rest.empty();)
    if (base_name(take_until(rest, ": ")) == "libcudashim.so")
      return true;
  return false;
}

bool is_missing_setting(char* const* envp, const char* entry) {
  return after(entry, "CUDASHIM_") && !find_variable(envp, name_of(entry));
}

// NAME=VALUE, with room for more.
Text entry_for(Scratch& scratch, char* const* envp, View variable) {
  View earlier = view(find_variable(envp, variable));
  Text entry = scratch.text(earlier.size() + 16 * path_limit);
  entry << variable << '=' << earlier;
  return entry;
}

// Whether a program starts depends on its file and on what the loader reads from its environment.
uint64_t startup_key(const char* program, char* const* envp) {
  struct stat status {};
  sys(SYS_newfstatat, AT_FDCWD, program, &status, 0);
  uint64_t facts[] = {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_ctim.tv_sec),
                      static_cast<uint64_t>(status.st_ctim.tv_nsec)};
  uint64_t key = hash({reinterpret_cast<const char*>(facts), sizeof facts});
  key = hash(view(find_variable(envp, "LD_LIBRARY_PATH")), key);
  return hash(view(find_variable(envp, preload_variable)), key);
}

// Whether the mark is there, and each library that it lists is still the same file.
bool is_known_to_start(Scratch& scratch, const char* mark) {
  long file = sys(SYS_openat, AT_FDCWD, mark, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return file == -EMFILE || file == -ENFILE; // No question could be asked either.
  char small[512];
  char* bytes = small;
  long size = sys(SYS_read, file, small, sizeof small);
  Scratch::Temporary temporary(scratch);
  if (size == sizeof small) {
    bytes = scratch.bytes(protocol::mark_limit);
    size = sys(SYS_pread64, file, bytes, protocol::mark_limit, 0);
  }
  sys(SYS_close, file);
  for (View rest(bytes, bytes && size > 0 ? size : 0); rest.ends_with('\0');) {
    View path = take_until(rest, nul);
    long stamp = parse_number(take_until(path, " "));
    struct stat status {};
    if (sys(SYS_newfstatat, AT_FDCWD, path.data(), &status, 0) != 0 ||
        protocol::file_stamp(status) != stamp)
      return false;
  }
  return true;
}

} // namespace

char* const* with_shim(Scratch& scratch, char* const* envp) {
  bool lacks_shim = !preloads_shim(envp);
  size_t missing = lacks_shim;
  for (char** entry = process.settings; *entry; ++entry)
    missing += is_missing_setting(envp, *entry);
  char** list = missing ? copy_list(scratch, envp, missing) : nullptr;
  if (!list)
    return envp;
  for (char** entry = process.settings; *entry; ++entry)
    if (is_missing_setting(envp, *entry))
      put_entry(list, *entry);
  if (lacks_shim) {
    Text entry = entry_for(scratch, envp, preload_variable);
    entry << (entry.str().ends_with('=') ? "" : ":");
    size_t start = entry.size();
    append_own_path(entry);
    // Skip a path with a colon or blank, or one that cannot be read after a chroot or a change of
    // user. Otherwise the loader would print an error in every child.
    if (entry.whole() && entry.str().find_first_of(": ", start) == View::npos &&
        sys(SYS_faccessat, AT_FDCWD, entry.c_str() + start, R_OK) == 0)
      put_entry(list, entry.c_str());
  }
  return list;
}

char* const* with_startup_repair(Call& call, const Launch& launch) {
  const char* program = why_not_runnable(launch.file) == 0 ? launch.file : nullptr;
  if (launch.search)
    program = find_program(call.scratch.bytes(path_limit), launch.file, own_search_path()).path;
  if (!program)
    return launch.envp;

  // The helper leaves a mark for a program that starts, so each is examined once in a whole job.
  uint64_t key = startup_key(program, launch.envp);
  char buffer[256];
  Text mark(buffer, sizeof buffer);
  (mark << process.session << '/').number(key, 16, 16);
  if (is_known_to_start(call.scratch, mark.c_str()))
    return launch.envp;
  // A process that has outlived `run`, or become another user, cannot get marks. So it asks only if
  // redirects are on, and remembers the answer in its shared state.
  bool alone = sys(SYS_faccessat, AT_FDCWD, process.session, W_OK) != 0;
  if (alone && (!process.redirects || remembered(key)))
    return launch.envp;

  Question question(call, "start");
  question.add("name", program).add("mark", mark.str());
  question.add("library-path", view(find_variable(launch.envp, "LD_LIBRARY_PATH")));
  question.add("preloads", view(find_variable(launch.envp, preload_variable)));
  Answer answer = ask(call, question);
  if (!alone || answer.redirects())
    log_answer(call, answer);
  else if (answer)
    remember(key);
  char** list = answer.redirects() ? copy_list(call.scratch, launch.envp, 2) : nullptr;
  if (!list)
    return launch.envp;
  Text preloads = entry_for(call.scratch, launch.envp, preload_variable);
  Text folders = entry_for(call.scratch, launch.envp, "LD_LIBRARY_PATH");
  preloads << protocol::own_preloads_mark;
  folders << (folders.str() == "LD_LIBRARY_PATH=" ? "" : ":") << protocol::own_folders_mark;
  answer.for_each([&](View field, View path) {
    if (field == "preload")
      preloads << path << ':';
    else if (field == "folder")
      folders << ':' << path;
  });
  if (preloads.whole())
    put_entry(list, preloads.c_str());
  if (answer.find("folder") && folders.whole())
    put_entry(list, folders.c_str());
  return list;
}

} // namespace cudashim::shim
