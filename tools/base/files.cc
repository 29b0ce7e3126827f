#include "base/files.h"

#include "base/snapshot.h"
#include "shim/shared/characters.h"

#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <filesystem>
#include <ftw.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {

namespace fs = std::filesystem;

namespace {

std::string resolve_links(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

// std::filesystem splits the path of each entry, which takes five times as long.
Strings read_folder(const std::string& path) {
  Strings names;
  std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr)
    if (std::string_view name = entry->d_name; name != "." && name != "..")
      names.emplace_back(name);
  ranges::sort(names);
  return names;
}

// 0 if there is no such file.
mode_t type_of(const std::string& path) {
  struct stat status;
  return stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

} // namespace

// These two are on hot paths, where fs::path is too slow: it first splits the whole path.
std::string base_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string dir_name(std::string_view path) {
  size_t slash = path.rfind('/');
  if (slash == std::string_view::npos)
    return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string absolute_path(const std::string& path, const std::string& base) {
  if (path.starts_with('/'))
    return path;
  std::string folder = base.empty() ? real_path(".") : base;
  return cat(folder == "/" ? "" : folder, '/', path.substr(path.starts_with("./") ? 2 : 0));
}

std::string real_path(const std::string& path) {
  return Snapshot::answer<resolve_links>(path);
}

bool is_folder(const std::string& path) {
  return S_ISDIR(type_of(path));
}

bool is_file(const std::string& path) {
  return S_ISREG(type_of(path));
}

bool is_executable(const std::string& path) {
  return is_file(path) && access(path.c_str(), X_OK) == 0;
}

bool is_dangling_link(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode) &&
         stat(path.c_str(), &status) != 0 && errno != EACCES;
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool has_file(const Strings& paths, const std::string& path) {
  return ranges::any_of(paths, [&path](const std::string& one) { return same_file(one, path); });
}

std::string file_identity(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0)
    return phrase("{} absent", path);
  // cp -p and rsync set the modification time, but no program can set the change time. An image
  // such as squashfs has none of its own, so the first page counts too: it holds the build id.
  std::string start = S_ISREG(status.st_mode) ? text_in(path, 4096) : "";
  return cat(real_path(path), ' ', status.st_ino, ' ', status.st_size, ' ', status.st_mtim.tv_sec,
             '.', status.st_mtim.tv_nsec, ' ', status.st_ctim.tv_sec, '.', status.st_ctim.tv_nsec,
             ' ', digest(start));
}

std::string open_folder_above(const std::string& folder) {
  for (std::string at = folder; at.starts_with('/'); at = at == "/" ? "" : dir_name(at))
    if (struct stat status; stat(at.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) &&
                            (at == folder || !(status.st_mode & S_ISVTX)))
      return at;
  return "";
}

Strings list_folder(const std::string& path) {
  return Snapshot::answer<read_folder>(path.ends_with('/') ? path : path.empty() ? "" : path + '/');
}

Strings expand_pattern(const std::string& root, std::string_view pattern) {
  Strings paths{root == "/" ? "" : root};
  for (const std::string& part : split(pattern, '/')) {
    Strings below;
    for (const std::string& path : paths) {
      if (part == ".") {
        below.push_back(path);
      } else if (part.find_first_of("*?") == std::string::npos) {
        if (std::string next = cat(path, '/', part); access(next.c_str(), F_OK) == 0)
          below.push_back(next);
      } else {
        for (const std::string& name : list_folder(path + "/"))
          if (glob_matches(part.data(), part.data() + part.size(), name.c_str()))
            below.push_back(cat(path, '/', name));
      }
    }
    paths = std::move(below);
  }
  return paths;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file ? read_all(file.get(), limit) : std::nullopt;
}

std::optional<std::string> read_all(int fd, size_t limit) {
  std::string content;
  if (struct stat status; fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
    content.reserve(std::min(static_cast<size_t>(status.st_size), limit));
  char block[16384];
  while (content.size() < limit) {
    ssize_t got = read(fd, block, std::min(sizeof block, limit - content.size()));
    if (got < 0)
      return std::nullopt;
    if (got == 0)
      break;
    content.append(block, got);
  }
  return content;
}

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR)
      return false;
    content.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

bool write_file_atomically(const std::string& path, std::string_view content, int mode) {
  std::string draft = path + ".draft-XXXXXX";
  int fd = mkostemp(draft.data(), O_CLOEXEC);
  if (fd < 0)
    return false;
  bool written = write_all(fd, content) && fchmod(fd, mode) == 0;
  // A network file system may report a full disk only at close.
  written = close(fd) == 0 && written;
  if (written && rename(draft.c_str(), path.c_str()) == 0)
    return true;
  int error = errno;
  unlink(draft.c_str());
  errno = error;
  return false;
}

// fs::create_directories takes no mode, and a private folder must be private from the start.
bool make_folders(const std::string& path, int mode) {
  if (is_folder(path))
    return true;
  std::string parent = dir_name(path);
  if (parent != path && !make_folders(parent, mode))
    return false;
  return mkdir(path.c_str(), mode) == 0 || (errno == EEXIST && is_folder(path));
}

// fs::remove_all would cross into other mounts, and stop at the first file that it cannot remove.
void remove_tree(const std::string& path) {
  auto remove_one = [](const char* entry, const struct stat*, int, FTW*) {
    remove(entry);
    return 0;
  };
  nftw(path.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

std::string error_text(int error) {
  return strerror(error);
}

Fd::~Fd() {
  int error = errno;
  if (fd_ >= 0)
    close(fd_);
  errno = error;
}

std::string own_file(std::string_view relative) {
  std::string self = real_path("/proc/self/exe");
  if (self.empty())
    self = real_path(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  return absolute_path(std::string(relative), dir_name(dir_name(self)));
}

} // namespace cudashim
