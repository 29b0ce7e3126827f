// Paths and files. Nothing here throws: a path that cannot be read is simply absent or empty.
#pragma once

#include "base/strings.h"

#include <utility>

namespace cudashim {

std::string base_name(std::string_view path);
// "." for a bare name.
std::string dir_name(std::string_view path);
// `path` itself if it is absolute, else below `base` (by default the current folder).
std::string absolute_path(const std::string& path, const std::string& base = "");
// With links resolved, or "" if there is no such file.
std::string real_path(const std::string& path);

bool is_folder(const std::string& path);
bool is_file(const std::string& path);
bool is_executable(const std::string& path);
bool is_dangling_link(const std::string& path);
bool same_file(const std::string& a, const std::string& b);
bool has_file(const Strings& paths, const std::string& path); // Under any name.
// Changes whenever the file is replaced or rewritten, and is the same on every host that mounts it.
std::string file_identity(const std::string& path);

// The nearest of `folder` and those above it that anyone can write to, or "". A sticky folder
// further up does not count, because nobody can replace another's entry there.
std::string open_folder_above(const std::string& folder);

// Entry names, sorted.
Strings list_folder(const std::string& path);
// The existing paths below `root` that match `pattern`, whose parts may hold * and ?.
Strings expand_pattern(const std::string& root, std::string_view pattern);

// At most `limit` bytes. On failure errno says why.
std::optional<std::string> read_file(const std::string& path, size_t limit);
std::optional<std::string> read_all(int fd, size_t limit);
// The same, or "" if it cannot be read.
inline std::string text_in(const std::string& path, size_t limit) {
  return read_file(path, limit).value_or("");
}
// Readers see the old content or the new, never a part. On failure errno says why.
bool write_file_atomically(const std::string& path, std::string_view content, int mode);
bool write_all(int fd, std::string_view content);
bool make_folders(const std::string& path, int mode);
void remove_tree(const std::string& path);

// The text for an errno value.
std::string error_text(int error);

// Owns a descriptor.
class Fd {
public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

private:
  int fd_;
};

// A file of this installation, such as "lib/libcudashim.so". The tree may have been moved.
std::string own_file(std::string_view relative);

} // namespace cudashim
