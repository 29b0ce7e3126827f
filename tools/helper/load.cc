// A dlopen or dlmopen that failed.
#include "explain/load.h"

#include "base/files.h"
#include "explain/probes.h"
#include "helper/answer.h"
#include "helper/redirect.h"

namespace cudashim {

using loader::LinkMap;

void answer_load(Scene& scene) {
  const Question& question = scene.question;
  LinkMap map(question.get("program"), value_of(scene.environment, "LD_LIBRARY_PATH"));
  std::string caller_path = absolute_path(question.get("caller"));
  // Another namespace has none of the process's objects. The caller still lends its run path.
  for (const std::string& path : question.number("isolated") ? Strings{""} : question.all("loaded"))
    map.add_present(path);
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
  if (std::string plain = name_behind_ladder(name, map.file(caller));
      plain != name && error.starts_with(name))
    error.replace(0, std::exchange(name, plain).size(), plain);

  std::vector<loader::Missing> missing =
      confirm_missing(map.open(name, caller), error, map, caller);
  if (missing.empty())
    scene.report(to_record(explain_load_error(name, error, map, caller), scene.settings.level));
  else
    repair(scene, map, missing, false);
}

} // namespace cudashim
