// Whether the GPU code runs here: the target's, and that which the program has brought itself,
// since a redirect never replaces that.
#include "compat/objections.h"

#include "base/files.h"
#include "catalog/gpu_builds.h"
#include "catalog/releases.h"
#include "inventory/gpu_fit.h"

namespace cudashim {
namespace {

// What makes the code too new for the driver, or "". A driver loads the cubins of any release of
// its major, but no PTX that is newer than itself.
Message why_too_new(const elf::GpuCodes& found, const Span& built_for, const Limits& limits,
                    Release driver) {
  if (!found.codes.empty() && built_for.known() && !driver_runs(driver, built_for.first))
    return {"GPU code from CUDA {code_cuda}", built_for};
  for (int gpu : limits.gpus())
    if (GpuFit fit = fit_of(found, gpu, driver); fit.kind == GpuFit::Kind::ptx_too_new)
      return {"only PTX for this GPU, from CUDA {ptx_cuda}", fit.ptx_cuda};
  return {};
}

// The very library that the program wants is no worse for being found by a redirect. So on a mixed
// machine it is enough that it serves one GPU, and any other library must serve them all.
Message why_no_code(const std::string& path, const Limits& limits, bool one_gpu_is_enough) {
  std::vector<int> gpus = limits.gpus();
  // A large library has thousands of containers, and the first one mostly serves.
  elf::GpuCodes found = elf::gpu_code_in(path, [&](const elf::GpuCodes& so_far) {
    return ranges::all_of(gpus, [&](int gpu) {
      return fit_of(so_far, gpu, limits.driver).kind <= GpuFit::Kind::ptx;
    });
  });
  auto fails = [&](int gpu) { return fit_of(found, gpu, limits.driver).fails(); };
  auto failing = ranges::find_if(gpus, fails);
  if (failing == gpus.end() || (one_gpu_is_enough && !ranges::all_of(gpus, fails)))
    return {};
  if (GpuFit fit = fit_of(found, *failing, limits.driver); fit.kind == GpuFit::Kind::ptx_too_new)
    return {"for a GPU of capability {capability}, {file} has only PTX from CUDA {ptx_cuda}, and "
            "the driver supports CUDA up to {driver_cuda}",
            capability_text(*failing), base_name(path), fit.ptx_cuda,
            limits.driver.value_or(Release{})};
  return {"{file} has no code for a GPU of capability {capability}, only for {architectures}",
          base_name(path), capability_text(*failing), architectures_in(found)};
}

} // namespace

void Limits::set_gpus(std::string_view list) {
  mixed.clear();
  for (const std::string& word : split(list, ','))
    mixed.push_back(static_cast<int>(parse_number(word).value_or(0)));
  capability = mixed.empty() ? 0 : mixed[0];
  if (ranges::count(mixed, capability) == std::ssize(mixed))
    mixed.clear();
}

Judgement judge_target_code(Inventory& inventory, const RequiredSymbols& required,
                            const Library& target, const std::function<Limits()>& limits) {
  Strings files{target.path()};
  for (const auto& [name, part] : late_parts_of(inventory, target))
    files.push_back(part.path());
  for (const std::string& path : files)
    if (!is_for_some_gpus(path) && elf::has_gpu_code(path))
      if (Message why = why_no_code(path, limits(), is_same_library(required.wanted, target));
          !why.empty())
        return {Verdict::unsafe, why};
  return {};
}

Judgement judge_own_code(const RequiredSymbols& required, const Limits& limits) {
  if (!required.family || !limits.driver || required.toolkits.last <= *limits.driver)
    return {};
  for (const std::string& consumer : required.consumers)
    if (Message why =
            why_too_new(elf::gpu_code_in(consumer), required.toolkits, limits, *limits.driver);
        !why.empty())
      return {Verdict::unsafe,
              Message("{consumer} has {}, and the driver supports CUDA up to {driver_cuda}",
                      base_name(consumer), why, *limits.driver)};
  return {};
}

} // namespace cudashim
