#include "fix/steps.h"

#include "base/json.h"
#include "finding/print.h"

#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <unistd.h>

namespace cudashim::fix {
namespace {

volatile sig_atomic_t caught = 0;

} // namespace

void write_or_fail(const std::string& path, std::string_view content) {
  if (!make_folders(dir_name(path), 0755) || !write_file_atomically(path, content, 0644))
    throw Failure(phrase("{} cannot be written: {}", path, error_text(errno)));
}

void remove_or_fail(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error && access(path.c_str(), F_OK) == 0)
    throw Failure(phrase("{} cannot be removed: {}", path, error.message()));
}

Fields fields_in(std::string_view json) {
  Fields fields;
  bool is_json = read_json(json, [&](std::string_view name, JsonType type, std::string_view value) {
    if (type != JsonType::object)
      fields[std::string(name)].emplace_back(value);
  });
  return is_json ? fields : Fields{};
}

Fd lock(const std::string& path) {
  // NFS locks only a file that is open for writing.
  Fd file(open(path.c_str(), (is_folder(path) ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0600));
  for (int round = 0; flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++round) {
    if (round == 5)
      print_error("waiting for another cudashim, which is changing " +
                  (is_folder(path) ? path : dir_name(path)));
    stop_if_interrupted();
    usleep(50000);
  }
  return file;
}

void catch_interruptions() {
  // Without SA_RESTART, the signal also ends the wait for an answer.
  struct sigaction action {};
  action.sa_handler = [](int number) { caught = number; };
  for (int number : {SIGINT, SIGTERM, SIGHUP})
    if (signal(number, SIG_IGN) != SIG_IGN)
      sigaction(number, &action, nullptr);
  signal(SIGCHLD, SIG_DFL);
  for (int number : {SIGPIPE, SIGXFSZ})
    signal(number, SIG_IGN);
}

int interruption() {
  return caught;
}

void stop_if_interrupted() {
  if (caught)
    throw Failure("interrupted");
}

std::string size_text(long megabytes) {
  return megabytes < 1000 ? cat(megabytes, " MB")
                          : cat((megabytes + 50) / 1000, '.', (megabytes + 50) / 100 % 10, " GB");
}

} // namespace cudashim::fix
