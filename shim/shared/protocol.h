// What the shim and the tool say to each other.
//
// The shim starts `cudashim --answer`, writes one question to its stdin, and reads one answer from
// its stdout. Each is a run of NUL-ended "key=value" fields that opens with `greeting` and closes
// with "end=". Empty fields mean nothing: a helper that is busy sends them to show that it lives.
// docs/architecture.md lists the fields.
#pragma once

#include <sys/stat.h>

namespace cudashim::protocol {

// The helper's argv[0]. A helper that is linked dynamically has the shim preloaded too, and must
// never ask another helper.
inline constexpr char helper_name[] = "cudashim-helper";
inline constexpr char option[] = "--answer";
inline constexpr char greeting[] = "cudashim=" CUDASHIM_VERSION " protocol 2";
// Before the greeting, a field that starts with this is a record to be logged at once.
inline constexpr char notice[] = "notice=";
inline constexpr unsigned long answer_limit = 256 << 10;

// `cudashim run` names a private folder in this variable. It holds the socket that gathers records,
// and a mark for each program that is known to start.
inline constexpr char session_variable[] = "CUDASHIM_SESSION";
inline constexpr char job_variable[] = "CUDASHIM_SESSION_PID"; // The command's own process.
// Set if the rules come from `cudashim run --redirect`.
inline constexpr char option_variable[] = "CUDASHIM_SESSION_OPTION";
inline constexpr char collector_socket[] = "/log";

// A mark is a file that lists the program's libraries, each as its stamp, a blank, its path and a
// NUL. The stamp changes when the library is replaced.
inline constexpr unsigned long mark_limit = 32 << 10;
inline long file_stamp(const struct stat& status) {
  unsigned long changed = status.st_ctim.tv_sec * 1000000000UL + status.st_ctim.tv_nsec;
  return static_cast<long>((changed + status.st_ino + status.st_size) % 999999937);
}

// In LD_PRELOAD, what follows this is for one program only. The loader sees only separators.
inline constexpr char own_preloads_mark[] = ": :";
// The same in LD_LIBRARY_PATH, where it is an entry that can hold nothing.
inline constexpr char own_folders_mark[] = "/dev/null/cudashim";

} // namespace cudashim::protocol
