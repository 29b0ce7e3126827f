#include "compat/sets.h"

#include "base/files.h"
#include "compat/alias_design.h"
#include "compat/jit.h"

namespace cudashim {
namespace {

// A family's own parts always form a set. cuBLAS and cuBLASLt even take each other's handles.
std::string set_of(const Family* family) {
  if (!family || family->versioning == Versioning::driver)
    return "";
  return family->id == "cublasLt" ? "cublas" : family->id;
}

// Before CUDA 11, NVRTC opens its builtins without a version, and takes any that it finds.
constexpr int first_with_versioned_builtins = 11;

Judgement mixed(const Library& target, const Library& other) {
  bool known_apart = !target.releases.overlaps(other.releases) ||
                     (!full_version(target).empty() && !full_version(other).empty());
  return {known_apart ? Verdict::unsafe : Verdict::unknown,
          phrase("it must be of one release with {}, which this process takes, and {}",
                 other.path(), known_apart ? "is not" : "nothing shows that it is")};
}

// The target's own imports, from a CUDA library that the process already takes from elsewhere.
std::optional<Judgement> judge_dependencies(const loader::LinkMap& map, const Library& target) {
  for (const std::string& name : target.file.needed) {
    int held = family_of(name) ? map.find(name) : loader::nobody;
    if (held == loader::nobody ||
        same_file(dir_name(map.file(held).path), dir_name(target.path())) ||
        map.file(held).soname != name || !target_behind(map.file(held)).empty())
      continue;
    Strings lacking = Exports(map.file(held).path).lacking(imports_from(target.path(), name));
    if (!lacking.empty())
      return Judgement{Verdict::unsafe,
                       phrase("it needs {}, and this process takes {} from {}, which lacks that",
                              join_some(lacking, 3), name, map.file(held).path)};
  }
  return std::nullopt;
}

} // namespace

bool leads_its_set(const std::string& name) {
  const Family* family = family_of(name);
  return set_of(family).empty() ||
         (set_of(family) == family->id && stem_of(name) == family->stems[0]);
}

std::optional<Judgement> judge_company(const loader::LinkMap& map, Inventory& inventory,
                                       const Use& use, const Library& target) {
  std::string set = set_of(target.family);
  for (const loader::Object& object : map.objects()) {
    const std::string& soname = object.file.soname;
    if (set.empty() || set_of(family_of(soname)) != set ||
        stem_of(soname) == stem_of(target.soname))
      continue;
    // A member counts if it serves the program's release, under its own name or an alias's, or if
    // the target itself would call it.
    bool counts = releases_of(soname).overlaps(releases_of(target.soname));
    for (const std::string& name : object.names)
      counts =
          counts || (!contains(name, "/") && releases_of(name).overlaps(releases_of(use.wanted)));
    if (!counts)
      continue;
    std::string behind = target_behind(object.file);
    Library member = inventory.library_at(behind.empty() ? object.file.path : behind);
    if (!is_same_release(target, member))
      return mixed(target, member);
  }
  if (std::optional<Judgement> unfit = judge_compiler_and_linker(map, inventory, use, target))
    return unfit;
  return judge_dependencies(map, target);
}

std::vector<Companion> companions_of(Inventory& inventory, const Library& library) {
  const Family* family = library.family;
  std::vector<Companion> companions;
  if (!family || (family->id != "cudnn" && family->id != "nvrtc") ||
      stem_of(library.soname) != family->stems[0])
    return companions;
  for (Library& part : inventory.parts_of(library)) {
    bool unversioned =
        family->id == "nvrtc" && library.releases.last.major < first_with_versioned_builtins;
    if (is_same_release(library, part))
      companions.push_back(
          {unversioned ? stem_of(part.soname) + ".so" : part.soname, std::move(part)});
  }
  return companions;
}

} // namespace cudashim
