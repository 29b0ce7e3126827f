#include "compat/other_packages.h"

#include "base/files.h"
#include "inventory/builds.h"

#include <algorithm>
#include <dirent.h>
#include <sys/stat.h>

namespace cudashim {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Deep enough for pkg/backends/nvidia/lib. The time limit is for slow network mounts.
constexpr int deepest_folder = 4;
constexpr std::chrono::seconds longest_scan = 5s;

bool is_packages_folder(const std::string& folder) {
  return folder.ends_with("/site-packages") || folder.ends_with("/dist-packages");
}

bool needs_cuda(const elf::File& file) {
  return ranges::any_of(file.needed, [](const std::string& name) { return family_of(name); });
}

struct Scan {
  void visit(const std::string& path, int levels_left) {
    DIR* folder = Clock::now() < deadline ? opendir(path.c_str()) : nullptr;
    if (!folder)
      return;
    while (const dirent* entry = readdir(folder)) {
      std::string_view name = entry->d_name;
      if (entry->d_type != DT_DIR && (name.ends_with(".so") || contains(name, ".so."))) {
        if (std::string file = cat(path, '/', name); needs_cuda(elf::read(file)))
          found.append(file.c_str(), file.size() + 1);
      } else if (levels_left > 0 && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                 name[0] != '.' && name != "__pycache__" && name != "include" && name != "tests" &&
                 !name.ends_with("-info")) {
        visit(cat(path, '/', name), levels_left - 1);
      }
    }
    closedir(folder);
    while_waiting();
  }

  std::function<void()> while_waiting;
  Clock::time_point deadline = Clock::now() + longest_scan;
  std::string found;
};

// Installing or removing a package changes the folder, or one of those in it.
std::string state_of(const std::string& root) {
  std::string state = file_identity(root);
  for (const std::string& name : is_packages_folder(root) ? list_folder(root) : Strings{})
    if (struct stat status;
        !name.ends_with("-info") && stat(cat(root, '/', name).c_str(), &status) == 0)
      state += cat(' ', status.st_mtim.tv_sec, '.', status.st_mtim.tv_nsec);
  return state;
}

bool is_same_build(const std::string& a, const std::string& b) {
  struct stat first, second;
  constexpr size_t sample = 64 << 10; // It holds the build id.
  return same_file(a, b) ||
         (stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
          first.st_size == second.st_size && read_file(a, sample) == read_file(b, sample));
}

// By the full versions in the files' names, or else by having every function of the other and more.
bool is_newer(const std::string& path, const Exports& exports, const std::string& other_path,
              const Exports& other) {
  auto version = [](const std::string& file) {
    std::vector<long> numbers;
    for (const std::string& part : split(suffix_of(real_path(file)), '.'))
      numbers.push_back(parse_number(part).value_or(0));
    return numbers;
  };
  if (version(path).size() >= 3 && version(other_path).size() >= 3)
    return version(path) >= version(other_path);
  Strings ours = exports.functions(), theirs = other.functions();
  return ours.size() > theirs.size() &&
         std::includes(ours.begin(), ours.end(), theirs.begin(), theirs.end());
}

} // namespace

const std::vector<elf::File>& OtherPackages::cuda_consumers() {
  if (consumers_)
    return *consumers_;
  consumers_.emplace();
  for (const std::string& root : roots_) {
    auto scan = [&] {
      Scan walk{[this, beat = Clock::now()]() mutable {
        if (Clock::now() > beat + 1s) {
          beat = Clock::now();
          while_waiting_();
        }
      }};
      walk.visit(root, is_packages_folder(root) ? deepest_folder : 0);
      return Cache::Result{walk.found, Clock::now() < walk.deadline ? 24h : 60s};
    };
    std::string paths = cache_
                            ? cache_->result(cat("packages\n", root, '\n', digest(state_of(root))),
                                             longest_scan, while_waiting_, scan)
                            : scan().text;
    for (const std::string& path : split(paths, '\0'))
      if (!path.empty())
        consumers_->push_back(elf::read(path));
  }
  return *consumers_;
}

std::vector<OtherPackages::Claim> OtherPackages::on(const loader::LinkMap& map,
                                                    const std::string& stem) {
  std::vector<Claim> claims;
  for (const elf::File& consumer : cuda_consumers())
    for (const std::string& name : consumer.needed)
      if (stem_of(name) == stem && map.find(name) == loader::nobody)
        if (std::optional<elf::File> copy = map.search(name, consumer).found)
          claims.push_back({consumer.path, copy->path});
  return claims;
}

std::optional<Judgement> OtherPackages::judge(const loader::LinkMap& map, const Library& library,
                                              const std::string& alias, const Strings& strays) {
  if (!library.family)
    return std::nullopt;
  Judgement worst{Verdict::exact};
  for (const Claim& claim : on(map, stem_of(library.soname))) {
    std::string soname = elf::read(claim.copy).soname;
    if ((soname != library.soname && (alias.empty() || soname != alias)) ||
        is_same_build(claim.copy, library.path()))
      continue;
    Span majors = linked_toolkits(elf::read(claim.package_file));
    if (has(strays, claim.copy) && majors.known() && majors.overlaps(library.toolkits))
      continue; // That package is better off too.
    Exports ours(library.path()), theirs(claim.copy);
    elf::Symbols imports = imports_from(claim.package_file, soname);
    if (!theirs.lacking(imports).empty())
      continue; // That load would have failed anyway.
    std::string conflict = phrase("{} would load {}, and get {} instead", claim.package_file,
                                  claim.copy, library.path());
    if (Strings lacking = ours.lacking(imports); !lacking.empty())
      worst.worsen(Judgement{Verdict::unsafe,
                             phrase("{}, which lacks {}", conflict, join_some(lacking, 3))});
    else if (soname != library.soname)
      worst.worsen(Judgement{Verdict::unknown, conflict + ", through the alias"});
    else if (!majors.overlaps(library.toolkits))
      worst.worsen(
          Judgement{Verdict::unknown, conflict + ", which is built for another CUDA major"});
    else if (!is_newer(library.path(), ours, claim.copy, theirs))
      worst.worsen(Judgement{Verdict::unknown, conflict + ", which is not known to be newer"});
  }
  return worst.verdict == Verdict::exact ? std::nullopt : std::optional(worst);
}

Strings package_roots(const loader::LinkMap& map, Inventory& inventory, int requester) {
  Strings roots;
  for (const loader::Object& object : map.objects()) {
    std::string folder = object.file.path;
    while (folder.size() > 1 && !is_packages_folder(folder))
      folder = dir_name(folder);
    if (folder.size() > 1)
      add_unique(roots, real_path(folder));
  }
  // Before any extension has been imported, only the interpreter tells which environment this is.
  for (const Install& install : inventory.installs())
    if (roots.empty() && is_packages_folder(install.root) && !install.named)
      roots.push_back(real_path(install.root));
  std::string own = real_path(dir_name(map.file(requester).path));
  auto holds_own = [&own](const std::string& root) {
    return own.starts_with(root) || same_file(root, own);
  };
  const Strings& system = map.system().default_folders;
  if (requester != loader::LinkMap::program && ranges::none_of(roots, holds_own) &&
      ranges::none_of(system, holds_own))
    roots.push_back(own);
  return roots;
}

} // namespace cudashim
