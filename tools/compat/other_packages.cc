// The packages' folders are scanned for files that need a CUDA library, and the list is cached
// until a package changes. The loader's model then tells which copy each of those files would load.
#include "compat/other_packages.h"

#include "base/files.h"
#include "inventory/builds.h"

#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>

namespace cudashim {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

// Deep enough for pkg/backends/nvidia/lib. The time limit is for slow network mounts.
constexpr int deepest_folder = 4;
constexpr std::chrono::seconds longest_scan = 5s;

bool is_packages_folder(const std::string& folder) {
  return folder.ends_with("/site-packages") || folder.ends_with("/dist-packages");
}

struct Scan {
  void visit(const fs::path& folder, int levels_left) {
    std::error_code error;
    if (watch.read() >= longest_scan)
      return;
    for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
      if (--entries_left < 0)
        return;
      std::string name = entry->path().filename();
      if (entry->is_symlink(error) || !entry->is_directory(error)) {
        if ((name.ends_with(".so") || contains(name, ".so.")) &&
            ranges::any_of(elf::read(entry->path()).needed, family_of))
          found += entry->path().native() + '\0';
      } else if (levels_left > 0 && name[0] != '.' && name != "__pycache__" && name != "include" &&
                 name != "tests" && !name.ends_with("-info")) {
        visit(entry->path(), levels_left - 1);
      }
      if (watch.read() > last_beat + 1s) {
        last_beat = watch.read();
        while_waiting();
      }
    }
  }

  const std::function<void()>& while_waiting;
  long entries_left;
  Stopwatch watch;
  std::chrono::milliseconds last_beat{0};
  std::string found; // Paths, each ended by a NUL.
};

// Installing or removing a package changes the folder, or one of those in it.
std::string state_of(const std::string& root) {
  std::string state = file_identity(root);
  Fd folder(open(root.c_str(), O_PATH | O_CLOEXEC));
  for (const std::string& name : is_packages_folder(root) ? list_folder(root) : Strings{})
    if (struct stat status;
        !name.ends_with("-info") && fstatat(folder.get(), name.c_str(), &status, 0) == 0)
      state.append(reinterpret_cast<const char*>(&status.st_mtim), sizeof status.st_mtim);
  return state;
}

bool is_same_build(const std::string& a, const std::string& b) {
  constexpr size_t sample = 64 << 10; // It holds the build id.
  std::error_code error;
  return same_file(a, b) || (fs::file_size(a, error) == fs::file_size(b, error) && !error &&
                             read_file(a, sample) == read_file(b, sample));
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
      Scan walk{while_waiting_, most_entries};
      walk.visit(root, is_packages_folder(root) ? deepest_folder : 0);
      return Cache::Result{walk.found, walk.watch.read() < longest_scan ? 24h : 60s};
    };
    std::string key = cat("packages\n", root, '\n', cache_ ? digest(state_of(root)) : "");
    std::string paths =
        cache_ ? cache_->result(key, longest_scan, while_waiting_, scan) : scan().text;
    for (const std::string& path : split(paths, '\0'))
      if (!path.empty())
        consumers_->push_back(elf::read(path));
  }
  return *consumers_;
}

std::vector<OtherPackages::OwnCopy> OtherPackages::own_copies(const loader::LinkMap& map,
                                                              const std::string& stem) {
  std::vector<OwnCopy> copies;
  for (const elf::File& consumer : cuda_consumers())
    for (const std::string& name : consumer.needed)
      if (are_versions_of_one(name, stem) && map.find(name) == loader::nobody)
        if (std::optional<elf::File> copy = map.search(name, consumer).found)
          copies.push_back({consumer.path, copy->path});
  return copies;
}

bool OtherPackages::lacks_for_some(const loader::LinkMap& map, const Library& library) {
  for (const std::string& name : library.file.needed)
    if (const Family* part = family_of(name); part && part->leader == library.family->id)
      if (Library sibling{elf::read(cat(dir_name(library.path()), '/', name)),
                          name,
                          part,
                          nullptr,
                          {},
                          library.toolkits};
          sibling.file.ok() && lacks_for_some(map, sibling))
        return true;
  std::optional<Exports> exports;
  return ranges::any_of(cuda_consumers(), [&](const elf::File& consumer) {
    return has(consumer.needed, library.soname) &&
           linked_toolkits(consumer).overlaps(library.toolkits.whole_majors()) &&
           !map.search(library.soname, consumer).found &&
           !(exports ? *exports : exports.emplace(library.path()))
                .lacking(imports_from(consumer.path, library.soname))
                .empty();
  });
}

bool OtherPackages::is_own(const Library& library) const {
  std::string packages = packages_folder_of(library.path());
  bool of_conda = library.install && library.install->kind == "conda";
  return ranges::any_of(roots_, [&](const std::string& root) {
    return is_packages_folder(root) &&
           (packages.empty()
                ? of_conda && same_file(prefix_of_packages(root), library.install->root)
                : same_file(root, packages));
  });
}

std::vector<elf::File> OtherPackages::cuda_files_with(const std::string& path) {
  // Outside site-packages, a package is a folder. In it, auditwheel moves libraries to NAME.libs.
  std::string own = real_path(dir_name(path)) + '/', packages = packages_folder_of(own);
  std::string name =
      own.substr(0, packages.empty() ? own.size() - 1 : own.find('/', packages.size() + 1));
  if (name.ends_with(".libs"))
    name.resize(name.rfind('.'));
  std::vector<elf::File> files;
  ranges::copy_if(cuda_consumers(), std::back_inserter(files), [&name](const elf::File& file) {
    return (file.path.starts_with(name + '/') || file.path.starts_with(name + ".libs/")) &&
           !family_of(file.path);
  });
  ranges::sort(files, {}, &elf::File::path);
  return files;
}

Judgement OtherPackages::judge(const loader::LinkMap& map, Inventory& inventory,
                               const Library& library, const std::string& alias,
                               const Strings& passed_over) {
  Judgement worst;
  if (!library.family)
    return worst;
  std::vector<OwnCopy> copies = own_copies(map, stem_of(library.soname));
  // Packages may disagree: one brings its copy, and one takes the machine's. Both then get the
  // environment's whenever the first is imported first, so that copy must be good enough for both.
  bool is_usual = is_own(library) && ranges::any_of(copies, [&library](const OwnCopy& copy) {
                    return same_file(copy.path, library.path());
                  });
  for (const auto& [consumer, copy] : copies) {
    std::string soname = elf::read(copy).soname;
    if ((soname != library.soname && (alias.empty() || soname != alias)) ||
        is_same_build(copy, library.path()))
      continue;
    Span majors = linked_toolkits(elf::read(consumer));
    if (has(passed_over, copy) && majors.known() && majors.overlaps(library.toolkits))
      continue; // That copy is wrong for the other package too, and `library` is right.
    Exports ours(library.path()), theirs(copy);
    elf::Symbols imports = imports_from(consumer, soname);
    if (!theirs.lacking(imports).empty())
      continue; // That package cannot be loaded with its own copy either.
    Message conflict("{other_consumer} would load {conflicts_with}, and get {gets_instead} instead",
                     consumer, copy, library.path());
    std::string point =
        phrase("it could break {}, which expects its own {}", base_name(consumer), soname);
    auto object = [&](Verdict verdict, const Message& harm) {
      worst.worsen({verdict, {"{}, {harm}", conflict, harm}, point});
    };
    Span built_for = with_toolkits(inventory, inventory.library_at(copy)).toolkits;
    bool is_of_one_major = built_for.known() && library.toolkits.known() &&
                           built_for.whole_majors().overlaps(library.toolkits);
    if (Strings lacking = ours.lacking(imports); !lacking.empty())
      object(Verdict::unsafe, {"which lacks {lacking}", join_some(lacking, 3)});
    else if (soname != library.soname)
      object(Verdict::unknown, "through the alias");
    else if (is_of_one_major && !majors.overlaps(built_for))
      continue; // It gets another major's library either way, and so has no copy of its own.
    else if (!majors.overlaps(library.toolkits))
      object(Verdict::unknown, {"which is built for CUDA {target_cuda}, another major",
                                library.toolkits.whole_majors()});
    else if (!(is_usual && packages_folder_of(copy).empty()) &&
             !(is_of_one_major && library.family->versioning == Versioning::toolkit &&
               built_for.last < library.toolkits.first) &&
             !is_newer(library.path(), ours, copy, theirs))
      object(Verdict::unknown, "which is not known to be newer");
  }
  return worst;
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
  const std::vector<Install>& installs = inventory.installs();
  std::string prefix = dir_name(dir_name(inventory.surroundings().programs.front()));
  if (is_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta"))
    for (const Install& install : installs)
      if (is_packages_folder(install.root) && same_file(prefix_of_packages(install.root), prefix))
        add_unique(roots, real_path(install.root));
  for (const Install& install : installs)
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
