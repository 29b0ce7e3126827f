// The library is installed, and the loader does not get to it.
#include "base/files.h"
#include "explain/missing.h"
#include "inventory/bare_name.h"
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

bool is_searched(const Case& it, const std::string& folder) {
  const auto& places = it.missing.search.places;
  return ranges::any_of(
      places, [&folder](const loader::Place& place) { return same_file(place.folder, folder); });
}

// -f, since a link of that name may be there and lead nowhere.
std::string make_link(const Case& it, const Library& library, const std::string& name) {
  std::string folder = dir_name(library.path());
  bool is_path = contains(it.missing.name, "/"), is_found = is_path || is_searched(it, folder);
  std::string place =
      is_path ? folder : folder_for_links(folder, "library-links", it.inventory.environment());
  std::string link = cat(place, '/', name);
  std::string command = is_dangling_link(link) || place != folder ? "ln -sf " : "ln -s ";
  if (place == folder)
    return cat(command, shell_quote(base_name(library.path())), ' ', shell_quote(link),
               is_found ? "" : " && " + export_first("LD_LIBRARY_PATH", folder));
  // Through a link elsewhere, $ORIGIN no longer leads to the library's neighbours.
  return phrase("mkdir -p {} && {}{} {} && {}", shell_quote(place), command,
                shell_quote(library.path()), shell_quote(link),
                export_first("LD_LIBRARY_PATH", is_found ? place : cat(place, ':', folder)));
}

Cause at_another_path(const Library& library) {
  return {"not-on-path", "it is not at that path, but at " + library.path(),
          "correct the setting that gives the program this path"};
}

std::optional<Cause> in_doubtful_place(const Case& it) {
  for (const Library& library : it.installed)
    if (library.excluded_for_place && !library.excluded.empty() &&
        library.soname == it.missing.name)
      return Cause{
          "not-on-path",
          phrase("it is at {}, where the loader does not look, and no redirect takes it since {}",
                 library.path(), library.excluded),
          phrase("if you trust it, {}, or name its folder in CUDASHIM_SEARCH",
                 export_first("LD_LIBRARY_PATH", dir_name(library.path())))};
  return std::nullopt;
}

} // namespace

std::optional<Cause> off_the_path(const Case& it) {
  bool is_path = contains(it.missing.name, "/");
  if (std::string late = is_path ? "" : found_too_late(it); !late.empty())
    return Cause{"not-on-path",
                 phrase("it is at {}, but LD_LIBRARY_PATH got that folder after the program had "
                        "started, and the loader reads it only at start",
                        late),
                 phrase("{} # before the start", export_first("LD_LIBRARY_PATH", dir_name(late)))};
  const Library* library = it.same_soname();
  if (!library)
    return in_doubtful_place(it);
  std::string folder = dir_name(library->path());
  Cause cause{"not-on-path", phrase("it is at {}, where the loader does not look", library->path()),
              export_first("LD_LIBRARY_PATH", folder)};
  if (is_path)
    cause = at_another_path(*library);
  else if (!same_file(cat(folder, '/', library->soname), library->path()))
    cause = {cause.id,
             phrase("{} is that library, but no file there has its name", library->path()),
             make_link(it, *library, library->soname)};
  else if (is_searched(it, folder))
    cause = {
        cause.id,
        phrase("it is at {} now, but the loader remembers that the folder did not exist earlier",
               library->path()),
        "start the program again"};
  // A copy elsewhere would do, but the environment is better made whole.
  if (std::optional<Cause> removed = removed_from_package(it))
    cause = {cause.id, cat(cause.why, "; ", removed->why), removed->fix};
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
    return Cause{"missing-dev-link",
                 phrase("WSL2 has {} as a copy and not a link, so the loader's cache knows only {}",
                        link, library->soname),
                 export_first("LD_LIBRARY_PATH", folder)};
  if (is_file(link))
    return Cause{"not-on-path", phrase("it is at {}, where the loader does not look", link),
                 export_first("LD_LIBRARY_PATH", folder)};
  return Cause{
      "missing-dev-link",
      phrase("{} is installed, but not the link without a version that the program asks for",
             library->path()),
      make_link(it, *library, name)};
}

} // namespace cudashim::missing
