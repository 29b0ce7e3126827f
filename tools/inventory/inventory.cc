#include "inventory/inventory.h"

#include "base/files.h"

#include <algorithm>
#include <sys/stat.h>

namespace cudashim {
namespace {

bool is_file_of(const std::string& name, const std::string& stem) {
  return name.starts_with(stem) && stem_of(name) == stem &&
         (name.ends_with(".so") || contains(name, ".so.") || name == stem);
}

std::string why_barred(const std::string& path, const Install* install) {
  struct stat folder;
  if (install && !install->named && stat(dir_name(path).c_str(), &folder) == 0 &&
      (folder.st_mode & S_IWOTH))
    return "anyone can write to its folder";
  return "";
}

std::string why_library_barred(const Library& library) {
  std::string folder = base_name(dir_name(real_path(library.path())));
  if (!library.file.ok())
    return library.file.problem;
  if (library.file.is_program)
    return "it is a program";
  if (folder == "stubs")
    return "it is a stub, meant for linking only";
  if (library.family && library.family->versioning == Versioning::driver &&
      folder.ends_with("compat"))
    return "it is a forward-compatibility driver, which only some GPUs accept";
  return why_barred(library.path(), library.install);
}

} // namespace

std::string Library::version() const {
  return family && releases.known() ? describe_release(*family, releases) : soname;
}

const std::vector<Install>& Inventory::installs() {
  if (!installs_)
    installs_ = find_installs(surroundings_);
  return *installs_;
}

const Strings& Inventory::listing(const std::string& folder) {
  auto [entry, is_new] = listings_.try_emplace(folder);
  if (is_new)
    entry->second = list_folder(folder);
  return entry->second;
}

std::vector<Library> Inventory::versions_in(const std::string& folder, const Install* install,
                                            const std::string& stem) {
  std::vector<Library> found;
  const Strings& names = listing(folder);
  for (auto name = std::lower_bound(names.begin(), names.end(), stem);
       name != names.end() && name->starts_with(stem); ++name) {
    if (!is_file_of(*name, stem))
      continue;
    std::string path = cat(folder, '/', *name);
    auto twin = std::find_if(found.begin(), found.end(),
                             [&path](const Library& seen) { return same_file(seen.path(), path); });
    // Of a file's several names, the one that is its soname is the one that users know.
    if (twin == found.end())
      found.push_back(describe(path, install));
    else if (*name == twin->soname || (twin->file.soname.empty() && twin->path().ends_with(".so")))
      *twin = describe(path, install);
  }
  std::stable_partition(found.begin(), found.end(), [](const Library& library) {
    return base_name(library.path()) == library.soname;
  });
  return found;
}

const std::vector<Library>& Inventory::versions_of(const std::string& name) {
  std::string stem = stem_of(name);
  auto [entry, is_new] = versions_.try_emplace(stem);
  std::vector<Library>& found = entry->second;
  if (!is_new)
    return found;
  for (const Install& install : installs())
    for (const std::string& folder : install.library_folders)
      for (Library& library : versions_in(folder, &install, stem))
        if (std::none_of(found.begin(), found.end(), [&library](const Library& seen) {
              return same_file(seen.path(), library.path());
            }))
          found.push_back(std::move(library));
  return found;
}

std::vector<Program> Inventory::copies_of(const std::string& program) {
  std::vector<Program> found;
  const Tool* tool = tool_of(program);
  for (const Install& install : installs()) {
    for (const std::string& folder : install.tool_folders) {
      std::string path = cat(folder, '/', base_name(program));
      if (!is_file(path) || std::any_of(found.begin(), found.end(), [&path](const Program& seen) {
            return same_file(seen.path, path);
          }))
        continue;
      Span toolkits;
      if (tool) {
        std::string version = packaged_version(install, tool->wheel, tool->conda_package, toolkits);
        toolkits = parse_span(version).narrowed(toolkits_near(path, &install, nullptr));
      }
      found.push_back({path, &install, toolkits, is_executable(path), why_barred(path, &install)});
    }
  }
  return found;
}

Library Inventory::describe(const std::string& path, const Install* install) {
  Library library{elf::read(path)};
  library.soname = library.file.soname.empty() ? base_name(path) : library.file.soname;
  library.family = family_of(library.soname);
  library.install = install;
  library.barred = why_library_barred(library);
  if (!library.family || library.family->versioning == Versioning::driver)
    return library;

  const Family& family = *library.family;
  library.toolkits = toolkits_of(library.soname);
  for (const std::string& needed : library.file.needed)
    library.toolkits = library.toolkits.narrowed(toolkits_of(needed).whole_majors());
  Span packaged_for;
  std::string version = suffix_of(real_path(path));
  if (std::string packaged =
          install ? packaged_version(*install, family.wheel, family.conda_package, packaged_for)
                  : "";
      !contains(version, "."))
    version = packaged;
  library.toolkits = library.toolkits.narrowed(packaged_for);

  if (family.versioning == Versioning::own) {
    library.releases = releases_of(library.soname).narrowed(parse_span(version));
    return library;
  }
  // Only these have the toolkit's number in their own: cuBLAS 11.4 came with CUDA 11.2.
  if (family.id == "cudart" || family.id == "nvrtc" || family.id == "nvJitLink")
    library.toolkits = library.toolkits.narrowed(parse_span(version));
  library.releases = library.toolkits =
      library.toolkits.narrowed(toolkits_near(path, install, &family));
  return library;
}

// The version of the wheel or conda package. `toolkits` gets the major that a wheel is built for.
std::string Inventory::packaged_version(const Install& install, const std::string& wheel,
                                        const std::string& conda_package, Span& toolkits) {
  std::string name = install.kind == "conda" ? conda_package : wheel;
  if (install.kind == "wheels")
    std::replace(name.begin(), name.end(), '-', '_');
  else if (install.kind != "conda")
    return "";
  Strings versions;
  Span built_for;
  for (const std::string& entry :
       listing(install.root + (install.kind == "conda" ? "/conda-meta" : ""))) {
    if (name.empty() || !entry.starts_with(name))
      continue;
    Strings parts = split(entry.substr(name.size()), '-');
    if (parts.size() < 2 || !parse_span(parts[1]).known() ||
        !(parts[0].empty() || parts[0].starts_with("_cu")))
      continue;
    versions.push_back(parts[1]);
    built_for = parts[0].empty() ? Span{} : parse_span(parts[0].substr(3));
  }
  // With wheels for two majors side by side, the names do not tell which one a file came from.
  if (versions.size() != 1)
    return "";
  toolkits = built_for;
  return versions[0];
}

// The toolkit that a file was installed with, where its neighbours agree on one.
Span Inventory::toolkits_near(const std::string& path, const Install* install,
                              const Family* family) {
  if (install && install->kind == "wheels") {
    // Each wheel has its own version, so only the folder of CUDA 13's says anything.
    std::string component = base_name(dir_name(dir_name(path)));
    return component.starts_with("cu") ? parse_span(component.substr(2)) : Span{};
  }
  std::vector<Span> seen;
  auto add = [&seen](const Span& span) {
    if (span.known() && std::find(seen.begin(), seen.end(), span) == seen.end())
      seen.push_back(span);
  };
  Strings folders = family || !install ? Strings{dir_name(path)} : install->library_folders;
  for (const std::string& folder : folders)
    for (const std::string& name : listing(folder))
      if (name.starts_with("libnvrtc-builtins.so.") ||
          (name.starts_with("libcudart.so.") && split(suffix_of(name), '.').size() == 3))
        add(parse_span(suffix_of(name)));
  if (Span ignored; install && install->kind == "conda")
    for (const char* package : {"cudatoolkit", "cuda-version"})
      add(parse_span(packaged_version(*install, "", package, ignored)));
  return seen.size() == 1 ? seen[0] : Span{};
}

Library Inventory::library_at(const std::string& path) {
  for (const Install& install : installs())
    for (const std::string& folder : install.library_folders)
      if (same_file(folder, dir_name(path)))
        return describe(path, &install);
  return describe(path, nullptr);
}

std::optional<Library> Inventory::sibling(const Library& library, const std::string& soname) {
  Strings folders{dir_name(library.path())};
  if (library.install)
    for (const std::string& folder : library.install->library_folders)
      add_unique(folders, folder);
  for (const std::string& folder : folders)
    for (Library& found : versions_in(folder, library.install, stem_of(soname)))
      if (found.soname == soname && found.barred.empty())
        return std::move(found);
  return std::nullopt;
}

std::vector<Library> Inventory::parts_of(const Library& library) {
  std::string folder = dir_name(library.path());
  Strings stems;
  for (const std::string& name : listing(folder))
    if (library.family && family_of(name) == library.family &&
        stem_of(name) != stem_of(library.soname))
      add_unique(stems, stem_of(name));
  std::vector<Library> parts;
  for (const std::string& stem : stems)
    for (Library& part : versions_in(folder, library.install, stem))
      if (part.barred.empty() && part.releases.overlaps(library.releases))
        parts.push_back(std::move(part));
  return parts;
}

} // namespace cudashim
