// Healthy programs ask for much that they can do without. To tell such a probe from a failure, this
// looks at who asks, at the names that are written into it, and at what else it has opened.
#include "explain/explain.h"

#include "base/files.h"
#include "catalog/families.h"
#include "catalog/frameworks.h"
#include "inventory/layouts.h"

#include <cstring>

namespace cudashim {
namespace {

const Strings other_vendors_tools{"rocminfo", "rocm-smi", "amd-smi", "hipconfig",
                                  "xpu-smi",  "hl-smi",   "npu-smi", "rocm_agent_enumerator"};
// The platform and ctypes.util modules try these, and have an answer without them.
const Strings pythons_inquiries{"uname", "file", "lsb_release", "ldconfig", "ld", "objdump"};

bool is_in_package(const std::string& path, const std::string& package) {
  std::string packages = packages_folder_of(path);
  return !packages.empty() && path.starts_with(cat(packages, '/', package));
}

std::string why_add_on(const loader::Missing& missing, const loader::LinkMap& map) {
  const std::string& requester = map.file(missing.requester).path;
  // A package asks through its own libraries, or through ctypes once some of those are loaded.
  bool through_ctypes = base_name(requester).starts_with("_ctypes.");
  for (const FrameworkKind& row : framework_kinds()) {
    auto is_its_own = [&](const loader::Object& object) {
      if (const Family* family = family_of(missing.name);
          through_ctypes && family && has(row.early_add_ons, family->id)) {
        std::string packages = packages_folder_of(object.file.path);
        return !packages.empty() && is_folder(cat(packages, '/', row.package));
      }
      return (through_ctypes || object.file.path == requester) &&
             is_in_package(object.file.path, row.package);
    };
    if (has(row.add_ons, stem_of(missing.name)) && ranges::any_of(map.objects(), is_its_own))
      return phrase("{} looks for this add-on at every start", row.title);
  }
  return "";
}

bool is_packaged(const elf::File& library) {
  return !packages_folder_of(library.path).empty() ||
         has({"libomp", "libiomp5", "libgomp"}, stem_of(library.path)) ||
         (!library.is_program && is_folder(dir_name(library.path) + "/../conda-meta"));
}

// A name outside CUDA is optional if a packaged library has it written in and opens it by itself.
// Wheels, conda's packages and OpenMP link to all that they really need.
std::string why_extra(const loader::Missing& missing, const loader::LinkMap& map) {
  const elf::File& requester = map.file(missing.requester);
  if (is_for_other_system(missing.name))
    return "portable programs try the names for macOS and Windows too";
  if (missing.is_needed || family_of(missing.name) || contains(missing.name, "/"))
    return "";
  if (family_of(requester.soname))
    return phrase("{} works without this plug-in", base_name(requester.path));
  if (base_name(requester.path) == "conftest")
    return "a configure script is finding out whether it is there";
  if (!is_packaged(requester) ||
      !has(elf::words_in_constants(requester.path, {missing.name}), missing.name))
    return "";
  return phrase("{} has this name built in, and does not link to it", base_name(requester.path));
}

// The catalog has only the tools that jobs commonly start, and NVIDIA ships many more.
bool may_be_of_cuda(const std::string& program) {
  std::string name = lower(base_name(program));
  return tool_of(name.substr(0, name.find('-'))) || name.starts_with("nv") ||
         contains(name, "cuda") || contains(name, "nccl") ||
         has({"ncu", "nsys", "compute-sanitizer", "cu++filt", "bin2c", "fatbinary", "tileiras",
              "trtexec", "dcgmi"},
             name) ||
         ranges::any_of(split(dir_name(program), '/'), [](const std::string& folder) {
           return folder == "cuda" || folder == "nvidia" || folder.starts_with("cuda-");
         });
}

} // namespace

bool is_for_other_system(const std::string& name) {
  return name.ends_with(".dylib") || lower(name).ends_with(".dll");
}

std::string soname_as_shipped(const std::string& soname) {
  std::string stem = stem_of(soname), suffix = suffix_of(soname),
              plain = stem.substr(0, stem.find('-'));
  return family_of(stem) || !family_of(plain)
             ? soname
             : cat(plain, ".so.", suffix.substr(0, suffix.find('.')));
}

bool are_numbered_builds(const std::string& one, const std::string& other) {
  auto without_digits = [](const std::string& path) {
    std::string stem = stem_of(path);
    std::erase_if(stem, is_digit);
    return stem;
  };
  // Python imports an extension by its one name, and tries no other.
  return dir_name(one) == dir_name(other) && stem_of(one) != stem_of(other) &&
         without_digits(one) == without_digits(other) && !contains(stem_of(one), ".") &&
         contains(base_name(one), ".so") && contains(base_name(other), ".so") &&
         !packages_folder_of(one).empty();
}

std::string why_other_build_is_meant(const loader::Load& load) {
  auto distance = [&load](const std::string& path) {
    loader::Load other = load;
    other.name = path;
    return ranges::count(other.make().missing, nullptr,
                         [](const loader::Missing& one) { return family_of(one.name); });
  };
  std::string folder = dir_name(load.name), nearest = load.name;
  std::optional<long> least;
  for (const std::string& name :
       packages_folder_of(load.name).empty() ? Strings{} : list_folder(folder)) {
    std::string path = cat(folder, '/', name);
    if (!are_numbered_builds(path, load.name))
      continue;
    least = least ? *least : distance(load.name);
    // Of builds that miss equally much, the one with the highest number is reported.
    if (long missed = distance(path);
        missed < *least || (missed == *least && strverscmp(path.c_str(), nearest.c_str()) > 0)) {
      least = missed;
      nearest = path;
    }
  }
  return nearest == load.name ? ""
         : least == 0
             ? phrase("the package also has {}, which does not need it", base_name(nearest))
             : phrase("the package also has {}, which misses no more than this build",
                      base_name(nearest));
}

void join_needs_of_build(const loader::Load& load, Findings& findings) {
  std::string folder = dir_name(load.name);
  if (packages_folder_of(load.name).empty() ||
      ranges::none_of(list_folder(folder), [&](const std::string& name) {
        return are_numbered_builds(cat(folder, '/', name), load.name);
      }))
    return;
  std::vector<Finding*> absent;
  for (Finding& finding : findings)
    if (finding.is_failure() && !family_of(finding.name) &&
        (finding.cause.id == CauseId::not_installed || finding.cause.id == CauseId::other_version))
      absent.push_back(&finding);
  for (Finding* finding : absent)
    finding->root = absent.size() > 1 ? absent[0]->name : "";
}

std::string why_optional_library(const std::vector<loader::Missing>& missing,
                                 const loader::LinkMap& map) {
  std::string why;
  for (const loader::Missing& one : missing) {
    // What is wrong with the driver is told whoever asks.
    if (const Family* family = family_of(one.name);
        family && family->versioning == Versioning::driver)
      continue;
    why = why_add_on(one, map);
    if (why.empty())
      why = why_extra(one, map);
    if (why.empty())
      return "";
  }
  return why;
}

std::string why_optional_program(const std::string& name, const std::string& program) {
  if (base_name(name) == "nvidia-smi" &&
      has({"micromamba", "mamba", "pixi", "uv"}, base_name(program)))
    return "a package manager tries it to find out whether there is a GPU";
  if (name == "hg" && base_name(program) == "cargo")
    return "cargo tries it to find out whether this is a Mercurial checkout";
  if (!base_name(program).starts_with("python"))
    return "";
  if (has(other_vendors_tools, base_name(name)))
    return "frameworks try it to find out whether there is another vendor's GPU";
  return has(pythons_inquiries, base_name(name)) ? "Python tries it to describe the system" : "";
}

std::string why_expected(const FailedLaunch& launch) {
  // What nvcc or one of CUDA's libraries starts is a part of CUDA's work.
  bool is_for_cuda =
      may_be_of_cuda(launch.name) || ranges::any_of(launch.chain, [](const std::string& path) {
        return family_of(path) || tool_of(path);
      });
  return launch.is_silenced && !is_for_cuda
             ? "the caller sends its errors to /dev/null, and so expects that it may fail"
             : "";
}

std::string name_behind_ladder(const std::string& name, const elf::File& requester) {
  const Family* family = family_of(name);
  std::string soname = soname_as_shipped(requester.soname);
  if (!family || family != family_of(soname) || !family->is(trait::opens_parts) ||
      family->versioning != Versioning::own || contains(name, "/"))
    return name;
  std::string plain = cat(stem_of(name), ".so.", suffix_of(soname));
  return name.starts_with(plain + ".") || name.ends_with(".so") ? plain : name;
}

std::string why_harmless(const std::string& name, const loader::LinkMap& map, int caller,
                         const Strings& opened) {
  std::string plain = name_behind_ladder(name, map.file(caller));
  if (plain != name && name.ends_with(".so"))
    return phrase("it has tried {} before", plain);
  if (plain != name && (map.find(plain) != loader::nobody || map.search(plain, caller).found))
    return phrase("it goes on to {}, which is there", plain);

  // Some programs try the sonames of two CUDA majors, and need exactly one of them to open.
  if (!family_of(name) || contains(name, "/") || !releases_of(name).known() || plain != name)
    return "";
  std::string versions = stem_of(name) + ".so.";
  for (const loader::Object& object : map.objects())
    if (const std::string& other = object.file.soname;
        other.starts_with(versions) && other != name && has(opened, digest(other)))
      return phrase("it has opened {} instead", other);
  for (const std::string& other : elf::words_in_constants(map.file(caller).path, {versions}))
    if (other != name && (map.find(other) != loader::nobody || map.search(other, caller).found))
      return phrase("it also knows {}, which is there", other);
  return "";
}

} // namespace cudashim
