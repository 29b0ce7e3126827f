#include "diagnose/diagnose.h"

#include "base/files.h"
#include "inventory/machine.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

Strings cached_cuda_folders(const loader::System& system) {
  Strings folders;
  for (const std::string& prefix : library_prefixes())
    for (const auto& [name, path] :
         loader::parse_cache(system.cache_bytes, prefix, system.subfolders))
      if (family_of(name))
        add_unique(folders, dir_name(path));
  return folders;
}

} // namespace

Context::Context(Environment variables, const std::string& folder)
    : environment(std::move(variables)), library_path_now(value_of(environment, "LD_LIBRARY_PATH")),
      settings(read_settings(environment, folder)),
      limits([](const loader::LinkMap& map) { return Limits{newest_cuda(map)}; }) {}

loader::LinkMap Context::map_of(const std::string& program) const {
  loader::LinkMap map(program, value_of(environment, "LD_LIBRARY_PATH"));
  map.assumed_driver = assumed_driver;
  return map;
}

Inventory Context::inventory_for(const loader::LinkMap& map) const {
  Surroundings around{environment, settings.search, settings.search_defaults};
  // A virtual environment's python is a link, so only the path that it was started by leads there.
  // For a script, that path is in its #! line.
  for (const std::string& path : {script_interpreter(started_as), started_as})
    if (path.starts_with('/'))
      around.programs.push_back(path);
  around.programs.push_back(map.file(loader::LinkMap::program).path);
  around.library_folders = map.library_path();
  for (const std::string& folder : split(library_path_now, ':'))
    add_unique(around.library_folders, folder);
  around.library_path_now = library_path_now;
  around.unfit = unfit;
  around.packages = packages;
  if (cache)
    around.store = [store = cache, heartbeat = while_waiting](const std::string& key,
                                                              const auto& make) {
      using namespace std::chrono_literals;
      return store->result(key, 2s, heartbeat, [&make] { return Cache::Result{make(), 24h * 30}; });
    };
  around.heartbeat = while_waiting;
  for (const loader::Object& object : map.objects()) {
    if (!object.present || object.file.path == caller || family_of(object.file.soname))
      around.neighbours.push_back(object.file.path);
    around.libraries.push_back(object.file.path);
    for (const std::string& folder : map.run_path(object.file))
      add_unique(around.library_folders, folder);
  }
  if (settings.search_defaults) {
    around.system_folders = cached_cuda_folders(map.system());
    for (const std::string& folder : map.system().default_folders)
      add_unique(around.system_folders, folder);
  }
  return Inventory(std::move(around));
}

} // namespace cudashim
