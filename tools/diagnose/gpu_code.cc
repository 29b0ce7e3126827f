#include "diagnose/gpu_code.h"

#include "base/files.h"
#include "diagnose/examine.h"

namespace cudashim {

elf::GpuCodes gpu_code_of(const Context& context, const std::string& path) {
  using namespace std::chrono_literals;
  // Most files have no GPU code, and an entry for each would only fill the cache.
  if (!context.cache || !elf::has_gpu_code(path))
    return elf::gpu_code_in(path);
  return elf::parse_gpu_codes(
      context.cache->result("gpu code\n" + file_identity(path), 10s, context.while_waiting, [&] {
        Stopwatch watch;
        std::chrono::milliseconds next_sign = 200ms;
        elf::GpuCodes found = elf::gpu_code_in(path, [&](const elf::GpuCodes&) {
          if (std::chrono::milliseconds now = watch.read(); now >= next_sign) {
            context.while_waiting();
            next_sign = now + 200ms;
          }
          return false;
        });
        // What seems to be damage may be a read that has failed this once.
        return Cache::Result{to_string(found), found.problem.empty() ? 24h * 30 : 60s};
      }));
}

Strings files_and_parts(const loader::LinkMap& map) {
  Strings files;
  for (const loader::Object& object : map.objects()) {
    const elf::File& file = object.file;
    files.push_back(file.path);
    if (const Family* family = family_of(file.soname); family && family->is(trait::opens_parts))
      for (const std::string& part : expand_pattern(
               dir_name(file.path), cat(stem_of(file.soname), "_*.so.", suffix_of(file.soname))))
        if (map.find_file(part) == loader::nobody)
          files.push_back(part);
  }
  return files;
}

Diagnosis examine(const Context& context, const subject::GpuCode& it) {
  Strings paths = it.files;
  std::erase_if(paths, [](const std::string& path) { return !elf::has_gpu_code(path); });
  Limits limits = paths.empty() ? Limits{} : context.limits(it.map);
  if (limits.capability == 0)
    return {};
  GpuMachine machine{limits.gpus(), limits.driver};
  std::vector<GpuFile> files;
  for (const std::string& path : paths) {
    context.while_waiting();
    files.push_back({path, gpu_code_of(context, path)});
  }
  // To find the owners takes longer than all the rest, and most environments need none.
  if (ranges::all_of(files, [&machine](const GpuFile& file) {
        return file.code.problem.empty() &&
               (file.code.codes.empty() || ranges::all_of(machine.gpus, [&](int gpu) {
                  return fit_of(file.code, gpu, machine.driver).kind == GpuFit::Kind::cubin;
                }));
      }))
    return {};
  for (GpuFile& file : files) {
    if (std::optional<OwnedFile> owner = context.packages->owner_of(file.path))
      file.package = owner->package;
    file.family = family_of(soname_as_shipped(elf::read(file.path).soname));
  }
  Diagnosis result = begin(context, it.map);
  result.findings = check_gpu_code(std::move(files), machine, *result.inventory);
  return result;
}

} // namespace cudashim
