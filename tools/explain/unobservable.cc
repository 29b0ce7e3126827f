#include "explain/unobservable.h"

#include "base/files.h"
#include "explain/launch.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace cudashim {

std::string binary_behind(const std::string& path) {
  std::string binary = path;
  for (int depth = 0; depth < 4; ++depth)
    if (std::string interpreter = script_interpreter(binary); !interpreter.empty())
      binary = interpreter;
  return binary;
}

std::string why_out_of_reach(const elf::File& program) {
  if (!program.ok())
    return program.problem;
  if (program.interpreter.empty())
    return "it is linked statically";
  if (contains(program.interpreter, "musl"))
    return "it uses musl, not glibc";
  struct stat status;
  if (stat(program.path.c_str(), &status) == 0 &&
      (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
       ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
       (getuid() != 0 && getxattr(program.path.c_str(), "security.capability", nullptr, 0) > 0)))
    return "it runs with raised privileges";
  return "";
}

} // namespace cudashim
