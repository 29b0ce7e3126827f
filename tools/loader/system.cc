#include "loader/system.h"

#include "base/files.h"

#include <algorithm>
#include <cstring>

namespace cudashim::loader {
namespace {

constexpr size_t file_limit = 64 << 20;

template <typename T>
T read_at(std::string_view bytes, size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view string_at(std::string_view bytes, size_t offset) {
  bytes = bytes.substr(std::min(offset, bytes.size()), 4096);
  return bytes.substr(0, bytes.find('\0'));
}

// The loader holds its default folders as a run of strings such as "/lib64/\0/usr/lib64/\0".
Strings folders_in(std::string_view loader) {
  auto is_folder_name = [](std::string_view text) {
    return text.size() > 4 && text.front() == '/' && text.back() == '/' && contains(text, "/lib") &&
           std::all_of(text.begin(), text.end(), is_plain_in_shell);
  };
  constexpr std::string_view folder_end("/\0", 2);
  for (size_t end = loader.find(folder_end); end != std::string_view::npos;
       end = loader.find(folder_end, end + 1)) {
    size_t start = end;
    while (start > 0 && is_plain_in_shell(loader[start - 1]))
      --start;
    Strings folders;
    for (start = loader.find('/', start); is_folder_name(string_at(loader, start));
         start += folders.back().size() + 2) {
      std::string_view folder = string_at(loader, start);
      folders.emplace_back(folder.substr(0, folder.size() - 1));
    }
    if (!folders.empty())
      return folders;
  }
  return {"/lib64", "/usr/lib64"};
}

int processor_level() {
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
    return 1;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma"))
    return 2;
  bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? 4 : 3;
}

} // namespace

Cache parse_cache(std::string_view bytes, std::string_view prefix, const Strings& subfolders) {
  // Before glibc 2.32, the table that is read here follows one in an older format.
  if (bytes.starts_with("ld.so-1.7.0")) {
    size_t old_size = 16 + size_t{12} * read_at<uint32_t>(bytes, 12);
    bytes.remove_prefix(std::min((old_size + 7) & ~size_t{7}, bytes.size()));
  }
  Cache cache;
  if (!bytes.starts_with("glibc-ld.so.cache1.1"))
    return cache;
  struct Entry {
    uint32_t flags, name, path, kernel;
    uint64_t capabilities;
  };
  constexpr size_t header_size = 48;
  constexpr uint32_t x86_64_libc6 = 0x303;
  size_t count = std::min<size_t>(read_at<uint32_t>(bytes, 20), bytes.size() / sizeof(Entry));
  for (size_t index = 0; index < count; ++index) {
    auto entry = read_at<Entry>(bytes, header_size + index * sizeof(Entry));
    std::string_view name = string_at(bytes, entry.name);
    if (entry.flags != x86_64_libc6 || name.empty() || !name.starts_with(prefix))
      continue;
    std::string_view path = string_at(bytes, entry.path);
    bool supported = std::any_of(subfolders.begin(), subfolders.end(), [&](const std::string& sub) {
      return !sub.empty() && path.ends_with(sub + base_name(path));
    });
    if (path.starts_with('/') && (entry.capabilities == 0 || supported))
      cache.emplace(name, path);
  }
  return cache;
}

std::string System::cached_path(const std::string& name) const {
  Cache cache = parse_cache(cache_bytes, name, subfolders);
  auto first = cache.lower_bound(name);
  return first != cache.end() && first->first == name ? first->second : "";
}

System read_system(const std::string& interpreter) {
  std::string loader = read_file(interpreter, file_limit).value_or("");
  System system{folders_in(loader)};
  const std::string& first = system.default_folders.front();
  system.lib_token =
      contains(first, "-linux-") ? first.substr(first.find("lib")) : base_name(first);
  bool haswell = contains(loader, "haswell") && __builtin_cpu_is("intel") && processor_level() >= 3;
  system.platform_token = haswell ? "haswell" : "x86_64";
  if (contains(loader, "glibc-hwcaps"))
    for (int level = processor_level(); level >= 2; --level)
      system.subfolders.push_back(cat("glibc-hwcaps/x86-64-v", level, '/'));
  // glibc 2.37 dropped these.
  if (contains(loader, "Legacy HWCAP") || !contains(loader, "glibc-hwcaps")) {
    for (const char* thread : {"tls/", ""}) {
      if (haswell)
        system.subfolders.push_back(cat(thread, "haswell/"));
      system.subfolders.push_back(cat(thread, "x86_64/"));
      system.subfolders.emplace_back(thread);
    }
  } else {
    system.subfolders.emplace_back();
  }
  system.cache_bytes = read_file("/etc/ld.so.cache", file_limit).value_or("");
  return system;
}

} // namespace cudashim::loader
