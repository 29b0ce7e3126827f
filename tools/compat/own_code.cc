// A redirect replaces a library, and never the GPU code that the program has brought itself.
#include "compat/objections.h"

#include "base/files.h"
#include "catalog/releases.h"

namespace cudashim {
namespace {

using elf::GpuCode;

// What makes the code too new for the driver, or "". A driver loads the cubins of any release of
// its major, but no PTX that is newer than itself.
Message why_too_new(const std::set<GpuCode>& codes, const Span& built_for, Release driver,
                    int capability) {
  if (!codes.empty() && built_for.known() && !driver_runs(driver, built_for.first))
    return {"GPU code from CUDA {code_cuda}", built_for};
  Message why;
  for (const GpuCode& code : codes) {
    if (!code.runs_on(capability))
      continue;
    Release needed = cuda_of_ptx(code.ptx_version);
    if (!code.is_ptx || needed <= driver)
      return "";
    why = {"only PTX for this GPU, from CUDA {ptx_cuda}", needed};
  }
  return why;
}

} // namespace

Judgement judge_own_code(const RequiredSymbols& required, const Limits& limits) {
  if (!required.family || !limits.driver || required.toolkits.last <= *limits.driver)
    return {};
  for (const std::string& consumer : required.consumers)
    if (Message why = why_too_new(elf::gpu_code_in(consumer), required.toolkits, *limits.driver,
                                  limits.capability);
        !why.empty())
      return {Verdict::unsafe,
              Message("{consumer} has {}, and the driver supports CUDA up to {driver_cuda}",
                      base_name(consumer), why, *limits.driver)};
  return {};
}

} // namespace cudashim
