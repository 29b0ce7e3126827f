#include "explain/explain.h"

#include "base/arch.h"
#include "base/files.h"

#include <filesystem>
#include <sys/statvfs.h>
#include <unistd.h>

namespace cudashim {

Cause dangling_link(const std::string& path, const Fixes& fixes) {
  return {CauseId::dangling_link, {"{file} is a link to a file that is gone", path}, fixes};
}

std::optional<Cause> dangling_folder(const std::string& path) {
  for (std::string folder = dir_name(path); folder.size() > 1; folder = dir_name(folder))
    if (std::error_code error; is_dangling_link(folder))
      return Cause(CauseId::dangling_link,
                   {"{file} is a link to {link_target}, which is gone", folder,
                    std::filesystem::read_symlink(folder, error).string()},
                   {"point the link at a folder that exists", "install what it pointed at"});
  return std::nullopt;
}

Cause wrong_architecture(const elf::File& file) {
  return {CauseId::wrong_architecture,
          {"{file} is there, but {problem}", file.path, file.problem},
          {phrase("install its {} build", arch::name)}};
}

Cause not_executable(const std::string& path) {
  return {CauseId::not_executable,
          {"{file} is there, but is not executable", path},
          {{action::ChangeMode{"+x", path}}}};
}

std::optional<Cause> noexec_mount(const std::string& path) {
  struct statvfs mount;
  if (statvfs(path.c_str(), &mount) != 0 || !(mount.f_flag & ST_NOEXEC))
    return std::nullopt;
  return Cause(CauseId::noexec_mount, {"{file} is on a file system that is mounted noexec", path},
               {"move it to another file system",
                "if the program unpacks it there, set TMPDIR to another file system"});
}

std::string folder_for_links(const std::string& wanted, const std::string& purpose,
                             const Environment& environment) {
  std::string home = value_of(environment, "HOME");
  return access(wanted.c_str(), W_OK) == 0 || !home.starts_with('/')
             ? wanted
             : cat(home, "/.local/lib/", purpose);
}

} // namespace cudashim
