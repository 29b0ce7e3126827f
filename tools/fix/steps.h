// What every step of `fix` and `enable` needs: errors that end the command, locks, and Ctrl-C.
#pragma once

#include "base/files.h"
#include "base/process.h"

#include <stdexcept>

namespace cudashim::fix {

// A step could not be done. The text says why.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Both throw Failure. The file appears whole or not at all, with the folders above it.
void write_or_fail(const std::string& path, std::string_view content);
void remove_or_fail(const std::string& path);

// The texts and numbers of a JSON file, by their names. Empty if it is absent or not JSON.
using Fields = std::map<std::string, Strings, std::less<>>;
Fields fields_in(std::string_view json);
inline std::string first_of(const Fields& fields, std::string_view name) {
  auto found = fields.find(name);
  return found == fields.end() ? "" : found->second.front();
}

// Waits until no other process holds the lock on `path`, and says so if that takes time. The lock
// ends with the descriptor. Where the file system has no locks, it does not wait.
Fd lock(const std::string& path);

// From here on, Ctrl-C and its like only set a mark, so that a step can clean up after itself.
void catch_interruptions();
// The signal that has come, or 0.
int interruption();
// Throws Failure if one has come.
void stop_if_interrupted();

// "700 MB", "1.3 GB".
std::string size_text(long megabytes);

} // namespace cudashim::fix
