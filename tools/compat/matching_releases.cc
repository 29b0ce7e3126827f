#include "base/files.h"
#include "compat/objections.h"

namespace cudashim {
namespace {

// A family's parts are one group. So are cuBLAS and cuBLASLt, which take each other's handles.
std::string release_group(const Family* family) {
  if (!family || family->versioning == Versioning::driver)
    return "";
  return family->leader.empty() ? family->id : family->leader;
}

// Before CUDA 11, NVRTC opens its builtins without a version, and takes any that it finds.
constexpr int first_with_versioned_builtins = 11;

Judgement mismatch(const Library& target, const Library& other) {
  bool exactly = !full_version(target).empty() && !full_version(other).empty();
  if (!exactly && target.releases.overlaps(other.releases))
    return {Verdict::unknown,
            {"it may be of another release than {conflicts_with}; they must match", other.path()},
            phrase("it may be of another release than {}; they must match", other.soname)};
  std::string ours = exactly ? full_version(target) : target.version();
  std::string theirs = exactly ? full_version(other) : other.version();
  return {Verdict::unsafe,
          {"it is {target_release} but {conflicts_with} is {other_release}; they must match", ours,
           other.path(), theirs},
          phrase("it is {} but {} is {}; they must match", ours, other.soname, theirs)};
}

// A CUDA library that the process takes from elsewhere must have all that the target imports.
Judgement judge_dependencies(const loader::LinkMap& map, const Library& target) {
  for (const std::string& name : target.file.needed) {
    int held = family_of(name) ? map.find(name) : loader::nobody;
    if (held == loader::nobody ||
        same_file(dir_name(map.file(held).path), dir_name(target.path())) ||
        map.file(held).soname != name || !target_behind(map.file(held)).empty())
      continue;
    Strings lacking = Exports(map.file(held).path).lacking(imports_from(target.path(), name));
    if (!lacking.empty())
      return {Verdict::unsafe,
              {"it needs {lacking}, which this process's {soname} lacks: {conflicts_with}",
               join_some(lacking, 3), name, map.file(held).path},
              phrase("the {} of this process lacks {}", name, join_some(lacking, 1))};
  }
  return {};
}

} // namespace

bool leads_its_group(const std::string& name) {
  const Family* family = family_of(name);
  return release_group(family).empty() ||
         (release_group(family) == family->id && stem_of(name) == family->stems[0]);
}

Judgement judge_beside_loaded(const loader::LinkMap& map, Inventory& inventory,
                              const RequiredSymbols& required, const Library& target) {
  std::string group = release_group(target.family);
  for (const loader::Object& object : map.objects()) {
    const std::string& soname = object.file.soname;
    if (group.empty() || release_group(family_of(soname)) != group ||
        are_versions_of_one(soname, target.soname))
      continue;
    // A member counts if it serves the program's release, under its own name or an alias's, or if
    // the target itself would call it.
    bool counts = releases_of(soname).overlaps(releases_of(target.soname));
    for (const std::string& name : object.names)
      counts = counts ||
               (!contains(name, "/") && releases_of(name).overlaps(releases_of(required.wanted)));
    if (!counts)
      continue;
    std::string behind = target_behind(object.file);
    Library member = inventory.library_at(behind.empty() ? object.file.path : behind);
    if (!is_same_release(target, member))
      return mismatch(target, member);
  }
  Judgement unfit = judge_compiler_and_linker(map, inventory, required, target);
  return unfit.verdict == Verdict::exact ? judge_dependencies(map, target) : unfit;
}

std::vector<std::pair<std::string, Library>> late_parts_of(Inventory& inventory,
                                                           const Library& library) {
  const Family* family = library.family;
  std::vector<std::pair<std::string, Library>> late_parts;
  if (!family || !family->is(trait::opens_parts) || stem_of(library.soname) != family->stems[0])
    return late_parts;
  for (const Library& part : inventory.parts_of(library)) {
    bool unversioned =
        !family->builtins.empty() && library.releases.last.major < first_with_versioned_builtins;
    if (is_same_release(library, part))
      late_parts.emplace_back(unversioned ? stem_of(part.soname) + ".so" : part.soname, part);
  }
  return late_parts;
}

} // namespace cudashim
