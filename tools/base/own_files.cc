#include "base/own_files.h"

#include "base/files.h"

#include <sys/auxv.h>

namespace cudashim {

std::string own_file(std::string_view relative) {
  std::string self = real_path("/proc/self/exe");
  if (self.empty())
    self = real_path(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  return absolute_path(std::string(relative), dir_name(dir_name(self)));
}

} // namespace cudashim
