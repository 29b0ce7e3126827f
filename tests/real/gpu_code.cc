// The reader of GPU code against NVIDIA's cuobjdump, on every library that the suite has installed.
// That takes minutes, so CUDASHIM_REAL_LARGEST_MIB can leave out large files.
#include "elf/gpu_code.h"

#include "tests/real/real.h"

#include <filesystem>

namespace cudashim::test {
namespace {

struct Listing {
  std::set<std::string> cubins, ptx; // "sm_90a", and "compute_120 8.7".
  long entries = 0;
};

Listing parse_listing(const std::string& output) {
  Listing listing;
  std::string kind, architecture;
  for (const std::string& line : split(output, '\n')) {
    if (line.starts_with("Fatbin ")) {
      kind = split(line, ' ')[1];
    } else if (line.starts_with("arch = sm_")) {
      architecture = line.substr(line.find('_') + 1);
    } else if (line.starts_with("code version = [") && (kind == "elf" || kind == "ptx")) {
      std::string version = line.substr(line.find('[') + 1, line.find(']') - line.find('[') - 1);
      ranges::replace(version, ',', '.');
      if (kind == "elf")
        listing.cubins.insert("sm_" + architecture);
      else
        listing.ptx.insert(cat("compute_", architecture, ' ', version));
      ++listing.entries;
    }
  }
  return listing;
}

// Nothing if both releases abort.
std::optional<Listing> list_with_cuobjdump(const Strings& arguments) {
  for (const char* release : {"cuobjdump-13", "cuobjdump-12"}) {
    Command command{{real(cat(release, "/bin/cuobjdump"))}, {}, std::chrono::minutes(10)};
    append(command.arguments, arguments);
    if (Outcome outcome = run_to_end(command); outcome.status == 0)
      return parse_listing(outcome.out);
  }
  return std::nullopt;
}

// Copies have the same name and size, and only one is kept.
std::map<std::pair<uintmax_t, std::string>, std::string> libraries_with_gpu_code() {
  namespace fs = std::filesystem;
  std::map<std::pair<uintmax_t, std::string>, std::string> found;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(real("")))
    if (std::string name = file.path().filename(); contains(name, ".so") && !file.is_symlink() &&
                                                   file.is_regular_file() &&
                                                   elf::has_gpu_code(file.path()))
      found.emplace(std::pair(file.file_size(), name), file.path());
  return found;
}

TEST_CASE("the reader of GPU code agrees with cuobjdump -all", "[gpu-code]") {
  uintmax_t largest =
      parse_number(value_of(current_environment(), "CUDASHIM_REAL_LARGEST_MIB")).value_or(1 << 20);
  long files = 0, entries = 0;
  Strings too_large, refused;
  for (const auto& [key, path] : libraries_with_gpu_code()) {
    INFO(path);
    elf::GpuCodes found = elf::gpu_code_in(path);
    CHECK(found.problem.empty());
    bool is_too_large = key.first >> 20 >= largest;
    std::optional<Listing> all = is_too_large ? std::nullopt : list_with_cuobjdump({"-all", path});
    if (!all) {
      (is_too_large ? too_large : refused).push_back(key.second);
      continue;
    }
    ++files;
    entries += all->entries;
    if (found.hidden && found.codes.empty() && found.unlinked.empty()) {
      CHECK(all->entries == 1);
      continue;
    }
    Listing ours;
    for (const std::set<elf::GpuCode>& codes : {found.codes, found.unlinked})
      for (const elf::GpuCode& code : codes)
        if (!code.is_ptx)
          ours.cubins.insert(code.name());
        else if (code.ptx_version != Release{})
          ours.ptx.insert(cat(code.name(), ' ', to_string(code.ptx_version)));
    CHECK(ours.ptx == all->ptx);
    // -all also lists the cubins that are not linked, which never run.
    if (ours.cubins != all->cubins)
      CHECK(ours.cubins == list_with_cuobjdump({path}).value_or(Listing{}).cubins);
  }
  CHECK(files > 0);
  WARN(files << " files with " << entries << " entries were compared\ntoo large ("
             << too_large.size() << "): " << join(too_large, " ")
             << "\ncuobjdump aborts on: " << join(refused, " "));
}

} // namespace
} // namespace cudashim::test
