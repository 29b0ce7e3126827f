// Finds installs in two rounds, each within the time limit. The first turns the process's paths and
// the catalog's patterns into places. The second reads the layout of each place. A folder that
// several installs have stays with the first.
#include "inventory/layouts.h"

#include "base/files.h"
#include "catalog/layouts.h"
#include "inventory/machine.h"

#include <set>

namespace cudashim {
namespace {

enum class Role { root, libraries, tools };

struct Place {
  Role role;
  std::string path;
  bool named = false, searched = false, foreign = false;
};
using Places = std::vector<Place>;

Places as_foreign_roots(const Strings& paths) {
  Places places;
  for (const std::string& path : paths)
    places.push_back({.role = Role::root, .path = path, .foreign = true});
  return places;
}

// The system's own prefixes come late, through the loader's folders and PATH.
bool is_system_prefix(const std::string& prefix) {
  return prefix == "/" || prefix == "/usr" || prefix == "/usr/local";
}

Strings conda_siblings(const std::string& prefix) {
  if (!is_folder(prefix + "/conda-meta"))
    return {};
  std::string base = base_name(dir_name(prefix)) == "envs" ? dir_name(dir_name(prefix)) : prefix;
  Strings siblings = expand_pattern(base, "envs/*");
  if (is_folder(base + "/conda-meta"))
    siblings.push_back(base);
  return siblings;
}

// Modules keep releases side by side, as /apps/cuda/11.8 and /apps/cuda/12.4.
Strings release_siblings(const std::string& root) {
  bool is_release = parse_span(base_name(root)).known();
  return is_release && contains(lower(base_name(dir_name(root))), "cud")
             ? expand_pattern(dir_name(root), "*.*")
             : Strings{};
}

// Lists the places. It touches no file itself, because that may hang: `visits` do, under the limit.
class PlaceList {
public:
  explicit PlaceList(const Surroundings& around) : around_(around) {
    for (const std::string& root : around.named_roots)
      add({Role::root, root, true});
    for (const std::string& folder : entries("PATH"))
      if (!is_windows_folder(folder))
        path_.push_back(folder);
    if (around.use_defaults)
      add_own_environment();
    for (const std::string& folder : around.library_folders)
      add({Role::libraries, folder.empty() ? "." : folder, false, true});
    if (around.use_defaults)
      add_machine();
    for (const std::string& folder : path_)
      if (folder.starts_with('/'))
        add({Role::tools, folder, false, true});
    if (around.use_defaults)
      add_other_environments();
  }

  std::vector<Budget::Visit<Places>> visits;

private:
  Strings entries(const char* variable) const {
    return split(value_of(around_.environment, variable), ':');
  }
  void add(const Place& place) {
    if (!place.path.empty())
      visits.push_back({place.path, [place] { return Places{place}; }});
  }
  void add_roots(const std::string& start, std::function<Strings(const std::string&)> find) {
    visits.push_back(
        {start, [start, find = std::move(find)] { return as_foreign_roots(find(start)); }});
  }
  void add_pattern(const char* variable, const char* pattern) {
    if (!*variable)
      visits.push_back(
          {cat('/', pattern), [=] { return as_foreign_roots(expand_pattern("/", pattern)); }});
    for (const std::string& start : entries(variable))
      if (start.starts_with('/'))
        add_roots(start, [=](const std::string& at) { return expand_pattern(at, pattern); });
  }
  void add_own_root(const std::string& root) {
    add({Role::root, root});
    if (root.starts_with('/'))
      add_unique(own_roots_, root);
  }

  void add_own_environment() {
    for (const std::string& library : around_.libraries)
      add({Role::root, packages_folder_of(library)});
    for (const std::string& program : around_.programs)
      if (std::string prefix = dir_name(dir_name(program));
          base_name(dir_name(program)) == "bin" && !is_system_prefix(prefix))
        add_own_root(prefix);
    for (const char* variable : root_variables)
      for (const std::string& root : entries(variable))
        if (!is_system_prefix(root))
          add_own_root(root);
    for (const std::string& root : split(value_of(around_.environment, "TF_CUDA_PATHS"), ','))
      if (!is_system_prefix(root))
        add_own_root(root);
    for (const std::string& library : around_.neighbours) {
      std::string folder = dir_name(library);
      if (has(around_.system_folders, folder) || is_system_prefix(dir_name(folder)))
        continue;
      if (base_name(folder) == "lib" || base_name(folder) == "lib64")
        add({Role::root, dir_name(folder)});
      add({Role::libraries, folder});
    }
  }

  void add_machine() {
    std::string user = value_of(around_.environment, "PYTHONUSERBASE");
    if (user.empty())
      user = value_of(around_.environment, "HOME") + "/.local";
    for (const std::string& prefix : Strings{user, "/usr/local", "/usr"})
      add_roots(prefix, packages_folders_below);
    for (const std::string& folder : path_)
      if (folder.starts_with('/'))
        add_roots(folder, [](const std::string& bin) {
          std::string nvcc = real_path(bin + "/nvcc");
          std::string root = dir_name(dir_name(nvcc));
          return nvcc.empty() || is_system_prefix(root) ? Strings{} : Strings{root};
        });
    for (const auto& [variable, pattern] : machine_roots)
      add_pattern(variable, pattern);
    for (const char* folder : driver_folders)
      add({Role::libraries, folder});
    for (const std::string& folder : around_.system_folders)
      add({Role::libraries, folder, false, true});
  }

  void add_other_environments() {
    for (const std::string& root : own_roots_) {
      add_roots(root, conda_siblings);
      add_roots(root, release_siblings);
    }
    // People put a root on LD_LIBRARY_PATH, and forget its lib.
    for (const std::string& entry : entries("LD_LIBRARY_PATH"))
      if (entry.starts_with('/') && !is_system_prefix(entry))
        add_roots(entry, [](const std::string& at) {
          return is_folder(at + "/lib") || is_folder(at + "/lib64") ? Strings{at} : Strings{};
        });
    for (const auto& [variable, pattern] : other_environments)
      add_pattern(variable, pattern);
    add_roots(value_of(around_.environment, "HOME") + "/.conda/environments.txt",
              [](const std::string& list) {
                Strings roots = split(text_in(list, 1 << 20), '\n');
                std::erase_if(roots,
                              [](const std::string& root) { return !root.starts_with('/'); });
                return roots;
              });
  }

  const Surroundings& around_;
  Strings path_, own_roots_;
};

// An install, with the real path of each of its folders.
struct Survey {
  Install install;
  std::map<std::string, std::string> real;
};

std::vector<Survey> survey(const Place& place) {
  std::string path = absolute_path(place.path);
  while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/.")))
    path.pop_back();
  std::vector<Install> installs{{path, "folder"}};
  if (place.role == Role::root)
    installs = installs_at(path);
  else
    (place.role == Role::libraries ? installs[0].library_folders
                                   : installs[0].tool_folders) = {path};
  std::vector<Survey> surveys;
  for (Install& install : installs) {
    install.named = place.named;
    install.foreign = place.foreign;
    install.relative = !place.path.starts_with('/');
    install.searched = place.searched && !install.relative;
    Survey one{std::move(install)};
    for (const Strings& folders : {one.install.library_folders, one.install.tool_folders})
      for (const std::string& folder : folders)
        if (is_folder(folder))
          one.real[folder] = real_path(folder);
    surveys.push_back(std::move(one));
  }
  return surveys;
}

} // namespace

std::vector<Install> find_installs(const Surroundings& surroundings, Budget& budget) {
  std::set<std::string> seen;
  std::vector<Budget::Visit<std::vector<Survey>>> visits;
  for (const Places& places : budget.run(PlaceList(surroundings).visits))
    for (const Place& place : places)
      if (seen.insert(cat(static_cast<int>(place.role), place.path)).second)
        visits.push_back({place.path, [place] { return survey(place); }});

  std::vector<Install> installs;
  for (std::vector<Survey>& surveys : budget.run(std::move(visits))) {
    for (Survey& one : surveys) {
      // A folder belongs to the first install that has it. A relative entry must not take it from
      // an absolute one, which is trusted more.
      auto keep_new = [&](std::string_view role, Strings& folders) {
        std::erase_if(folders, [&](const std::string& folder) {
          std::string key = cat(role, one.real[folder]);
          return one.real[folder].empty() ||
                 (one.install.relative ? seen.contains(key) : !seen.insert(key).second);
        });
      };
      keep_new("libraries", one.install.library_folders);
      keep_new("tools", one.install.tool_folders);
      if (!one.install.library_folders.empty() || !one.install.tool_folders.empty())
        installs.push_back(std::move(one.install));
    }
  }
  ranges::stable_partition(installs, [](const Install& install) { return !install.relative; });
  return installs;
}

} // namespace cudashim
