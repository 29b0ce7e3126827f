// A dlopen or dlmopen that failed.
#include "explain/load.h"

#include "base/files.h"
#include "explain/optional.h"
#include "explain/probes.h"
#include "helper/answer.h"
#include "helper/redirect.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// A wheel that bundles libcudnn.so.9 renames it to something like libcudnn-74a4c495.so.9.1.0.
elf::File as_shipped(elf::File file) {
  std::string stem = stem_of(file.soname), suffix = suffix_of(file.soname);
  if (std::string plain = stem.substr(0, stem.find('-')); !family_of(stem) && family_of(plain))
    file.soname = cat(plain, ".so.", suffix.substr(0, suffix.find('.')));
  return file;
}

// These name the asking process's descriptors, and not the helper's.
std::string as_seen_from_here(const std::string& name, const std::string& pid) {
  for (std::string_view folder : {"/proc/self/fd/", "/dev/fd/"})
    if (name.starts_with(folder))
      return cat("/proc/", pid, "/fd/", name.substr(folder.size()));
  return name;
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
                  phrase("{} tried {}: {}", base_name(caller_path), name, why)};
    return scene.report(record.field("requester", caller_path));
  }
  if (std::string plain = name_behind_ladder(name, as_shipped(map.file(caller)));
      plain != name && error.starts_with(name)) {
    if (map.find(plain) != loader::nobody || map.search(plain, caller).found)
      return scene.report(
          {Level::debug, "probe", name,
           phrase("{} tried {}, and goes on to {}", base_name(caller_path), name, plain)});
    error.replace(0, std::exchange(name, plain).size(), plain);
  }

  loader::Load load{std::move(map), as_seen_from_here(name, question.get("pid")), caller, {}, name};
  loader::Loaded loaded = load.make();
  loaded.missing = confirm_missing(std::move(loaded.missing), name, error, loaded.map, caller);
  if (loaded.missing.empty())
    return repair_refusal(scene, load, loaded.map, error);
  repair(scene, load, loaded);
  if (std::string why = why_optional_library(loaded.missing, loaded.map); !why.empty())
    scene.demote_to_probe(why);
}

} // namespace cudashim
