// The GPU code in a file, as the headers of its containers describe it.
#pragma once

#include "base/release.h"

#include <functional>
#include <set>

namespace cudashim::elf {

struct GpuCode {
  enum class Reach { usual, own_family, own_architecture }; // sm_100, sm_100f and sm_100a.
  bool is_ptx;                                              // Otherwise it is a cubin.
  int architecture;                                         // 86 for compute capability 8.6.
  Reach reach;
  Release ptx_version; // 0.0 for a cubin.

  // If the GPU is not known, and so `capability` is 0, all code counts.
  bool runs_on(int capability) const;
  // "sm_90a", "compute_120".
  std::string name() const;
  auto operator<=>(const GpuCode&) const = default; // NOLINT(modernize-use-nullptr): a false alarm
};

struct GpuCodes {
  std::set<GpuCode> codes; // Each kind of code once.
  bool hidden = false;     // The file may run on more GPUs than `codes` tell.
  std::string problem;     // Why the headers cannot be read. Then nothing else is set.
  // The hidden code, where its headers can be seen: PTX or IR that has yet to be linked.
  std::set<GpuCode> unlinked;

  bool operator==(const GpuCodes&) const = default;
  bool empty() const { return codes.empty() && !hidden && problem.empty(); }
};

// Reads at most 2^20 headers, and stops early once `is_enough` says so after a container.
GpuCodes gpu_code_in(const std::string& path,
                     const std::function<bool(const GpuCodes&)>& is_enough = {});
// Looks only at the names of the sections.
bool has_gpu_code(const std::string& path);

// The form that the cache holds.
std::string to_string(const GpuCodes& found);
GpuCodes parse_gpu_codes(std::string_view text);

} // namespace cudashim::elf
