#include "elf/gpu_code.h"

#include "base/files.h"
#include "targets.h"

#include <sys/mman.h>

namespace cudashim::fuzz {

bool check_gpu_code(std::string_view bytes) {
  Fd memory(memfd_create("input", MFD_CLOEXEC));
  PROPERTY(memory && write_all(memory.get(), bytes));
  std::string path = cat("/proc/self/fd/", memory.get());

  elf::GpuCodes found = elf::gpu_code_in(path);
  PROPERTY(found.empty() || elf::has_gpu_code(path));
  PROPERTY(found.problem.empty() || found == elf::GpuCodes{.problem = found.problem});
  PROPERTY(found.hidden || found.unlinked.empty());
  PROPERTY(found.codes.size() + found.unlinked.size() <= 1024);
  PROPERTY(found.codes.size() * 48 <= bytes.size());
  for (const elf::GpuCode& code : found.codes) {
    PROPERTY(code.architecture >= 10 && code.architecture <= 999);
    PROPERTY(code.runs_on(code.architecture) && !code.runs_on(9));
    PROPERTY(code.is_ptx || code.ptx_version == Release{});
  }
  PROPERTY(elf::parse_gpu_codes(to_string(found)) == found);

  elf::GpuCodes first = elf::gpu_code_in(path, [](const elf::GpuCodes&) { return true; });
  PROPERTY(!found.problem.empty() ||
           (first.problem.empty() && ranges::includes(found.codes, first.codes)));
  return !found.empty() && found.problem.empty();
}

} // namespace cudashim::fuzz
