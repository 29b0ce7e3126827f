// The exec family. glibc's own members call each other past the hooks, so each has one.
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/launch.h"

#include <cstdarg>

namespace cudashim::shim {
namespace {

// `as_given` makes the program's own call, which lets another interposer see that very function.
template <typename AsGiven>
int run_exec(const char* function, const void* caller, const Launch& launch, AsGiven as_given) {
  errno = run_launch(launch, function, caller, true, [&](const Launch& now, bool changed) {
    if (!changed)
      as_given();
    else if (now.search)
      NEXT(execvpe)(now.file, now.argv, now.envp);
    else
      NEXT(execve)(now.file, now.argv, now.envp);
    return errno;
  });
  return -1;
}

int run_execve(const char* function, const void* caller, const Launch& launch) {
  return run_exec(function, caller, launch, [&] {
    NEXT(execve)(launch.file, launch.argv, launch.envp);
  });
}

int run_execv(const char* function, const void* caller, const char* file, bool search,
              char* const* argv) {
  return run_exec(function, caller, {file, search, argv, environ},
                  [&] { (search ? NEXT(execvp) : NEXT(execv))(file, argv); });
}

// Gathers the arguments of execl on the stack, as glibc does, and leaves `rest` after their null.
template <typename Run>
int with_list(const char* first, va_list& rest, Run run) {
  va_list counter;
  va_copy(counter, rest);
  size_t count = 1;
  while (va_arg(counter, char*))
    ++count;
  va_end(counter);
  auto** argv = static_cast<char**>(__builtin_alloca((count + 1) * sizeof(char*)));
  argv[0] = const_cast<char*>(first);
  for (size_t index = 1; index <= count; ++index)
    argv[index] = va_arg(rest, char*);
  return run(argv);
}

// For a program given by a descriptor. `at` makes the real call with other lists.
template <typename At>
int run_exec_at(const char* function, const void* caller, int fd, const char* path,
                char* const* argv, char* const* envp, At at) {
  char link[32];
  char file[1024] = "";
  (Text(link, sizeof link) << "/proc/self/fd/").number(fd);
  bool needs_fd = path && path[0] != '/' && fd != AT_FDCWD;
  long size = needs_fd ? sys(SYS_readlinkat, AT_FDCWD, link, file, sizeof file - 1) : 0;
  if (size < 0)
    size = (Text(file, sizeof file) << link).size();
  Text rest(file + size, sizeof file - size);
  rest << (needs_fd && *path ? "/" : "") << path;

  Launch launch{path && rest.whole() ? file : nullptr, false, argv, envp};
  errno = run_launch(launch, function, caller, true, [&](const Launch& now, bool) {
    if (now.file == launch.file)
      at(now.argv, now.envp);
    else
      NEXT(execve)(now.file, now.argv, now.envp);
    return errno;
  });
  return -1;
}

} // namespace
} // namespace cudashim::shim

using namespace cudashim::shim;

HOOK int execve(const char* path, char* const* argv, char* const* envp) noexcept {
  return run_execve("execve", __builtin_return_address(0), {path, false, argv, envp});
}

HOOK int execv(const char* path, char* const* argv) noexcept {
  return run_execv("execv", __builtin_return_address(0), path, false, argv);
}

HOOK int execvp(const char* file, char* const* argv) noexcept {
  return run_execv("execvp", __builtin_return_address(0), file, true, argv);
}

HOOK int execvpe(const char* file, char* const* argv, char* const* envp) noexcept {
  return run_exec("execvpe", __builtin_return_address(0), {file, true, argv, envp}, [&] {
    NEXT(execvpe)(file, argv, envp);
  });
}

HOOK int execl(const char* path, const char* first, ...) noexcept {
  const void* caller = __builtin_return_address(0);
  va_list rest;
  va_start(rest, first);
  with_list(first, rest,
            [&](char** argv) { return run_execv("execl", caller, path, false, argv); });
  va_end(rest);
  return -1;
}

HOOK int execlp(const char* file, const char* first, ...) noexcept {
  const void* caller = __builtin_return_address(0);
  va_list rest;
  va_start(rest, first);
  with_list(first, rest,
            [&](char** argv) { return run_execv("execlp", caller, file, true, argv); });
  va_end(rest);
  return -1;
}

HOOK int execle(const char* path, const char* first, ...) noexcept {
  const void* caller = __builtin_return_address(0);
  va_list rest;
  va_start(rest, first);
  with_list(first, rest, [&](char** argv) {
    return run_execve("execle", caller, {path, false, argv, va_arg(rest, char**)});
  });
  va_end(rest);
  return -1;
}

HOOK int fexecve(int fd, char* const* argv, char* const* envp) noexcept {
  return run_exec_at("fexecve", __builtin_return_address(0), fd, "", argv, envp,
                     [fd](char* const* arguments, char* const* variables) {
                       NEXT(fexecve)(fd, arguments, variables);
                     });
}

// Exported under glibc's version alone, so that a program which looks for the function where glibc
// lacks it finds none. The same goes for pidfd_spawn.
HOOK int cudashim_execveat(int fd, const char* path, char* const* argv, char* const* envp,
                           int flags) {
  return run_exec_at("execveat", __builtin_return_address(0), fd, path, argv, envp,
                     [&](char* const* arguments, char* const* variables) {
                       NEXT_AS(decltype(cudashim_execveat), "execveat", nullptr)
                       (fd, path, arguments, variables, flags);
                     });
}
asm(".symver cudashim_execveat, execveat@GLIBC_2.34");
