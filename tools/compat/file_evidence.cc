#include "compat/file_evidence.h"

#include "base/files.h"
#include "catalog/families.h"

#include <filesystem>

namespace cudashim {
namespace {

// Reading a smaller file is as fast as reading the cache.
constexpr uintmax_t smallest_cached = 8 << 20;

const std::string& remembered(const std::string& question, const std::string& path,
                              const Surroundings* around,
                              const std::function<std::string()>& read) {
  thread_local std::map<std::string, std::string> answers;
  auto [entry, is_new] = answers.try_emplace(cat(question, '\n', stamp_of(path)));
  if (!is_new)
    return entry->second;
  std::error_code error;
  bool is_large = around && std::filesystem::file_size(path, error) >= smallest_cached && !error;
  if (is_large && around->heartbeat)
    around->heartbeat();
  // The tool's own file stands for the way in which it reads.
  return entry->second = is_large && around->store
                             ? around->store(cat(question, '\n', file_identity(path), '\n',
                                                 stamp_of(own_file("bin/cudashim"))),
                                             read)
                             : read();
}

} // namespace

const Linkage& linkage_of(const std::string& path) {
  thread_local std::map<std::string, Linkage> known;
  auto [entry, is_new] = known.try_emplace(stamp_of(path));
  Linkage& linkage = entry->second;
  if (!is_new)
    return linkage;
  linkage.file = elf::read(path);
  Strings cuda_libraries;
  for (const elf::VersionNeed& need : linkage.file.version_needs)
    if (family_of(need.file))
      add_unique(cuda_libraries, need.file);
  for (elf::Symbol& symbol : elf::imports(path)) {
    linkage.looks_things_up |= symbol.name == "dlsym" || symbol.name == "dlvsym";
    if (has(cuda_libraries, symbol.file) ||
        (!symbol.name.starts_with("_Z") && family_of_function(symbol.name)))
      linkage.imports.push_back(std::move(symbol));
  }
  return linkage;
}

Strings words_of(const std::string& path, const Strings& prefixes, const Surroundings* around) {
  auto read = [&] { return join(elf::words_in_constants(path, prefixes), " "); };
  return split(remembered("words\n" + join(prefixes, " "), path, around, read), ' ');
}

// The runtime names its shared memory by this pattern.
bool has_static_runtime(const std::string& path, const Surroundings* around) {
  auto read = [&] { return elf::has_in_constants(path, "/cudart.shm.") ? "yes" : "no"; };
  return remembered("static runtime", path, around, read) == "yes";
}

elf::Stubs stubs_of(const std::string& path, const Surroundings* around) {
  auto read = [&] {
    Strings prefixes;
    for (const Family& family : families())
      append(prefixes, family.function_prefixes);
    auto next_beat = std::chrono::steady_clock::now();
    elf::Stubs stubs = elf::stubs_in(path, prefixes, [&] {
      if (auto now = std::chrono::steady_clock::now();
          around && around->heartbeat && now >= next_beat) {
        next_beat = now + std::chrono::milliseconds(500);
        around->heartbeat();
      }
    });
    return cat(join(stubs.used, " "), '\n', join(stubs.unused, " "));
  };
  Strings lists = split(remembered("stubs", path, around, read), '\n');
  lists.resize(2);
  return {split(lists[0], ' '), split(lists[1], ' ')};
}

} // namespace cudashim
