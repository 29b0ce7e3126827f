#include "explain/explain.h"

#include "base/files.h"
#include "inventory/builds.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// Whether `copy` is installed with `requester`, or with a library that only its CUDA major has.
bool came_with(const LinkMap& map, const elf::File& requester, const elf::File& copy) {
  Strings folders = map.run_path(requester);
  for (const std::string& name : requester.needed)
    if (int other = map.find(name); other != loader::nobody && toolkits_of(name).known() &&
                                    !depends_on_major(family_of(name), toolkits_of(name)))
      folders.push_back(dir_name(map.file(other).path));
  return has_file(folders, dir_name(copy.path));
}

// Whether a redirect has already moved `requester` to the major of `copy`.
bool is_redirected_to(const LinkMap& map, const elf::File& requester, const Library& copy) {
  return ranges::any_of(requester.needed, [&](const auto& name) {
    int object = map.find(name);
    return object != loader::nobody && is_alias_or_guide(map.file(object)) &&
           !map.file(object).needed.empty() &&
           toolkits_of(map.file(object).needed[0]).whole_majors().overlaps(copy.toolkits);
  });
}

Fix way_to_own_major(const LinkMap& map, Inventory& inventory, const Library& copy,
                     const Span& wanted) {
  for (const Library& other : inventory.versions_of(copy.soname))
    if (Span built_for = with_toolkits(inventory, other).toolkits;
        other.soname == copy.soname && other.excluded.empty() && built_for.overlaps(wanted) &&
        built_for != toolkits_of(copy.soname))
      return way_to(other.path(), copy.path(), map);
  return phrase("install {} for CUDA {}", copy.family->title, to_string(wanted));
}

} // namespace

void check_majors(const LinkMap& map, Inventory& inventory, Findings& findings) {
  for (int requester = 0; requester < std::ssize(map.objects()); ++requester) {
    const elf::File& file = map.file(requester);
    Span wanted = linked_toolkits(file);
    for (const std::string& name :
         wanted.known() && !is_alias_or_guide(file) ? file.needed : Strings{}) {
      int object = map.find(name);
      if (object == loader::nobody || !depends_on_major(family_of(name), toolkits_of(name)) ||
          is_alias_or_guide(map.file(object)) || came_with(map, file, map.file(object)) ||
          ranges::any_of(findings, [&name](const Finding& told) { return told.name == name; }))
        continue;
      Library copy = with_toolkits(inventory, inventory.library_at(map.file(object).path));
      if (!copy.family || wanted.overlaps(copy.toolkits) || is_redirected_to(map, file, copy))
        continue;
      findings.push_back(
          suspect(name, phrase("{} gets {} from another CUDA major", base_name(file.path), name),
                  Cause(CauseId::mixed_install,
                        {"it is built for CUDA {built_for}, but {} is for CUDA {copy_for}", wanted,
                         describe_origin(copy.path(), map), copy.toolkits.whole_majors()},
                        {way_to_own_major(map, inventory, copy, wanted)}),
                  {Relation::needed, map.chain(requester)}));
      findings.back().matters = "that copy may need a newer driver or GPU, or lack functions";
      findings.back().installed = {copy.path()};
    }
  }
}

} // namespace cudashim
