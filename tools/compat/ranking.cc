// The order in which targets are tried. The release comes first, so that neither the order of
// imports nor that of roots decides on it. Only then does it matter where a copy lies.
#include "base/files.h"
#include "compat/planner.h"

namespace cudashim {
namespace {

// Newer releases come before older ones, since only those can have every function.
int distance(const Span& wanted, const Span& offered) {
  int steps =
      (offered.first.major - wanted.first.major) * 100 + offered.first.minor - wanted.first.minor;
  return steps >= 0 ? steps : 10000 - steps;
}

bool is_from_toolkit(const Family* family) {
  return family && family->versioning == Versioning::toolkit;
}

// Whether the process has another of the toolkit's libraries from the same install.
bool is_in_use(const loader::LinkMap& map, const Library& library) {
  return is_from_toolkit(library.family) && library.install &&
         ranges::any_of(map.objects(), [&](const loader::Object& object) {
           return has(library.install->library_folders, dir_name(object.file.path)) &&
                  is_from_toolkit(family_of(object.file.soname));
         });
}

} // namespace

std::string home_of(const Library& library) {
  return library.install ? library.install->root : dir_name(library.path());
}

void rank_targets(std::vector<Library>& targets, const std::string& name,
                  const loader::LinkMap& map, const RequiredSymbols& required,
                  const Preferences& preferences) {
  if (targets.size() < 2)
    return;
  auto is_favoured = [&](const Library& library) {
    return home_of(library) == preferences.favourite;
  };
  auto rank_of = [&](const Library& library) {
    bool is_same = is_same_library(name, library);
    bool is_own = library.family && preferences.packages && preferences.packages->is_own(library);
    bool lacks = is_same && library.family && preferences.packages &&
                 ranges::count(targets, library.soname, &Library::soname) > 1 &&
                 preferences.packages->lacks_for_some(map, library);
    bool has_favoured_copy = ranges::any_of(targets, [&](const Library& other) {
      return other.soname == library.soname && is_favoured(other);
    });
    return std::tuple(!is_same || is_for_another_major(required, library), !has_favoured_copy,
                      is_same ? -1 : distance(releases_of(name), releases_of(library.soname)),
                      map.find_file(library.path()) == loader::nobody, lacks,
                      !has(preferences.of_packages, library.path()), !is_own, !is_favoured(library),
                      !is_in_use(map, library));
  };
  // Equals keep the order of their installs.
  std::multimap<decltype(rank_of(targets[0])), Library> ranked;
  for (const Library& library : targets)
    ranked.emplace(rank_of(library), library);
  targets.clear();
  for (auto& [rank, library] : ranked)
    targets.push_back(std::move(library));
}

} // namespace cudashim
