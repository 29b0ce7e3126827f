#include "diagnose/examine.h"

#include "base/files.h"

namespace cudashim {

Diagnosis examine(const Context& context, const subject::GpuCode& it) {
  Diagnosis result;
  std::optional<Limits> limits;
  for (const std::string& path : it.files) {
    std::set<elf::GpuCode> codes = elf::gpu_code_in(path);
    if (codes.empty())
      continue;
    limits = limits ? *limits : context.limits(it.map);
    std::optional<OwnedFile> owner = context.packages->owner_of(path);
    std::string who =
        owner ? cat(owner->package.name, ' ', owner->package.version) : base_name(path);
    std::optional<Finding> finding =
        check_gpu_code(who, path, codes, limits->capability, limits->driver);
    if (finding && ranges::count(result.findings, finding->headline, &Finding::headline) == 0)
      result.findings.push_back(*finding);
  }
  return result;
}

} // namespace cudashim
