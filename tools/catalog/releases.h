// The releases of the CUDA Toolkit. A new one is a new row in releases.cc.
#pragma once

#include "base/release.h"

#include <span>

namespace cudashim {

// NVIDIA's wheels: none; nvidia-cublas-cu12, in nvidia/cublas; or nvidia-cublas, in nvidia/cu13.
enum class Wheels { none, suffixed, one_folder };
// conda-forge's packages: none; all in `cudatoolkit`; or one for each library, and `cuda-version`.
enum class Conda { none, cudatoolkit, split };

struct CudaRelease {
  Release release;
  int driver;                               // The driver branch that it came with.
  int oldest_capability, newest_capability; // 75 is 7.5. They are 0 if they are not known.
  Release ptx;
  Wheels wheels;
  Conda conda;
};

// Oldest first.
std::span<const CudaRelease> cuda_releases();
// The newest row that is not after `release`, or else the first.
const CudaRelease& cuda_release(Release release);
// Nothing while the major may still get releases.
std::optional<int> last_minor(int major);
// The CUDA that brought a version of PTX.
Release cuda_of_ptx(Release ptx);

// The newest CUDA of a driver branch, such as 550. For a branch that is newer than the table, it is
// the table's last release "or later".
Span cuda_of_branch(long branch);
// The same as a limit. Nothing for such a branch, so that it is never called too old.
std::optional<Release> newest_cuda_of_branch(long branch);
// From CUDA 11 on, a driver also runs the later releases of its newest CUDA's major.
bool driver_runs(Release newest, Release runtime);
// The first driver branch that runs `runtime`, such as 525. 0 if that is not known.
int lowest_driver(Release runtime);

} // namespace cudashim
