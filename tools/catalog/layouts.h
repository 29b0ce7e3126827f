// Where installs are looked for, and what they look like inside. A new place is a new entry here,
// and a new layout is a new row in layouts.cc.
#pragma once

#include "base/arch.h"
#include "base/strings.h"

namespace cudashim {

// Patterns below a root. A root has the first layout of which a mark exists.
struct Layout {
  const char* kind;
  Strings marks, libraries, tools, libdevices;
};

const std::vector<Layout>& layouts();

inline constexpr char wsl_driver_folder[] = "/usr/lib/wsl/lib";
// The folders that hold ptxas's `bin`, below site-packages: before CUDA 13, and from then on.
inline constexpr const char* compiler_wheel_roots[] = {"nvidia/cuda_nvcc", "nvidia/cu??"};

// clang-format off
inline constexpr const char* root_variables[] = {
    "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_DIR",
    "CUDA_TOOLKIT_PATH", "CUDAToolkit_ROOT", "CUDNN_PATH", "CUDNN_HOME", "CUDNN_ROOT",
    "CUDNN_INSTALL_PATH", "NCCL_HOME", "NCCL_ROOT", "TENSORRT_ROOT", "TENSORRT_HOME",
    "TENSORRT_DIR", "TensorRT_ROOT", "TRT_ROOT", "TRT_LIBPATH", "CUDNN_DIR", "CUDNN_ROOT_DIR", "NCCL_DIR", "LIBTORCH",
    "ONNXRUNTIME_DIR", "CUTENSOR_ROOT", "EBROOTCUDA", "EBROOTCUDNN", "EBROOTNCCL"};
// Patterns below the folder that a variable names, or below / where there is no variable.
inline constexpr std::pair<const char*, const char*> machine_roots[] = {
    {"NVHPC_ROOT", "cuda/*.*"}, {"NVHPC_ROOT", "math_libs/*.*"}, {"NVHPC_ROOT", "comm_libs/nccl"},
    {"", "usr/local/cuda"}, {"", "usr/local/cuda-*"}, {"", "opt/cuda"}, {"", "opt/cuda-*"},
    {"", "usr/lib/cuda"}, {"", "usr/lib/nvidia-cuda-toolkit"},
    {"", "usr/local/TensorRT*"}, {"", "opt/TensorRT*"},
    {"", "usr/lib/" CUDASHIM_TRIPLET "/libcutensor/*"},
    {"", "opt/nvidia/hpc_sdk/Linux_" CUDASHIM_ARCH "/*/cuda/*.*"},
    {"", "opt/nvidia/hpc_sdk/Linux_" CUDASHIM_ARCH "/*/math_libs/*.*"},
    {"", "opt/nvidia/hpc_sdk/Linux_" CUDASHIM_ARCH "/*/comm_libs/*.*/nccl"}};
inline constexpr const char* driver_folders[] = {
    wsl_driver_folder, "/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", "/usr/lib64-nvidia",
    "/.singularity.d/libs", "/run/opengl-driver/lib",
#ifdef __aarch64__ // Jetson: the first from JetPack 6 on.
    "/usr/lib/aarch64-linux-gnu/nvidia", "/usr/lib/aarch64-linux-gnu/tegra",
#endif
};
inline constexpr std::pair<const char*, const char*> other_environments[] = {
    {"MAMBA_ROOT_PREFIX", "envs/*"}, {"CONDA_ENVS_PATH", "*"}, {"HOME", ".conda/envs/*"},
    {"SPACK_ROOT", "opt/spack/*/cud*-*"}, {"SPACK_ROOT", "opt/spack/*/*/cud*-*"},
    {"HOME", "TensorRT-*"}, {"HOME", "Downloads/TensorRT-*"}, {"HOME", "cuda"}, {"HOME", "cuda-*"}, {"HOME", "cudnn*"},
    {"HOME", "Downloads/cudnn*"}};
// clang-format on

} // namespace cudashim
