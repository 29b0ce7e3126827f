// Writes a record to the log file, to the collector of `cudashim run`, or to stderr. A write raises
// no signal and waits only briefly. A child whose stderr may be captured leaves its record in the
// shared state, and its parent writes it.
#include "shim/log/sink.h"

#include "shim/base/process.h"
#include "shim/log/record.h"
#include "shim/log/shared_state.h"
#include "shim/shared/protocol.h"

#include <climits>
#include <sys/socket.h>
#include <sys/un.h>

namespace cudashim::shim {
namespace {

// How long a reader that has stopped reading may hold the job up.
constexpr long patience_ms = 2000;

// Returns 0 or a negated errno value, and raises no signal.
long write_quietly(long fd, View text, long patience) {
  constexpr uint64_t raised_by_write = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ);
  BlockedSignals blocked(raised_by_write | signal_bit(SIGTTOU));
  uint64_t pending = 0;
  sys(SYS_rt_sigpending, &pending, sizeof pending);
  struct stat status {};
  sys(SYS_fstat, fd, &status);

  while (!text.empty()) {
    if (!wait_until_ready(fd, POLLOUT, patience))
      return -ETIMEDOUT;
    // A pipe that is ready promises room for PIPE_BUF bytes only.
    size_t size = S_ISFIFO(status.st_mode) && text.size() > PIPE_BUF ? PIPE_BUF : text.size();
    long written = sys(SYS_write, fd, text.data(), size);
    if (written > 0) {
      text.remove_prefix(written);
    } else if (written != -EINTR && written != -EAGAIN) {
      uint64_t ours = raised_by_write & ~pending;
      timespec at_once{};
      sys(SYS_rt_sigtimedwait, &ours, 0, &at_once, sizeof ours);
      return written == 0 ? -EIO : written;
    }
  }
  return 0;
}

void append_log_path(Scratch& scratch, Text& path, View pattern, pid_t pid) {
  if (pattern.starts_with("~/") && !setting("HOME").empty()) {
    append_absolute(path, setting("HOME"));
    pattern.remove_prefix(1);
  } else if (!pattern.starts_with('/')) {
    append_absolute(path, "");
  }
  expand_log_path(pattern, scratch.text(32).number(pid).str(), host_name(scratch), own_rank(),
                  [&path](View piece) { path << piece; });
}

bool send_to_collector(View record) {
  sockaddr_un address{AF_UNIX, {}};
  Text path(address.sun_path, sizeof address.sun_path);
  path << process.session << protocol::collector_socket;
  long fd = sys(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0)
    return false;
  bool sent = path.whole() && sys(SYS_connect, fd, &address, sizeof address) == 0 &&
              sys(SYS_sendto, fd, record.data(), record.size(), MSG_NOSIGNAL, 0, 0) > 0;
  // The collector hangs up once it has written. Waiting keeps records in order with the job's
  // output.
  SharedState* state = shared_state();
  if (sent && state)
    state->stderr_stalled = !wait_until_ready(fd, POLLIN, state->stderr_stalled ? 0 : patience_ms);
  sys(SYS_close, fd);
  return sent;
}

void leave_for_parent(pid_t owner, View record) {
  SharedState* state = shared_state();
  if (!state)
    return;
  for (PendingRecord& slot : state->pending) {
    pid_t expected = PendingRecord::free;
    if (record.size() > sizeof slot.text ||
        !slot.owner.compare_exchange_strong(expected, PendingRecord::locked))
      continue;
    slot.size = record.size();
    __builtin_memcpy(slot.text, record.data(), record.size());
    ++state->pending_count;
    slot.owner = owner;
    return;
  }
  ++state->unlogged;
}

void write_to_stderr(const Call& call, View record) {
  FileId now = current_stderr();
  pid_t owner = owner_of(call);
  if (owner != sys(SYS_getpid) &&
      now != (owner == process.pid ? process.stderr_id : process.parents_stderr_id))
    return leave_for_parent(owner, record);
  // Write only to the known stderr. If it was closed, descriptor 2 may now be a program's file.
  if (now != process.stderr_id || now == FileId{})
    return;
  SharedState* state = shared_state();
  long result =
      write_quietly(STDERR_FILENO, record, state && state->stderr_stalled ? 0 : patience_ms);
  if (state)
    state->stderr_stalled = result == -ETIMEDOUT;
}

void deliver_to_terminal(const Call& call, View record) {
  if (!process.session || !send_to_collector(record))
    write_to_stderr(call, record);
}

} // namespace

// The file is opened for each record, so that the program never sees a descriptor of ours.
long append_to_file(const char* path, View record) {
  long fd = sys(SYS_openat, AT_FDCWD, path,
                O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
  if (fd < 0)
    return fd;
  long result = write_quietly(fd, record, patience_ms);
  long closed = sys(SYS_close, fd);
  return result < 0 ? result : closed;
}

pid_t owner_of(const Call& call) {
  if (call.owner)
    return call.owner;
  bool acts_for_parent = !in_vfork_child() && call.is_exec && process.forked_from != 0 &&
                         process.forked_from == sys(SYS_getppid);
  return acts_for_parent ? process.forked_from : process.pid;
}

void deliver(Call& call, View record) {
  View pattern = plain_setting("CUDASHIM_LOG_FILE");
  if (record.empty())
    return;
  if (pattern.empty())
    return deliver_to_terminal(call, record);

  Scratch::Temporary temporary(call.scratch);
  Text path = call.scratch.text();
  append_log_path(call.scratch, path, pattern, owner_of(call));
  long result = path.whole() ? append_to_file(path.c_str(), record) : -ENAMETOOLONG;
  if (result == 0)
    return;
  if (remember(hash("log file"))) {
    Record complaint(call, Level::error, "error", "CUDASHIM_LOG_FILE");
    complaint << "cannot write the log file " << path.str() << ": " << Error{-result}
              << "; logging to stderr";
    deliver_to_terminal(call, complaint.finish());
  }
  deliver_to_terminal(call, record);
}

void write_pending_records() {
  SharedState* state = existing_shared_state();
  if (!state || state->pending_count == 0 || in_vfork_child())
    return;
  for (PendingRecord& slot : state->pending) {
    pid_t expected = process.pid;
    if (!slot.owner.compare_exchange_strong(expected, PendingRecord::locked))
      continue;
    write_to_stderr(Call(), {slot.text, slot.size});
    --state->pending_count;
    slot.owner = PendingRecord::free;
  }
}

} // namespace cudashim::shim
