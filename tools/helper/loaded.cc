// CUDA libraries that have loaded.
#include "base/files.h"
#include "explain/suspects.h"
#include "helper/answer.h"

namespace cudashim {

void answer_loaded(Scene& scene) {
  loader::LinkMap map = scene.loaded_objects();
  Inventory inventory = scene.inventory_for(map);
  for (const Finding& finding : find_suspects(map, inventory))
    scene.report(to_record(finding, scene.settings.level));
  // With these, `cudashim report` can tell ranks apart. At trace the shim logs every load itself.
  if (scene.settings.level != Level::debug)
    return;
  for (const std::string& path : scene.question.all("new"))
    scene.report(
        Record{Level::debug, "load", base_name(path), "uses " + path}.field("target", path));
}

} // namespace cudashim
