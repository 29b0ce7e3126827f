#include "shim/log/trail.h"

#include "shim/ask/failure.h"
#include "shim/base/cuda_names.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/shared/protocol.h"
#include "shim/shared/trail.h"

#include <sys/auxv.h>
#include <sys/wait.h>

namespace cudashim::shim {
namespace {

// A process that no hook sees ending leaves its trail behind, and the collector removes it. Should
// the collector be gone, no more are begun at this size of the folder: some 150,000 names.
constexpr long folder_limit = 4 << 20;

std::atomic<pid_t> owner; // A fork has no trail until it has something of its own to tell.
std::atomic<size_t> written;
std::atomic<bool> is_worth_it; // Whether an object has called for a trail, here or before a fork.

// A session's folder is short, since it holds a socket.
class TrailPath {
public:
  TrailPath(View prefix, long number) {
    (Text(bytes_, sizeof bytes_) << process.session << '/' << prefix).number(number);
  }
  const char* c_str() const { return bytes_; }

private:
  char bytes_[160];
};

void add_field(Text& text, View key, View value) {
  text << key << '=' << value << '\0';
}

void add_number(Text& text, View key, long value) {
  (text << key << '=').number(value) << '\0';
}

bool has_trail() {
  return owner != 0 && owner == sys(SYS_getpid);
}

bool may_begin_trail() {
  struct stat folder {};
  return sys(SYS_newfstatat, AT_FDCWD, process.session, &folder, 0) == 0 &&
         folder.st_size <= folder_limit && !in_vfork_child();
}

// Begins the trail first, if there is none.
void extend(Call& call, const Text& piece) {
  pid_t pid = sys(SYS_getpid);
  TrailPath path(trail::open_prefix, pid);
  if (owner != pid) {
    if (!may_begin_trail())
      return;
    Text head = call.scratch.text(trail_piece_limit);
    add_number(head, "pid", pid);
    add_field(head, "program", program_path(call.scratch));
    add_field(head, "invoked-as", view(reinterpret_cast<const char*>(getauxval(AT_EXECFN))));
    add_field(head, "start-folder", process.start_folder);
    add_field(head, "library-path", setting("LD_LIBRARY_PATH"));
    if (head.whole() && owner.exchange(pid) != pid) {
      written = 0;
      sys(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
      append_to_file(path.c_str(), head.str());
    }
  }
  if (piece.whole() && piece.size() > 0 &&
      written.fetch_add(piece.size()) + piece.size() < trail::size_limit)
    append_to_file(path.c_str(), piece.str());
}

// The system's own libraries fit each other, so most shells and tools need no trail.
bool is_worth_a_trail(View path) {
  View name = base_name(path);
  return is_cuda_library(name) || (contains(path, "/") && !path.starts_with("/lib") &&
                                   !path.starts_with("/usr/lib") && name != "libcudashim.so");
}

void begin_with_all_objects(Call& call) {
  if (!may_begin_trail())
    return;
  Scratch::Temporary temporary(call.scratch);
  Text piece = call.scratch.text(trail_piece_limit);
  for_each_object([&piece](const dl_phdr_info& object) {
    add_field(piece, "loaded", view(object.dlpi_name));
    return false;
  });
  extend(call, piece);
}

uint64_t key_of_load_error(View error) {
  return hash(error, hash("load error"));
}

void add_end(const TrailPath& path, View key, int status) {
  char bytes[80];
  Text piece(bytes, sizeof bytes);
  add_number(piece, "at", now_ms());
  add_number(piece, key, status);
  append_to_file(path.c_str(), piece.str());
}

void put_away(const TrailPath& path, pid_t pid, View key, int status) {
  if (status != 0)
    add_end(path, key, status);
  if (status == 0 || sys(SYS_renameat, AT_FDCWD, path.c_str(), AT_FDCWD,
                         TrailPath(trail::failed_prefix, pid % trail::failed_places).c_str()) != 0)
    sys(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
}

} // namespace

bool is_the_job() {
  return process.session && parse_number(setting(protocol::job_variable)) == sys(SYS_getpid);
}

bool seems_to_have_trail() {
  return owner != 0 && owner == process.pid;
}

bool keeps_trails() {
  return process.session && logs(Level::warn);
}

void trail_start(Call& call) {
  if (!keeps_trails())
    return;
  for_each_object([](const dl_phdr_info& object) {
    if (is_worth_a_trail(view(object.dlpi_name)))
      is_worth_it = true;
    return is_worth_it.load();
  });
  if (is_worth_it || is_the_job())
    begin_with_all_objects(call);
  // The program that this process was before its exec may have left one.
  if (!has_trail())
    sys(SYS_unlinkat, AT_FDCWD, TrailPath(trail::open_prefix, sys(SYS_getpid)).c_str(), 0);
}

void trail_new_objects(Call& call, View paths) {
  Scratch::Temporary temporary(call.scratch);
  Text piece = call.scratch.text(trail_piece_limit);
  while (!paths.empty()) {
    View path = take_until(paths, nul);
    add_field(piece, "loaded", path);
    if (!is_worth_it && is_worth_a_trail(path))
      is_worth_it = true;
  }
  if (has_trail())
    extend(call, piece);
  else if (is_worth_it || is_the_job())
    begin_with_all_objects(call);
}

void trail_failed_load(Call& call, View error) {
  if (!keeps_trails())
    return;
  if (contains(error, "undefined symbol"))
    remember(key_of_load_error(error));
  if (!has_trail())
    begin_with_all_objects(call);
}

void trail_failed_redirect(Call& call, const char* name, const void* caller, View error) {
  if (!keeps_trails())
    return;
  Text piece = call.scratch.text(4 * path_limit);
  add_number(piece, "at", now_ms());
  add_field(piece, "caller", path_holding(call.scratch, caller));
  add_field(piece, "name", name);
  add_field(piece, "refused", error);
  extend(call, piece);
}

void trail_error(View error, const void* caller) {
  static std::atomic<uint64_t> last;
  size_t end = keeps_trails() ? error.find(": undefined symbol: ") : View::npos;
  if (end == View::npos || !is_cuda_library(base_name({error.data(), end})) ||
      remembered(key_of_load_error(error)))
    return;
  // A monitor may ask for the same function all week, which would fill the trail.
  if (uint64_t key = hash(error, now_ms() / 10000); last.exchange(key) == key && has_trail())
    return;
  Call call;
  Text piece = call.scratch.text(4 * path_limit);
  add_number(piece, "at", now_ms());
  add_field(piece, "caller", path_holding(call.scratch, caller));
  add_field(piece, "lookup", error);
  extend(call, piece);
}

void trail_exec(bool is_under_way) {
  if (seems_to_have_trail() && has_trail() && written.fetch_add(32) < trail::size_limit)
    add_end(TrailPath(trail::open_prefix, owner), "exec", is_under_way);
}

void end_own_trail(int status) {
  if (!has_trail())
    return;
  pid_t pid = owner.exchange(0);
  TrailPath path(trail::open_prefix, pid);
  if (is_the_job())
    add_end(path, "status", status);
  else
    put_away(path, pid, "status", status);
}

void end_childs_trail(pid_t child, int status) {
  if (!keeps_trails() || child <= 0)
    return;
  TrailPath path(trail::open_prefix, child);
  if (sys(SYS_faccessat, AT_FDCWD, path.c_str(), F_OK) != 0)
    return;
  put_away(path, child, "reaped", status);
  if (status != W_EXITCODE(trail::loader_status, 0) || !spend_budget(Budget::news))
    return;
  Call call;
  Question question(call, "died");
  log_answer(call, ask(call, question.add("child", child)));
}

} // namespace cudashim::shim
