#include "smoke/gate.h"

#include "base/files.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// The runner has its own glibc, which need not be the program's, and gets the driver first of all.
bool is_provided(const elf::File& file) {
  return loader::is_part_of_glibc(file.soname) || stem_of(file.soname) == "libcuda";
}

void add_closure(const Plan& plan, const std::string& path, Strings& loads) {
  for (int needed : plan.map.closure(plan.map.find_file(path))) {
    const elf::File& file = plan.map.file(needed);
    if (is_provided(file))
      continue;
    add_unique(loads, file.path);
    for (const Step& step : plan.steps)
      if (!step.alias_path.empty() && step.library.path() == file.path)
        add_unique(loads, step.alias_path);
  }
}

// A part, such as libcudnn_cnn, has no entry points of its own. The main library calls it.
std::string main_library_of(const Plan& plan, Inventory& inventory, const Library& part) {
  const std::string& stem = part.family->stems[0];
  for (const loader::Object& object : plan.map.objects())
    if (stem_of(object.file.soname) == stem &&
        releases_of(object.file.soname).overlaps(part.releases))
      return object.file.path;
  for (const Library& other : inventory.parts_of(part))
    if (stem_of(other.soname) == stem)
      return other.path();
  return "";
}

std::string file_to_call(const Plan& plan, Inventory& inventory, const Step& step) {
  const Library& library = step.library;
  // Many of NPP's declarations differ between releases, so an alias may have a trap in the very
  // function that the runner calls. The alias is still loaded.
  if (library.family->is(trait::separate_parts))
    return library.path();
  return stem_of(library.soname) == library.family->stems[0]
             ? step.load_path()
             : main_library_of(plan, inventory, library);
}

// cuDNN opens cuBLAS and cuBLASLt by name, and aborts without them. The program has them already,
// or finds them, or gets a redirect then, which the runner would not.
void add_blas_for_cudnn(const Plan& plan, Inventory& inventory, const Library& cudnn,
                        Strings& loads) {
  for (const loader::Object& object : plan.map.objects())
    if (has({"libcublas", "libcublasLt"}, stem_of(object.file.soname)))
      add_closure(plan, object.file.path, loads);
  std::string name = cat("libcublasLt.so.", cudnn.toolkits.first.major);
  if (plan.map.find(name) != loader::nobody)
    return;
  for (const Library& part : inventory.parts_of(cudnn))
    if (plan.map.search(name, part.file).found)
      return;
  for (const Library& copy : inventory.versions_of(name))
    if (copy.soname == name && copy.excluded.empty())
      return add_unique(loads, copy.path());
}

std::string driver_for(const LinkMap& map, int asker) {
  if (int driver = map.find(driver_soname); driver != loader::nobody)
    return map.file(driver).path;
  std::optional<elf::File> found = map.search(driver_soname, asker).found;
  return found ? found->path : "";
}

} // namespace

SmokeJob smoke_job(const Plan& plan, Inventory& inventory, const Step& step) {
  const Library& library = step.library;
  const Family* family = library.family;
  if (!family || !family->has_smoke)
    return {};
  SmokeJob job{
      family->id, file_to_call(plan, inventory, step),
      driver_for(plan.map, std::max(plan.map.find_file(library.path()), LinkMap::program))};
  if (job.path.empty())
    return {};
  if (family->is(trait::opens_blas))
    add_blas_for_cudnn(plan, inventory, library, job.loads);
  for (const Step& other : plan.steps)
    if (other.keep && other.library.family == family)
      add_closure(plan, other.library.path(), job.loads);
  add_closure(plan, library.path(), job.loads);
  add_closure(plan, job.path, job.loads);
  if (family->stems.size() > 1)
    for (const Library& part : inventory.parts_of(library))
      job.parts.push_back(part.path());
  return job;
}

SmokeJob smoke_job(const LinkMap& map, const std::string& wanted, const std::string& program) {
  const Tool* tool = tool_of(wanted);
  return tool && tool->has_smoke ? SmokeJob{tool->name, program, driver_for(map, LinkMap::program)}
                                 : SmokeJob{};
}

} // namespace cudashim
