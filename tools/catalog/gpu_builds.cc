#include "catalog/gpu_builds.h"

#include "base/files.h"

namespace cudashim {
namespace {

constexpr Release latest_torch{Release::any, Release::any};

struct DroppedGpus {
  std::string_view family;
  int oldest, oldest_kept; // The GPUs from `oldest` on were served up to `last_release`.
  std::string_view last_release;
};
// cuDNN 9.11 has dropped Maxwell, Pascal and Volta, though CUDA 12 serves them.
constexpr DroppedGpus dropped_gpus[] = {{"cudnn", 50, 75, "9.10"}};

} // namespace

// From the support matrices in PyTorch's RELEASE.md. A build whose GPUs changed has two rows.
std::span<const TorchBuild> torch_builds() {
  static const std::vector<TorchBuild> builds = {
#ifdef __x86_64__
      {{11, 8}, {{2, 0}, {2, 7}}, {50, 60, 70, 75, 80, 86, 90}},
      {{12, 6}, {{2, 6}, {2, 14}}, {50, 60, 70, 75, 80, 86, 90}},
      {{12, 8}, {{2, 7}, {2, 11}}, {75, 80, 86, 90, 100, 120}},
      {{12, 8}, {{2, 8}, {2, 10}}, {70, 75, 80, 86, 90, 100, 120}},
      {{13, 0}, {{2, 9}, {2, 15}}, {75, 80, 86, 90, 100, 120}},
      {{13, 2}, {{2, 12}, latest_torch}, {75, 80, 86, 90, 100, 120}},
#else
      {{12, 6}, {{2, 9}, {2, 14}}, {80, 90}},
      {{12, 8}, {{2, 9}, {2, 11}}, {80, 90, 100, 120}},
      {{13, 0}, {{2, 9}, {2, 15}}, {80, 90, 100, 110, 120}},
      {{13, 2}, {{2, 12}, latest_torch}, {80, 90, 100, 110, 120}},
#endif
  };
  return builds;
}

std::string newest_for_gpu(const Family& family, int capability) {
  for (const DroppedGpus& row : dropped_gpus)
    if (row.family == family.id && row.oldest <= capability && capability < row.oldest_kept)
      return std::string(row.last_release);
  return "";
}

// PyTorch is linked to the first four, even in its builds for GPUs that they do not serve.
bool is_for_some_gpus(std::string_view library) {
  std::string name = base_name(library);
  return ranges::any_of(Strings{"libcusparseLt", "libcufile", "libnvshmem", "libnccl",
                                "libcudnn_engines", "libcudnn_ext", "libnvinfer"},
                        [&name](const std::string& start) { return name.starts_with(start); });
}

} // namespace cudashim
