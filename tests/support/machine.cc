#include "tests/support/machine.h"

#include "base/files.h"

#include <fcntl.h>
#include <sched.h>
#include <stdexcept>
#include <sys/mount.h>
#include <unistd.h>

namespace cudashim::test {
namespace {

constexpr const char* loader_cache = "/etc/ld.so.cache";

bool enter_user_namespace() {
  std::string users = cat(getuid(), ' ', getuid(), " 1"),
              groups = cat(getgid(), ' ', getgid(), " 1");
  auto put = [](const char* path, const std::string& text) {
    return write_all(Fd(open(path, O_WRONLY | O_CLOEXEC)).get(), text);
  };
  // Ubuntu lets a process enter one and then denies it everything there, with no way back.
  return read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 1) != "1" &&
         unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && put("/proc/self/setgroups", "deny") &&
         put("/proc/self/uid_map", users) && put("/proc/self/gid_map", groups);
}

} // namespace

void hide_loader_cache() {
  static bool tried = false;
  if (!std::exchange(tried, true) && (unshare(CLONE_NEWNS) == 0 || enter_user_namespace()) &&
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0)
    mount("/dev/null", loader_cache, nullptr, MS_BIND, nullptr);
}

void skip_if_installed(const std::string& soname) {
  if (contains(read_file(loader_cache, 64 << 20).value_or(""), soname + '\0') ||
      !expand_pattern("/usr", "lib*/" + soname).empty() ||
      !expand_pattern("/usr/lib", "*-linux-gnu/" + soname).empty())
    throw std::runtime_error(cat("\nTEST SKIPPED: this machine has its own ", soname));
}

} // namespace cudashim::test
