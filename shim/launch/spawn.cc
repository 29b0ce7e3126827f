#include "shim/base/next.h"
#include "shim/launch/launch.h"

#include <spawn.h>

namespace cudashim::shim {
namespace {

// The first argument receives a pid or a descriptor. Both are ints.
using Spawn = decltype(posix_spawn);

int run_spawn(const char* function, const void* caller, Spawn* real, int* child,
              const Launch& launch, const posix_spawn_file_actions_t* actions,
              const posix_spawnattr_t* attributes) {
  if (!real)
    return ENOSYS;
  int errno_before = errno;
  auto spawn = [&](const Launch& now, bool) {
    errno = errno_before;
    return real(child, now.file, actions, attributes, now.argv, now.envp);
  };
  return run_launch(launch, function, caller, false, spawn,
                    after(function, "pidfd") ? nullptr : child);
}

} // namespace
} // namespace cudashim::shim

// glibc keeps two versions of posix_spawn: the older one also runs a script that has no #! line.
#define SPAWN_HOOK(hook, name, search, at, version)                                                \
  HOOK int hook(int* child, const char* file, const posix_spawn_file_actions_t* actions,           \
                const posix_spawnattr_t* attributes, char* const* argv, char* const* envp) {       \
    return cudashim::shim::run_spawn(                                                              \
        name, __builtin_return_address(0), NEXT_AS(cudashim::shim::Spawn, name, version), child,   \
        {file, search, argv, envp, actions != nullptr}, actions, attributes);                      \
  }                                                                                                \
  asm(".symver " #hook ", " name at version)

#ifdef __aarch64__ // This port began after the change.
SPAWN_HOOK(cudashim_spawn, "posix_spawn", false, "@@", "GLIBC_2.17");
SPAWN_HOOK(cudashim_spawnp, "posix_spawnp", true, "@@", "GLIBC_2.17");
#else
SPAWN_HOOK(cudashim_spawn, "posix_spawn", false, "@@", "GLIBC_2.15");
SPAWN_HOOK(cudashim_spawnp, "posix_spawnp", true, "@@", "GLIBC_2.15");
SPAWN_HOOK(cudashim_old_spawn, "posix_spawn", false, "@", "GLIBC_2.2.5");
SPAWN_HOOK(cudashim_old_spawnp, "posix_spawnp", true, "@", "GLIBC_2.2.5");
#endif
SPAWN_HOOK(cudashim_pidfd_spawn, "pidfd_spawn", false, "@", "GLIBC_2.39");
SPAWN_HOOK(cudashim_pidfd_spawnp, "pidfd_spawnp", true, "@", "GLIBC_2.39");
