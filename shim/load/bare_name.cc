#include "shim/load/bare_name.h"

#include "shim/ask/helper.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/launch.h"

#include <linux/futex.h>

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

// The shim's path. "" if it did not come from LD_LIBRARY_PATH, and so needs no help.
View own_path_if_searched() {
  View library_path = setting("LD_LIBRARY_PATH");
  const link_map* own = library_path.empty() ? nullptr : own_link_map();
  View path = own ? view(own->l_name) : "";
  bool may_be = !path.starts_with('/') || contains(library_path, "$");
  return may_be || lists_own_folder(library_path, path) ? path : "";
}

// Where the bare name stands in an entry for LD_PRELOAD, or null.
const char* find_bare_name(const char* entry) {
  for (View rest = view(after(entry, preload_prefix)); !rest.empty();)
    if (View name = take_until(rest, ": "); name == bare_name)
      return name.data();
  return nullptr;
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

struct Change {
  size_t index;
  View entry; // Empty if nothing is to change.
};

Change change_for(Scratch& scratch, char* const* envp) {
  View own = own_path_if_searched();
  if (own.empty() || !envp)
    return {};
  View library_path = view(find_variable(envp, "LD_LIBRARY_PATH"));
  if (lists_own_folder(library_path, own))
    return {};
  size_t index = 0;
  while (envp[index] && !find_bare_name(envp[index]))
    ++index;
  if (!envp[index] || holds_a_shim(scratch, library_path))
    return {};

  Text path = scratch.text();
  append_own_path(path);
  // LD_PRELOAD cannot hold a colon or blank. After a chroot the bare name has the better chance.
  if (!path.whole() || path.str().find_first_of(": ") != View::npos || !is_readable(path.c_str()))
    return {};
  const char* rest = envp[index];
  const char* name = find_bare_name(rest);
  Text entry = scratch.text(View(rest).size() + 16 * path_limit);
  // A script that adds to LD_PRELOAD may have named the shim more than once.
  for (View names = name; !names.empty();) {
    if (View next = take_until(names, ": "); next == bare_name) {
      entry << View(rest, next.data() - rest) << path.str();
      rest = next.data() + next.size();
    }
  }
  return (entry << rest).whole() ? Change{index, entry.str()} : Change{};
}

// What stands in `environ` for the program's own entry. Threads share it, and the last puts it
// back.
struct Loan {
  std::atomic<bool> busy;
  int users;
  char* original;
  char* stand_in; // Never freed: another thread may have got it from getenv.
};
constinit Loan loan{};

// The wait is bounded, since a fork may have inherited the lock.
bool lock_loan() {
  timespec nap{0, 50000};
  for (int naps = 0; loan.busy.exchange(true); sys(SYS_nanosleep, &nap, 0))
    if (++naps > 10000)
      return false;
  return true;
}

// A program may point `environ` at a constant list. The kernel is asked to add zero to the word.
bool is_writable(char** place) {
  return sys(SYS_futex, place, FUTEX_WAKE_OP_PRIVATE, 0, 0, place,
             FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

void lend(Scratch& scratch) {
  char** list = environ;
  Change change = change_for(scratch, list);
  if (change.entry.empty() || !is_writable(list + change.index))
    return;
  if (view(loan.stand_in) != change.entry) {
    char* lasting = map_memory(change.entry.size() + 1, MAP_PRIVATE);
    if (!lasting)
      return;
    __builtin_memcpy(lasting, change.entry.data(), change.entry.size());
    loan.stand_in = lasting;
  }
  loan.original = list[change.index];
  list[change.index] = loan.stand_in;
}

// The list may have moved meanwhile. A value that the program has set since then stays.
void take_back() {
  for (char** entry = environ; loan.original && entry && *entry; ++entry)
    if (*entry == loan.stand_in)
      *entry = loan.original;
  loan.original = nullptr;
}

} // namespace

char* const* with_reachable_shim(Scratch& scratch, char* const* envp) {
  Change change = change_for(scratch, envp);
  char** list = change.entry.empty() ? nullptr : copy_list(scratch, envp);
  if (!list)
    return envp;
  list[change.index] = const_cast<char*>(change.entry.data());
  return list;
}

ReachableShim::ReachableShim(Scratch& scratch)
    : is_counted_(active() && !own_path_if_searched().empty() && lock_loan()) {
  if (!is_counted_)
    return;
  ++loan.users;
  lend(scratch);
  loan.busy = false;
}

ReachableShim::~ReachableShim() {
  if (!is_counted_ || !lock_loan())
    return;
  if (--loan.users == 0)
    take_back();
  loan.busy = false;
}

} // namespace cudashim::shim
