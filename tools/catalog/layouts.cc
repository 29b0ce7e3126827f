#include "catalog/layouts.h"

#include "catalog/releases.h"

namespace cudashim {

// The table is never destroyed, because a search thread that timed out may wake during exit.
// clang-format off
const std::vector<Layout>& layouts() {
  static const auto* table = [] {
    Strings libraries{"lib64", "lib", cat("lib/", CUDASHIM_TRIPLET),
                      "extras/CUPTI/lib64", "nvvm/lib64"};
    libraries.insert(libraries.begin() + 2, std::begin(arch::library_folders),
                     std::end(arch::library_folders));
    for (const CudaRelease& row : cuda_releases()) // cuTENSOR has lib/12 for CUDA 12.
      if (row.release.major >= 10)
        add_unique(libraries, cat("lib/", row.release.major / 10, '?'));
    libraries.emplace_back(".");
    Strings libdevices{"nvvm/libdevice", "lib"};
    return new std::vector<Layout>{
        {"conda", {"conda-meta"}, libraries, {"bin", "nvvm/bin"}, libdevices},
        {"wheels", {"nvidia/*/lib", "nvidia/*/bin", "torch/lib", "triton/backends", "tensorrt_libs",
                    "*.dist-info", "*.libs"},
         {"nvidia/*/lib", "nvidia/*/nvvm/lib64", "torch/lib", "*.libs", "tensorrt_libs",
          "cutensor/lib", "cusparselt/lib", "triton/backends/nvidia/lib/cupti", "."},
         {"nvidia/*/bin", "triton/backends/nvidia/bin", "triton/third_party/cuda/bin"},
         {"nvidia/*/nvvm/libdevice", "triton/backends/nvidia/lib"}},
        {"toolkit", {"bin/nvcc", "version.json", "version.txt", "lib64/libcudart.so*", "targets"},
         libraries, {"bin", "nvvm/bin", "."}, libdevices},
        // The folder nvidia of the wheels, named by itself or copied elsewhere.
        {"folder", {"cublas/lib", "cuda_runtime/lib", "cuda_nvrtc/lib", "cuda_nvcc/bin", "cu1?/lib",
                    "cudnn/__init__.py"},
         {"*/lib", "*/nvvm/lib64", "lib64", "lib", "."}, {"*/bin", "bin", "."}, {"*/nvvm/libdevice"}},
        {"folder", {"."}, libraries, {"bin", "."}, {"nvvm/libdevice", "lib", "libdevice", "."}},
    };
  }();
  return *table;
}
// clang-format on

} // namespace cudashim
