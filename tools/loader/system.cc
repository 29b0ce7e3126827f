// Distributions build glibc's loader with different folders, and its versions know different names
// for a processor. Both are read from the strings in the loader's file.
#include "loader/system.h"

#include "base/files.h"

#include <sys/auxv.h>

namespace cudashim::loader {
namespace {

constexpr size_t file_limit = 64 << 20;

// The names by which the loader knows this processor. Each is a subfolder that it searches.
struct Processor {
  std::string platform; // Also the value of $PLATFORM.
  Strings levels;       // Below glibc-hwcaps, the best first.
  Strings features;     // Until glibc 2.37, below the platform's folder.
};

#ifdef __x86_64__
int level() {
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
    return 1;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma"))
    return 2;
  bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? 4 : 3;
}

Processor describe_processor(std::string_view loader) {
  // glibc 2.26 brought these names, and gives them to Intel's processors only.
  bool has_names = contains(loader, "haswell");
  bool intel = has_names && __builtin_cpu_is("intel");
  Processor processor{intel && level() >= 3 ? "haswell" : "x86_64"};
  for (int each = level(); each >= 2; --each)
    processor.levels.push_back(cat("x86-64-v", each));
  if (intel && level() >= 4)
    processor.features.emplace_back("avx512_1");
  if (has_names)
    processor.features.emplace_back("x86_64");
  return processor;
}
#else
Processor describe_processor(std::string_view loader) {
  constexpr unsigned long has_atomics = 1 << 8;
  Processor processor{"aarch64"};
  // glibc 2.28 brought this name.
  if ((getauxval(AT_HWCAP) & has_atomics) && contains(loader, "atomics"))
    processor.features.emplace_back("atomics");
  return processor;
}
#endif

std::string_view word_at(std::string_view loader, size_t at) {
  loader = loader.substr(std::min(at, loader.size()), 4096);
  return loader.substr(0, loader.find('\0'));
}

size_t start_of_word(std::string_view loader, size_t at) {
  while (at > 0 && is_plain_in_shell(loader[at - 1]))
    --at;
  return at;
}

// The loader holds its default folders as a run of strings such as "/lib64/\0/usr/lib64/\0".
Strings folders_in(std::string_view loader) {
  auto is_folder_name = [](std::string_view text) {
    return text.size() > 4 && text.front() == '/' && text.back() == '/' && contains(text, "/lib") &&
           ranges::all_of(text, is_plain_in_shell);
  };
  constexpr std::string_view folder_end("/\0", 2);
  for (size_t end = loader.find(folder_end); end != std::string_view::npos;
       end = loader.find(folder_end, end + 1)) {
    Strings folders;
    for (size_t start = loader.find('/', start_of_word(loader, end));
         is_folder_name(word_at(loader, start)); start += folders.back().size() + 2) {
      std::string_view folder = word_at(loader, start);
      folders.emplace_back(folder.substr(0, folder.size() - 1));
    }
    if (!folders.empty())
      return folders;
  }
  return {"/lib64", "/usr/lib64"};
}

// Distributions that keep the cache elsewhere have that path in the loader.
std::string cache_file_in(std::string_view loader) {
  size_t name = loader.find(std::string_view("/ld.so.cache", sizeof "/ld.so.cache"));
  if (name == std::string_view::npos)
    return "/etc/ld.so.cache";
  return std::string(word_at(loader, loader.find('/', start_of_word(loader, name))));
}

} // namespace

std::string System::cached_path(const std::string& name) const {
  Cache cache = parse_cache(cache_bytes, name, subfolders);
  auto first = cache.lower_bound(name);
  return first != cache.end() && first->first == name ? first->second : "";
}

bool is_part_of_glibc(const std::string& soname) {
  return soname.starts_with("ld-linux") ||
         has({"libc", "libdl", "libm", "libpthread", "librt", "libutil"},
             soname.substr(0, soname.find(".so")));
}

System read_system(const std::string& interpreter) {
  std::string loader = text_in(interpreter, file_limit);
  System system{folders_in(loader)};
  const std::string& first = system.default_folders.front();
  system.lib_token =
      contains(first, "-linux-") ? first.substr(first.find("lib")) : base_name(first);

  Processor processor = describe_processor(loader);
  system.platform_token = processor.platform;
  bool has_levels = contains(loader, "glibc-hwcaps");
  for (const std::string& level : has_levels ? processor.levels : Strings{})
    system.subfolders.push_back(cat("glibc-hwcaps/", level, '/'));
  // Until 2.37, glibc tried every selection of these, the fullest first.
  Strings parts;
  if (!has_levels || contains(loader, "Legacy HWCAP")) {
    parts = {"tls", processor.platform};
    append(parts, processor.features);
  }
  for (size_t selection = size_t{1} << parts.size(); selection-- > 0;) {
    std::string subfolder;
    for (size_t part = 0; part < parts.size(); ++part)
      if (selection >> (parts.size() - 1 - part) & 1)
        subfolder += parts[part] + '/';
    add_unique(system.subfolders, subfolder);
  }

  system.cache_file = cache_file_in(loader);
  system.cache_bytes = text_in(system.cache_file, file_limit);
  return system;
}

} // namespace cudashim::loader
