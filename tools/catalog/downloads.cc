#include "catalog/downloads.h"

#include "catalog/packages.h"

#include <array>

namespace cudashim {

Strings stems_used_by(const Family& family, int cuda) {
  static const std::pair<const char*, const char*> table[] = {
      {"cudnn", "libcublasLt libcublas libnvrtc"},
      {"cusolver", "libcublasLt libcublas libcusparse libnvJitLink"},
      {"cusparse", "libnvJitLink"},
      {"cufft", "libnvJitLink"},
      {"cutensor", "libcublasLt"},
      {"nvblas", "libcublas"}};
  constexpr int first_with_linker = 12;
  Strings stems;
  for (const auto& [id, used] : table)
    if (family.id == id)
      stems = split(used, ' ');
  if (cuda < first_with_linker)
    std::erase(stems, "libnvJitLink");
  return stems;
}

// The size of the newest x86-64 wheel for CUDA 11, 12 and 13. conda's packages are near those.
long download_megabytes(const std::string& package, int cuda) {
  // clang-format off
  static const std::pair<const char*, std::array<long, 3>> sizes[] = {
      {"cudart", {1, 3, 3}},         {"cublas", {420, 580, 400}}, {"cufft", {170, 200, 170}},
      {"curand", {60, 70, 80}},      {"cusolver", {130, 340, 260}}, {"cusparse", {200, 370, 120}},
      {"nvrtc", {25, 90, 60}},       {"nvJitLink", {0, 40, 45}},  {"cupti", {15, 10, 15}},
      {"npp", {170, 280, 150}},      {"nvjpeg", {3, 5, 4}},       {"nvtx", {1, 1, 1}},
      {"nvvm", {20, 40, 50}},        {"cudnn", {700, 710, 500}},  {"nccl", {150, 340, 210}},
      {"cufile", {0, 1, 2}},         {"nvfatbin", {0, 1, 1}},     {"cusparseLt", {0, 240, 170}},
      {"cutensor", {140, 320, 220}}, {"nvshmem", {65, 680, 470}}};
  // clang-format on
  if (package == "cudatoolkit")
    return cuda < 11 ? 450 : 700;
  for (const auto& [id, megabytes] : sizes)
    if (const Family& family = *family_named(id);
        is_wheel_of(family, package) || family.conda_package == package)
      return megabytes[std::clamp(cuda, 11, 13) - 11];
  return 0;
}

std::string licence_of(const Family* family) {
  static const std::pair<const char*, const char*> own[] = {
      {"cudnn", "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/reference/eula.html"},
      {"nccl", "https://docs.nvidia.com/deeplearning/nccl/sla/"},
      {"cutensor", "https://docs.nvidia.com/cuda/cutensor/latest/license.html"},
      {"cusparseLt", "https://docs.nvidia.com/cuda/cusparselt/license.html"},
      {"nvshmem", "https://docs.nvidia.com/nvshmem/api/sla.html"}};
  for (const auto& [id, address] : own)
    if (family && family->id == id)
      return address;
  return "https://docs.nvidia.com/cuda/eula/";
}

} // namespace cudashim
