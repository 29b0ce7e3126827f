// The containers of one file differ, since many hold kernels for one architecture alone. So a file
// fits if any of its code does.
#include "inventory/gpu_fit.h"

#include "catalog/releases.h"

namespace cudashim {

GpuFit fit_of(const elf::GpuCodes& found, int capability, std::optional<Release> driver) {
  using enum GpuFit::Kind;
  auto serves = [capability](const elf::GpuCode& code) { return code.runs_on(capability); };
  std::optional<Release> oldest_ptx;
  for (const elf::GpuCode& code : found.codes) {
    if (!serves(code))
      continue;
    if (!code.is_ptx)
      return {cubin};
    Release needed = cuda_of_ptx(code.ptx_version);
    oldest_ptx = std::min(needed, oldest_ptx.value_or(needed));
  }
  if (oldest_ptx && (!driver || *oldest_ptx <= *driver))
    return {ptx, *oldest_ptx};
  // From CUDA 13.2 on, Jetson Orin also runs builds for ARM servers. The headers do not mark those.
  bool may_run_on_orin =
      capability == 87 && (!driver || *driver >= Release{13, 2}) &&
      ranges::any_of(found.codes, [](const elf::GpuCode& code) { return code.runs_on(86); });
  if (found.codes.empty() || may_run_on_orin || ranges::any_of(found.unlinked, serves))
    return {unknown};
  return oldest_ptx ? GpuFit{ptx_too_new, *oldest_ptx} : GpuFit{none};
}

std::string architectures_in(const elf::GpuCodes& found) {
  Strings names;
  for (const elf::GpuCode& code : found.codes)
    add_unique(names, code.name());
  return join(names, " ");
}

} // namespace cudashim
