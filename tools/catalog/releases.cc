#include "catalog/releases.h"

namespace cudashim {
namespace {

// From NVIDIA's release notes and the history in its PTX manual. NVRTC 9.2, 10.2, 11.2, 11.8, 12.4,
// 12.9 and 13.2 agree with the capabilities. There is no toolkit 12.7, but driver 565 reports it.
// clang-format off
constexpr CudaRelease release_table[] = {
    {{8, 0},  367,  0,   0, {5, 0}, Wheels::none,       Conda::none},
    {{9, 0},  384, 30,  70, {6, 0}, Wheels::none,       Conda::none},
    {{9, 1},  387, 30,  70, {6, 1}, Wheels::none,       Conda::none},
    {{9, 2},  396, 30,  70, {6, 2}, Wheels::none,       Conda::cudatoolkit},
    {{10, 0}, 410, 30,  75, {6, 3}, Wheels::none,       Conda::cudatoolkit},
    {{10, 1}, 418, 30,  75, {6, 4}, Wheels::none,       Conda::cudatoolkit},
    {{10, 2}, 440, 30,  75, {6, 5}, Wheels::none,       Conda::cudatoolkit},
    {{11, 0}, 450, 35,  80, {7, 0}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 1}, 455, 35,  86, {7, 1}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 2}, 460, 35,  86, {7, 2}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 3}, 465, 35,  86, {7, 3}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 4}, 470, 35,  86, {7, 4}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 5}, 495, 35,  86, {7, 5}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 6}, 510, 35,  86, {7, 6}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 7}, 515, 35,  86, {7, 7}, Wheels::suffixed,   Conda::cudatoolkit},
    {{11, 8}, 520, 35,  90, {7, 8}, Wheels::suffixed,   Conda::cudatoolkit},
    {{12, 0}, 525, 50,  90, {8, 0}, Wheels::suffixed,   Conda::split},
    {{12, 1}, 530, 50,  90, {8, 1}, Wheels::suffixed,   Conda::split},
    {{12, 2}, 535, 50,  90, {8, 2}, Wheels::suffixed,   Conda::split},
    {{12, 3}, 545, 50,  90, {8, 3}, Wheels::suffixed,   Conda::split},
    {{12, 4}, 550, 50,  90, {8, 4}, Wheels::suffixed,   Conda::split},
    {{12, 5}, 555, 50,  90, {8, 5}, Wheels::suffixed,   Conda::split},
    {{12, 6}, 560, 50,  90, {8, 5}, Wheels::suffixed,   Conda::split},
    {{12, 7}, 565, 50,  90, {8, 6}, Wheels::suffixed,   Conda::split},
    {{12, 8}, 570, 50, 120, {8, 7}, Wheels::suffixed,   Conda::split},
    {{12, 9}, 575, 50, 121, {8, 8}, Wheels::suffixed,   Conda::split},
    {{13, 0}, 580, 75, 121, {9, 0}, Wheels::one_folder, Conda::split},
    {{13, 1}, 590, 75, 121, {9, 1}, Wheels::one_folder, Conda::split},
    {{13, 2}, 595, 75, 121, {9, 2}, Wheels::one_folder, Conda::split},
};
// clang-format on

constexpr int first_with_minor_compatibility = 11;

// The last row whose `column` is at most `value`, or else the first.
template <typename Value>
const CudaRelease& last_up_to(Value CudaRelease::*column, Value value) {
  return ranges::upper_bound(cuda_releases().subspan(1), value, {}, column)[-1];
}

} // namespace

std::span<const CudaRelease> cuda_releases() {
  return release_table;
}

const CudaRelease& cuda_release(Release release) {
  return last_up_to(&CudaRelease::release, release);
}

std::optional<int> last_minor(int major) {
  if (major >= cuda_releases().back().release.major)
    return std::nullopt;
  return cuda_release({major, Release::any}).release.minor;
}

Release cuda_of_ptx(Release ptx) {
  Release known = last_up_to(&CudaRelease::ptx, ptx).ptx;
  Release cuda = ranges::find(release_table, known, &CudaRelease::ptx)->release;
  // Beyond the table, the two numbers are taken to go on in step.
  return ptx.major == known.major ? Release{cuda.major, cuda.minor + ptx.minor - known.minor}
                                  : Release{cuda.major + ptx.major - known.major, ptx.minor};
}

Span cuda_of_branch(long branch) {
  if (branch < release_table[0].driver)
    return {};
  if (branch > cuda_releases().back().driver)
    return {.first = cuda_releases().back().release};
  Release release = last_up_to(&CudaRelease::driver, static_cast<int>(branch)).release;
  return {release, release};
}

std::optional<Release> newest_cuda_of_branch(long branch) {
  Span cuda = cuda_of_branch(branch);
  return cuda.first == cuda.last ? std::optional(cuda.last) : std::nullopt;
}

bool driver_runs(Release newest, Release runtime) {
  return runtime <= newest ||
         (runtime.major == newest.major && runtime.major >= first_with_minor_compatibility);
}

int lowest_driver(Release runtime) {
  for (const CudaRelease& row : release_table)
    if (driver_runs(row.release, runtime))
      return row.driver;
  return 0;
}

} // namespace cudashim
