#include "compat/package_files.h"

#include "base/files.h"
#include "inventory/layouts.h"
#include "inventory/packages.h"

#include <filesystem>
#include <set>

namespace cudashim {
namespace {

struct LibraryWalk {
  void visit(const std::string& folder, int levels_left) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error);
         entry != end(entry) && --entries_left >= 0; entry.increment(error)) {
      std::string name = entry->path().filename();
      if (name.ends_with(".so") || contains(name, ".so."))
        found.insert(real_path(entry->path()));
      else if (levels_left > 0 && !entry->is_symlink(error) && entry->is_directory(error) &&
               name[0] != '.' && name != "__pycache__" && name != "include")
        visit(entry->path(), levels_left - 1);
    }
  }

  long entries_left = 20000;
  std::set<std::string> found;
};

PackageFiles look_around(const std::string& path) {
  constexpr int deepest = 4;
  LibraryWalk walk;
  Packages packages;
  std::string site = packages_folder_of(path);
  if (std::optional<OwnedFile> owner = packages.owner_of(path)) {
    walk.visit(dir_name(path), 0);
    for (const std::string& library : packages.libraries_of(owner->package))
      walk.found.insert(real_path(library));
  } else if (site.empty() || site == dir_name(path)) {
    walk.visit(dir_name(path), site.empty() ? deepest : 0);
  } else {
    // auditwheel puts the libraries of NAME into NAME.libs.
    std::string top = path.substr(0, path.find_first_of("/.", site.size() + 1));
    walk.visit(dir_name(path), 0);
    walk.visit(top, deepest);
    walk.visit(top + ".libs", 0);
  }
  walk.found.erase("");
  return {{walk.found.begin(), walk.found.end()}, walk.entries_left >= 0};
}

} // namespace

const PackageFiles& libraries_around(const std::string& path) {
  // A plan asks again for each library that the file needs, and for each target.
  thread_local std::map<std::string, PackageFiles> known;
  auto [entry, is_new] = known.try_emplace(cat(path, '\n', stamp_of(dir_name(path))));
  if (is_new)
    entry->second = look_around(real_path(path));
  return entry->second;
}

} // namespace cudashim
