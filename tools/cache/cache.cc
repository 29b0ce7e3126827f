// Files appear by rename and are checked before each use, so that a damaged one is only written
// again. A folder that fails is given up for the next candidate.
#include "cache/cache.h"

#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr size_t result_limit = 16 << 20;
constexpr time_t longest_stay = 31 * 86400;

bool is_ours_alone(const struct stat& status) {
  return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool is_private_file(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && is_ours_alone(status);
}

// Only files with such names are counted or removed, since the folder may hold the user's own too.
bool has_our_name(std::string_view part, const std::string& file) {
  std::string name = base_name(file);
  size_t digits = std::min(name.find_first_not_of("0123456789abcdef"), name.size());
  std::string rest = name.substr(digits);
  return digits == digest("").size() &&
         (part != "results" ? rest.starts_with('-')
                            : rest.empty() || rest == ".lock" || rest.starts_with(".draft-"));
}

// The loader splits its variables at these, or expands them.
bool is_plain(const std::string& path) {
  return path.find_first_of(": ;$") == std::string::npos;
}

std::string why_unusable(const std::string& folder, bool holds_code) {
  if (!make_folders(folder, 0700))
    return "it cannot be made: " + error_text(errno);
  struct statvfs mount;
  if (holds_code && statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC))
    return "it is on a noexec mount";
  if (std::string why = why_not_private(folder); !why.empty())
    return why;
  for (const char* part : {"/aliases", "/guides", "/results"}) {
    if (!make_folders(folder + part, 0700) || access((folder + part).c_str(), W_OK) != 0)
      return "it cannot be written: " + error_text(errno);
    if (std::string why = why_not_private(folder + part); !why.empty())
      return why;
  }
  return "";
}

// A result file is "digest of the rest", "expiry time", key, NUL, text. The key names the release
// that wrote it, so a file of another format is never taken for one of this.
std::string encode(const std::string& key, const Cache::Result& result) {
  std::string rest = cat(time(nullptr) + result.lifetime.count(), '\n', key, '\0', result.text);
  return cat(digest(rest), '\n', rest);
}

std::optional<std::string> decode(const std::string& path, const std::string& key) {
  std::string bytes = is_private_file(path) ? text_in(path, result_limit) : "";
  size_t rest = bytes.find('\n') + 1;
  size_t body = bytes.find('\n', rest) + 1;
  if (rest == 0 || body == 0 || bytes.substr(0, rest - 1) != digest(bytes.substr(rest)) ||
      parse_number(bytes.substr(rest, body - rest - 1)).value_or(0) < time(nullptr) ||
      !bytes.substr(body).starts_with(key + '\0'))
    return std::nullopt;
  return bytes.substr(body + key.size() + 1);
}

} // namespace

bool is_named_as_stored(const std::string& path) {
  std::string part = base_name(dir_name(path));
  return has({"aliases", "guides"}, part) && has_our_name(part, path);
}

std::string why_not_private(const std::string& folder) {
  std::string path = real_path(folder);
  struct stat status;
  if (stat(path.c_str(), &status) != 0 || !is_ours_alone(status))
    return phrase("another user can write to {}", folder);
  // Whoever can write to a folder above it can swap it for another. A group-writable project folder
  // is how clusters work, and passes.
  std::string open = open_folder_above(path);
  return open.empty() ? "" : "anyone can write to " + open;
}

Cache::Cache(const std::string& chosen, const Environment& environment) {
  auto offer = [this](const std::string& base, std::string_view rest) {
    if (base.starts_with('/'))
      add_unique(candidates_, cat(base, rest));
  };
  offer(chosen, "");
  offer(value_of(environment, "XDG_CACHE_HOME"), "/cudashim");
  if (std::string home = value_of(environment, "HOME"); is_folder(home))
    offer(home, "/.cache/cudashim");
  for (const std::string& shared : temporary_folders(environment))
    if (is_folder(shared))
      offer(shared, cat("/cudashim-", geteuid()));
  candidates_.emplace_back();
  all_candidates_ = candidates_;
}

void Cache::give_up_on_folder(const std::string& why) {
  if (complaint_.empty())
    complaint_ = phrase("the cache {} is not used: {}", candidates_[0], why);
  candidates_.erase(candidates_.begin());
  checked_ = false;
}

const std::string& Cache::folder() {
  while (!checked_ && !candidates_[0].empty()) {
    if (std::string why = why_unusable(candidates_[0], holds_code_); !why.empty()) {
      give_up_on_folder(why);
    } else {
      // With links resolved, nobody can point the path elsewhere between the check and the load.
      candidates_[0] = real_path(candidates_[0]);
      checked_ = true;
    }
  }
  return candidates_[0];
}

std::string Cache::store(std::string_view part, const std::string& name,
                         const std::string& content) {
  while (!folder().empty()) {
    std::string path = cat(folder(), '/', part, '/', digest(content), '-', name);
    if ((is_private_file(path) && read_file(path, content.size() + 1) == content) ||
        write_file_atomically(path, content, 0500))
      return path;
    give_up_on_folder("it cannot be written: " + error_text(errno));
  }
  return "";
}

std::string Cache::store_alias(const std::string& name, const std::string& content) {
  return store("aliases", base_name(name), content);
}

bool Cache::has_alias(const std::string& path) {
  constexpr size_t largest = 64 << 20;
  return dir_name(path) == folder() + "/aliases" && is_private_file(path) &&
         base_name(path).starts_with(digest(text_in(path, largest)) + '-');
}

// The same folders, from the first on, for what a noexec mount can hold too.
Cache Cache::without_code() const {
  Cache other = *this;
  other.candidates_ = all_candidates_;
  other.checked_ = other.holds_code_ = false;
  return other;
}

std::string Cache::store_guide(const std::string& content) {
  std::string path = store("guides", "guide", content);
  if (path.empty())
    path = without_code().store("guides", "guide", content);
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return path;
}

// This works on a copy of the cache, since a folder with a blank in its path serves for all else.
std::string Cache::make_link(const std::string& target, const std::string& name) const {
  for (Cache other = without_code(); !other.folder().empty(); other.give_up_on_folder("")) {
    std::string link = cat(other.folder(), "/aliases/", digest(target), '/', name);
    if (is_plain(link) && make_folders(dir_name(link), 0700) &&
        (symlink(target.c_str(), link.c_str()) == 0 || same_file(link, target)))
      return link;
  }
  return "";
}

std::string Cache::folder_with_link(const std::string& path) {
  std::string link = make_link(path, base_name(path));
  return link.empty() ? "" : dir_name(link);
}

// LD_PRELOAD cannot hold a blank or a colon, so such a path is reached through a link.
std::string Cache::preloadable_shim() {
  std::string shim = own_file("lib/libcudashim.so");
  if (!is_file(shim) || shim.find_first_of(": ") == std::string::npos)
    return is_file(shim) ? shim : "";
  return make_link(shim, base_name(shim));
}

std::string why_not_preloadable() {
  std::string shim = own_file("lib/libcudashim.so");
  return is_file(shim)
             ? phrase(
                   "LD_PRELOAD cannot hold the blank or colon in {}, and no link to it can be made",
                   shim)
             : shim + " is missing; install cudashim again";
}

// As much of the path as can be is kept, since libraries find their other files from it.
std::string Cache::plain_path_to(const std::string& path) {
  size_t last = path.find_last_of(": ");
  if (last == std::string::npos)
    return path;
  size_t end = std::min(path.find('/', last), path.size());
  std::string link = path.starts_with('/') ? make_link(path.substr(0, end), "folder") : "";
  return link.empty() ? "" : link + path.substr(end);
}

Strings Cache::files_in(std::string_view part) {
  Strings files = folder().empty() ? Strings{} : expand_pattern(folder(), cat(part, "/*"));
  std::erase_if(files, [part](const std::string& file) {
    return !has_our_name(part, file) || is_folder(file);
  });
  return files;
}

Cache::Contents Cache::contents() {
  Contents found{files_in("aliases")};
  Strings files = files_in("results");
  found.results = ranges::count_if(
      files, [](const std::string& file) { return !contains(base_name(file), "."); });
  for (const Strings& more : {found.aliases, files_in("guides")})
    append(files, more);
  for (const std::string& file : files)
    if (struct stat status; lstat(file.c_str(), &status) == 0)
      found.bytes += status.st_size;
  return found;
}

bool Cache::clear() {
  for (const char* part : {"aliases", "guides", "results"})
    for (const std::string& file : files_in(part))
      if (unlink(file.c_str()) != 0 && errno != ENOENT)
        return false;
  return true;
}

// Every host and every boot leaves results behind. One process a day looks for the old ones.
void Cache::remove_old_results() {
  auto age = [](const std::string& file) {
    struct stat status;
    return lstat(file.c_str(), &status) == 0 ? time(nullptr) - status.st_mtime : longest_stay;
  };
  std::string mark = folder() + "/results/last.sweep";
  if (age(mark) < 86400 || !write_file_atomically(mark, "", 0600))
    return;
  for (const char* part : {"guides", "results"})
    for (const std::string& file : files_in(part))
      if (age(file) > longest_stay)
        unlink(file.c_str());
}

std::string Cache::result(const std::string& plain_key, std::chrono::seconds patience,
                          const std::function<void()>& while_waiting,
                          const std::function<Result()>& compute) {
  if (folder().empty())
    return compute().text;
  std::string key = CUDASHIM_VERSION "\n" + plain_key;
  std::string path = cat(folder(), "/results/", digest(key));
  if (auto stored = decode(path, key))
    return *stored;

  // The kernel drops the lock of a process that dies. Where locks do not work, each computes.
  Fd lock(open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  Stopwatch stopwatch;
  for (;; usleep(20000)) {
    bool is_busy = flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (auto stored = decode(path, key))
      return *stored;
    if (!is_busy || stopwatch.read() >= patience)
      break;
    while_waiting();
  }
  Result fresh = compute();
  remove_old_results();
  write_file_atomically(path, encode(key, fresh), 0600);
  return fresh.text;
}

} // namespace cudashim
