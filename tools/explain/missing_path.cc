// The library is installed, and the loader does not get to it.
#include "base/files.h"
#include "explain/explain.h"
#include "explain/missing_causes.h"
#include "inventory/builds.h"
#include "inventory/machine.h"

namespace cudashim::missing {
namespace {

// The file that LD_LIBRARY_PATH would have led to, had the program started with today's value.
std::string found_too_late(const Case& it) {
  for (const std::string& entry : split(it.inventory.surroundings().library_path_now, ':')) {
    std::string path = cat(entry, '/', it.missing.name);
    if (elf::File file = elf::read(path);
        !entry.empty() && !has(it.map.library_path(), entry) && file.ok() && !is_stub(file))
      return path;
  }
  return "";
}

Fix make_link(const Case& it, const Library& library, const std::string& name) {
  std::string folder = dir_name(library.path());
  bool is_path = contains(it.missing.name, "/"),
       is_found = is_path || it.missing.search.includes(folder);
  std::string place =
      is_path ? folder : folder_for_links(folder, "library-links", it.inventory.environment());
  std::string link = cat(place, '/', name);
  // Through a link elsewhere, $ORIGIN no longer leads to the library's neighbours.
  if (place != folder)
    return Fix(action::Link{library.path(), link, true, true})
        .then(put_first("LD_LIBRARY_PATH", is_found ? place : cat(place, ':', folder)));
  Fix fix(action::Link{base_name(library.path()), link, is_dangling_link(link)});
  return is_found ? fix : fix.then(put_first("LD_LIBRARY_PATH", folder));
}

Cause at_another_path(const Library& library) {
  return {CauseId::not_on_path,
          {"it is not at that path, but at {file}", library.path()},
          {"correct the setting that gives the program this path"}};
}

Cause not_searched(const std::string& path) {
  return {CauseId::not_on_path,
          {"it is at {file}, where the loader does not look", path},
          {put_first("LD_LIBRARY_PATH", dir_name(path))}};
}

// The folder of `first`, and those of the CUDA libraries that it would miss in its turn.
Strings folders_for(const Library& first, const Case& it) {
  Strings folders{dir_name(first.path())}, seen;
  for (std::vector<elf::File> files{first.file}; !files.empty();) {
    elf::File file = std::move(files.back());
    files.pop_back();
    for (const std::string& name : file.needed) {
      const Family* family = family_of(name);
      if (!family || family->versioning == Versioning::driver || has(seen, name) ||
          it.map.find(name) != loader::nobody || it.map.search(name, file).found ||
          it.map.search(name, it.missing.requester).found)
        continue;
      seen.push_back(name);
      const std::vector<Library>& copies = it.inventory.versions_of(name);
      auto fits = [&](const Library& copy) {
        return copy.excluded.empty() && base_name(copy.path()) == name &&
               copy.toolkits.whole_majors().overlaps(it.toolkits);
      };
      auto copy = ranges::find_if(copies, [&](const Library& one) {
        return fits(one) && has(folders, dir_name(one.path()));
      });
      copy = copy == copies.end() ? ranges::find_if(copies, fits) : copy;
      if (copy != copies.end()) {
        add_unique(folders, dir_name(copy->path()));
        files.push_back(copy->file);
      }
    }
  }
  return folders;
}

std::optional<Cause> in_doubtful_place(const Case& it) {
  for (const Library& library : it.installed) {
    if (library.excluded_for_place && !library.excluded.empty() &&
        library.soname == it.missing.name) {
      Cause cause = not_searched(library.path());
      cause.why.add({"no redirect takes it, since {excluded_because}", library.excluded});
      cause.fixes[0].text = "if you trust it";
      cause.fixes.emplace_back("name its folder in CUDASHIM_SEARCH");
      return cause;
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Cause> off_the_path(const Case& it) {
  bool is_path = contains(it.missing.name, "/");
  if (std::string late = is_path ? "" : found_too_late(it); !late.empty()) {
    Fix fix = put_first("LD_LIBRARY_PATH", dir_name(late));
    fix.text = "before the program starts";
    return Cause(CauseId::not_on_path,
                 {"it is at {file}, but {set_too_late} got that folder after the program had "
                  "started, and the loader reads it only at start",
                  late, "LD_LIBRARY_PATH"},
                 {fix});
  }
  const Library* library = it.same_soname();
  if (!library)
    return in_doubtful_place(it);
  const std::string& path = library->path();
  Cause cause = is_path ? at_another_path(*library) : not_searched(path);
  if (!is_path && !same_file(cat(dir_name(path), '/', library->soname), path))
    cause = {
        cause.id,
        {"{file} is that library, but no file there is called {soname}", path, library->soname},
        {make_link(it, *library, library->soname)}};
  else if (!is_path && it.missing.search.includes(dir_name(path)))
    cause = {cause.id,
             {"it is at {file} now, but the loader remembers that the folder did not exist earlier",
              path},
             {"start the program again"}};
  else if (!is_path)
    cause.fixes = {put_first("LD_LIBRARY_PATH", join(folders_for(*library, it), ":"))};
  // A copy elsewhere would do, but it is better to repair the environment.
  if (std::optional<Cause> removed = removed_from_package(it))
    cause = {cause.id, cause.why.add(removed->why), removed->fixes};
  return cause;
}

std::optional<Cause> missing_dev_link(const Case& it) {
  if (!it.missing.name.ends_with(".so"))
    return std::nullopt;
  std::optional<BareName> bare = read_bare_name(it.map, it.missing);
  auto library = ranges::find_if(it.installed, [&](const Library& one) {
    return one.excluded.empty() && one.toolkits.overlaps(toolkits_in_path(it.missing.name)) &&
           (!bare || bare->allows(one));
  });
  if (library == it.installed.end())
    return std::nullopt;
  std::string name = base_name(it.missing.name), folder = dir_name(library->path());
  std::string link = cat(folder, '/', name);
  if (contains(it.missing.name, "/") && !same_file(dir_name(it.missing.name), folder))
    return at_another_path(*library);
  if (in_wsl() && same_file(folder, wsl_driver_folder) && is_file(link))
    return Cause(
        CauseId::missing_dev_link,
        {"WSL2 has {file} as a copy and not a link, so the loader's cache knows only {soname}",
         link, library->soname},
        {put_first("LD_LIBRARY_PATH", folder)});
  if (is_file(link))
    return not_searched(link);
  return Cause(CauseId::missing_dev_link,
               {"{file} is installed, but not the link without a version that the program asks for",
                library->path()},
               {make_link(it, *library, name)});
}

} // namespace cudashim::missing
