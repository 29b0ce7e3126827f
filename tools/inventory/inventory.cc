// Lists the copies of a library or tool in every install, and works out the release of each. The
// soname gives a first span. The libraries that it links to, its file's name, its package and its
// neighbours then narrow that span.
#include "inventory/inventory.h"

#include "base/files.h"
#include "inventory/builds.h"
#include "inventory/timeout.h"

#include <set>
#include <sys/stat.h>

namespace cudashim {
namespace {

// A wheel that bundles a library puts eight hexadecimal digits into its file's name.
bool is_hashed(const std::string& name, const std::string& stem) {
  std::string rest = stem_of(name).substr(stem.size());
  return rest.size() == 9 && rest[0] == '-' &&
         rest.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

bool is_file_of(const std::string& name, const std::string& stem) {
  // A name such as libx.so.bak is one that somebody has switched off.
  return name.starts_with(stem) && (stem_of(name) == stem || is_hashed(name, stem)) &&
         (name.ends_with(".so") || is_digit(suffix_of(name)[0]) || name == stem);
}

bool is_new_file(std::set<std::pair<dev_t, ino_t>>& seen, const std::string& path) {
  struct stat status;
  return stat(path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second;
}

} // namespace

Inventory::Inventory(Surroundings surroundings)
    : surroundings_(std::move(surroundings)),
      budget_(search_timeout(surroundings_.environment), surroundings_.heartbeat) {}

std::string Library::version() const {
  return family && releases.known() ? describe_release(*family, releases) : soname;
}

const std::vector<Install>& Inventory::installs() {
  if (!installs_)
    installs_ = find_installs(surroundings_, budget_);
  return *installs_;
}

const Strings& Inventory::listing(const std::string& folder) {
  auto [entry, is_new] = listings_.try_emplace(folder);
  if (is_new)
    entry->second = list_folder(folder);
  return entry->second;
}

void Inventory::list_library_folders() {
  std::vector<Budget::Visit<std::pair<std::string, Strings>>> visits;
  for (const Install& install : installs())
    for (const std::string& folder : install.library_folders)
      if (listings_.try_emplace(folder).second)
        visits.push_back({folder, [folder] { return std::pair(folder, list_folder(folder)); }});
  for (auto& [folder, names] : budget_.run(std::move(visits)))
    listings_[folder] = std::move(names);
}

// Files are checked under the time limit too, because a link may lead into a dead mount.
Strings Inventory::reachable(const Strings& paths) {
  std::vector<Budget::Visit<std::string>> visits;
  for (const std::string& path : paths)
    visits.push_back(
        {path, [path] { return is_file(path) || is_dangling_link(path) ? path : ""; }});
  Strings found = budget_.run(std::move(visits));
  std::erase(found, "");
  return found;
}

std::vector<Library> Inventory::versions_in(const std::string& folder, const Install* install,
                                            const std::string& stem) {
  Strings paths;
  const Strings& names = listing(folder);
  for (auto name = ranges::lower_bound(names, stem); name != names.end() && name->starts_with(stem);
       ++name)
    if (is_file_of(*name, stem))
      paths.push_back(cat(folder, '/', *name));
  std::vector<Library> found;
  for (const std::string& path : reachable(paths)) {
    auto twin = ranges::find_if(
        found, [&path](const Library& seen) { return same_file(seen.path(), path); });
    // Of a file's several names, the one that is its soname is the one that users know.
    if (twin == found.end())
      found.push_back(describe(path, install));
    else if (base_name(path) == twin->soname ||
             (twin->file.soname.empty() && twin->path().ends_with(".so")))
      *twin = describe(path, install);
  }
  // Most get the digits in their soname too, and are then another library.
  std::erase_if(found, [&stem](const Library& library) {
    return is_hashed(base_name(library.path()), stem) && stem_of(library.soname) != stem;
  });
  ranges::stable_partition(
      found, [](const Library& library) { return base_name(library.path()) == library.soname; });
  return found;
}

const std::vector<Library>& Inventory::versions_of(const std::string& name) {
  std::string stem = stem_of(name);
  auto [entry, is_new] = versions_.try_emplace(stem);
  std::vector<Library>& found = entry->second;
  if (!is_new)
    return found;
  list_library_folders();
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const Install& install : installs())
    for (const std::string& folder : install.library_folders)
      for (Library& library : versions_in(folder, &install, stem))
        if (is_new_file(seen, library.path()))
          found.push_back(std::move(library));
  return found;
}

std::vector<Program> Inventory::copies_of(const std::string& program) {
  std::map<std::string, const Install*> owners;
  Strings paths;
  for (const Install& install : installs()) {
    for (const std::string& folder : install.tool_folders) {
      paths.push_back(cat(folder, '/', base_name(program)));
      owners.emplace(paths.back(), &install);
    }
  }
  std::vector<Program> found;
  std::set<std::pair<dev_t, ino_t>> seen;
  const Tool* tool = tool_of(program);
  for (const std::string& path : reachable(paths)) {
    if (!is_file(path) || !is_new_file(seen, path))
      continue;
    const Install* install = owners[path];
    Span toolkits;
    if (tool)
      toolkits = parse_span(packaged_version(*install, tool->wheel, tool->conda_package))
                     .narrowed(toolkits_near(path, install, nullptr));
    found.push_back(
        {path, install, toolkits, is_executable(path), why_place_is_excluded(path, install)});
  }
  return found;
}

Strings Inventory::libdevices() {
  Strings found;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const Install& install : installs())
    for (const std::string& path : install.libdevices)
      if (is_new_file(seen, path))
        found.push_back(path);
  return found;
}

Library Inventory::describe(const std::string& path, const Install* install) {
  Library library{elf::read(path)};
  library.soname = library.file.soname.empty() ? base_name(path) : library.file.soname;
  // TensorRT gives the parts that it opens by their file's name a soname that nothing can link to.
  if (!contains(library.soname, ".so") && family_of(path))
    library.soname = base_name(path);
  library.family = family_of(library.soname);
  library.install = install;
  library.excluded = why_library_is_excluded(library.file, library.family);
  for (const auto& [unfit, why] : surroundings_.unfit)
    if (same_file(unfit, path))
      library.excluded = why;
  if (library.excluded.empty()) {
    library.excluded = why_place_is_excluded(path, install);
    library.excluded_for_place = !library.excluded.empty();
  }
  if (!library.family || library.family->versioning == Versioning::driver)
    return library;

  const Family& family = *library.family;
  library.toolkits = toolkits_of(library.soname).narrowed(linked_toolkits(library.file));
  Span packaged_for;
  std::string version = suffix_of(real_path(path));
  // A file that is named just as its soname tells nothing: every 11.x has libcudart.so.11.0.
  if (std::string packaged =
          install ? packaged_version(*install, family.wheel, family.conda_package, &packaged_for)
                  : "";
      !contains(version, ".") || version == suffix_of(library.soname))
    version = packaged;
  if (version.empty())
    version = version_of_moved(path, family);
  library.toolkits = library.toolkits.narrowed(packaged_for);
  library.full_version = family.is(trait::build_number) && split(version, '.').size() > 3
                             ? version.substr(0, version.rfind('.'))
                             : version;

  if (family.versioning == Versioning::own) {
    library.releases = releases_of(library.soname).narrowed(parse_span(version));
    return library;
  }
  if (family.is(trait::toolkit_numbers))
    library.toolkits = library.toolkits.narrowed(parse_span(version));
  library.releases = library.toolkits =
      library.toolkits.narrowed(toolkits_near(path, install, &family));
  return library;
}

// The version of the wheel or conda package. `toolkits` gets the major that a wheel is built for.
std::string Inventory::packaged_version(const Install& install, const std::string& wheel,
                                        const std::string& conda_package, Span* toolkits) {
  const PackageList& installed = packages_of(install);
  const std::string& name = install.kind == "conda" ? conda_package : wheel;
  auto is_it = [&name](const Package& one) {
    return one.name == name || (!one.is_conda() && one.name.starts_with(name + "-cu") &&
                                is_digit(one.name[name.size() + 3]));
  };
  // With wheels for two majors side by side, the names do not tell which one a file came from.
  if (ranges::count_if(installed, is_it) != 1)
    return "";
  const Package& package = *ranges::find_if(installed, is_it);
  if (toolkits && package.name != name)
    *toolkits = parse_span(package.name.substr(name.size() + 3));
  return package.version;
}

// The version of a wheel that has lost a file of this name and of exactly this size.
std::string Inventory::version_of_moved(const std::string& path, const Family& family) {
  struct stat status;
  for (const Install& install : installs())
    if (install.kind == "wheels" && !packaged_version(install, family.wheel, "").empty())
      for (const OwnedFile& file :
           packages().files_named(base_name(path), packages_of(install), {family.wheel}))
        if (!is_file(file.path) && stat(path.c_str(), &status) == 0 && file.size == status.st_size)
          return file.package.version;
  return "";
}

// The toolkit that a file was installed with, where its neighbours agree on one.
Span Inventory::toolkits_near(const std::string& path, const Install* install,
                              const Family* family) {
  if (install && install->kind == "wheels") {
    // Each wheel has its own version, so only a folder such as nvidia/cu13 tells.
    std::string component = base_name(dir_name(dir_name(path)));
    return component.starts_with("cu") ? parse_span(component.substr(2)) : Span{};
  }
  std::vector<Span> seen;
  auto add = [&seen](const Span& span) {
    if (span.known() && ranges::find(seen, span) == seen.end())
      seen.push_back(span);
  };
  Strings folders = family || !install ? Strings{dir_name(path)} : install->library_folders;
  for (const std::string& folder : folders)
    for (const std::string& name : listing(folder))
      if (name.starts_with("libnvrtc-builtins.so.") ||
          (name.starts_with("libcudart.so.") && split(suffix_of(name), '.').size() == 3))
        add(parse_span(suffix_of(name)));
  if (install && install->kind == "conda")
    for (const char* package : {"cudatoolkit", "cuda-version"})
      add(parse_span(packaged_version(*install, "", package)));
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
      if (found.soname == soname && found.excluded.empty())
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
      if (part.excluded.empty() && part.releases.overlaps(library.releases))
        parts.push_back(std::move(part));
  return parts;
}

} // namespace cudashim
