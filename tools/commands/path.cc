// `cudashim path` and `cudashim env`.
#include "base/files.h"
#include "cache/cache.h"
#include "commands/commands.h"
#include "config/settings.h"
#include "finding/finding.h"

#include <cstdio>

namespace cudashim {
namespace {

// Prints `text`, unless the loader could not use `path` in `variable`.
int print_if_usable(const std::string& text, const std::string& path, std::string_view variable,
                    std::string_view separators) {
  if (!is_file(path))
    return fail(path + " is missing; install cudashim again", exit_finding);
  puts(text.c_str());
  if (path.find_first_of(separators) == std::string::npos)
    return 0;
  print_error(phrase(
      "{} cannot hold this path, since the loader splits it at any of \"{}\"; use cudashim run",
      variable, separators));
  return exit_finding;
}

int path_command(const Arguments&) {
  std::string shim = own_file("lib/libcudashim.so");
  return print_if_usable(shim, shim, "LD_PRELOAD", " :");
}

int env_command(const Arguments&) {
  // lib/cudashim holds nothing but a link to the shim. A shared lib would change other programs'
  // search.
  std::string shim = own_file("lib/cudashim/libcudashim.so");
  if (!is_file(shim) || shim.find_first_of(":;") != std::string::npos) {
    // A wheel cannot hold that link.
    shim = own_file("lib/libcudashim.so");
    Cache cache(read_settings(current_environment(), "").cache, current_environment());
    if (std::string folder = is_file(shim) ? cache.folder_with_link(shim) : ""; !folder.empty())
      shim = folder + "/libcudashim.so";
  }
  return print_if_usable(put_first("LD_LIBRARY_PATH", dir_name(shim)).command(), shim,
                         "LD_LIBRARY_PATH", ":;");
}

const CommandSpec path_spec("path", "Print the path of libcudashim.so",
                            "LD_PRELOAD=\"$(cudashim path)\" python train.py", path_command);
const CommandSpec env_spec("env", "Print the export that lets LD_PRELOAD=libcudashim.so work",
                           "eval \"$(cudashim env)\"", env_command);

} // namespace
} // namespace cudashim
