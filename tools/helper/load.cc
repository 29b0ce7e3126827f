// A dlopen or dlmopen that failed.
#include "explain/load.h"

#include "base/files.h"
#include "explain/optional.h"
#include "explain/probes.h"
#include "explain/shadow.h"
#include "helper/answer.h"
#include "helper/redirect.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// The process as it would be if the loader had not found the shadowing copy, or what only that
// copy's own install brought in.
LinkMap without(const Scene& scene, const LinkMap& map, int shadowing) {
  LinkMap rest = scene.loaded_objects();
  std::vector<int> its_own = map.closure(shadowing);
  for (int object = LinkMap::program + 1; object < std::ssize(map.objects()); ++object) {
    const elf::File& file = map.file(object);
    bool goes = object == shadowing ||
                (family_of(file.soname) && std::count(its_own.begin(), its_own.end(), object) > 0);
    if (!goes && rest.find_file(file.path) == loader::nobody)
      rest.add_present(file.path);
  }
  return rest;
}

// A wheel that bundles libcudnn.so.9 renames it to something like libcudnn-74a4c495.so.9.1.0.
elf::File as_shipped(elf::File file) {
  std::string stem = stem_of(file.soname), suffix = suffix_of(file.soname);
  if (std::string plain = stem.substr(0, stem.find('-')); !family_of(stem) && family_of(plain))
    file.soname = cat(plain, ".so.", suffix.substr(0, suffix.find('.')));
  return file;
}

// Every file was found, and the loader still refused.
void answer_refusal(Scene& scene, const LinkMap& map, const std::string& name,
                    const std::string& error, int caller) {
  Inventory inventory = scene.inventory_for(map);
  std::optional<Shadow> shadow = find_shadow(error, map, inventory);
  // A copy that the process holds already cannot be replaced.
  if (!shadow || map.objects()[shadow->object].present)
    return scene.report(
        to_record(explain_load_error(name, error, map, caller, inventory), scene.settings.level));

  elf::File copy = map.file(shadow->object);
  copy.problem = "it lacks " + shadow->lacks;
  for (const std::string& path : shadow->unfit)
    scene.unfit[path] = copy.problem;
  LinkMap rest = without(scene, map, shadow->object);
  int requester = std::max(rest.find_file(map.file(shadow->requester).path), LinkMap::program);
  loader::Search search{map.search(shadow->name, shadow->requester).places, {copy}};
  repair(scene, rest, {{shadow->name, requester, true, search}}, false);
}

} // namespace

void answer_load(Scene& scene) {
  const Question& question = scene.question;
  LinkMap map = scene.loaded_objects();
  std::string caller_path = absolute_path(question.get("caller"));
  // Even from another namespace, the caller lends its run path.
  if (map.find_file(caller_path) == loader::nobody)
    map.add_present(caller_path);
  int caller = std::max(map.find_file(caller_path), LinkMap::program);

  std::string name = question.get("name");
  std::string error = question.get("error");
  if (std::string why = why_harmless(name, map, caller, question.all("opened")); !why.empty()) {
    Record record{Level::debug, "probe", name,
                  cat(base_name(caller_path), " tried ", name, ": ", why)};
    return scene.report(record.field("requester", caller_path));
  }
  if (std::string plain = name_behind_ladder(name, as_shipped(map.file(caller)));
      plain != name && error.starts_with(name)) {
    if (map.find(plain) != loader::nobody || map.search(plain, caller).found)
      return scene.report(
          {Level::debug, "probe", name,
           cat(base_name(caller_path), " tried ", name, ", and goes on to ", plain)});
    error.replace(0, std::exchange(name, plain).size(), plain);
  }

  std::vector<loader::Missing> missing =
      confirm_missing(map.open(name, caller), error, map, caller);
  if (missing.empty())
    return answer_refusal(scene, map, name, error, caller);
  repair(scene, map, missing, false);
  if (std::string why = why_optional_library(missing, map); !why.empty())
    scene.demote_to_probe(why);
}

} // namespace cudashim
