#include "smoke/jobs.h"

#include "base/files.h"

namespace cudashim {
namespace {

using loader::LinkMap;

constexpr const char* driver_name = "libcuda.so.1";

// The runner has its own glibc, which need not be the program's.
bool is_part_of_glibc(const elf::File& file) {
  return has({"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt", "libutil"},
             stem_of(file.soname));
}

std::string find_driver(const LinkMap& map, int asker) {
  if (int driver = map.find(driver_name); driver != loader::nobody)
    return map.file(driver).path;
  std::optional<elf::File> found = map.search(driver_name, asker).found;
  return found ? found->path : "";
}

} // namespace

SmokeJob smoke_job(const Plan& plan, Inventory& inventory, const Library& library,
                   const std::string& entry) {
  const Family* family = library.family;
  if (!family || !family->has_smoke)
    return {};
  int object = plan.map.find_file(library.path());
  SmokeJob job{family->id, entry, find_driver(plan.map, object)};

  for (const Step& step : plan.steps)
    if (step.keep && family_of(step.path) == family)
      job.loads.push_back(step.path);
  for (int needed : plan.map.closure(object)) {
    const elf::File& file = plan.map.file(needed);
    if (is_part_of_glibc(file))
      continue;
    job.loads.push_back(file.path);
    for (const Decision& decision : plan.decisions)
      if (decision.through_alias && decision.target.path() == file.path && needed != object)
        job.loads.push_back(decision.alias_path);
  }

  // A part, such as libcudnn_cnn, has no entry points of its own. The main library calls it.
  if (stem_of(library.soname) != family->stems[0]) {
    job.path.clear();
    for (const Library& part : inventory.parts_of(library))
      if (stem_of(part.soname) == family->stems[0])
        job.path = part.path();
    for (const loader::Object& loaded : plan.map.objects())
      if (stem_of(loaded.file.soname) == family->stems[0])
        job.path = loaded.file.path;
  }
  return job.path.empty() ? SmokeJob{} : job;
}

SmokeJob smoke_job(const LinkMap& map, const std::string& wanted, const std::string& program) {
  const Tool* tool = tool_of(wanted);
  return tool && tool->has_smoke ? SmokeJob{tool->name, program, find_driver(map, LinkMap::program)}
                                 : SmokeJob{};
}

} // namespace cudashim
