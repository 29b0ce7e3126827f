// The packages that have a library or a tool. `cuda` is a CUDA major, or 0 if that is not known.
// Nothing is quoted for a shell, and an empty result means that there is no such package.
#pragma once

#include "catalog/families.h"

namespace cudashim {

// The major to install a tool for, where nothing shows which one the program uses.
inline constexpr int usual_cuda = 12;

// Whether a soname tells which package to take.
bool has_package_for_soname(const Family& family);

// "nvidia-cublas" and "nvidia-cublas-cu12" are wheels of cuBLAS, and of cuBLASLt.
bool is_wheel_of(const Family& family, const std::string& wheel);
const Family* family_of_wheel(const std::string& wheel);

// The soname in the last release of `toolkits`, which is the one that a package manager takes.
std::string soname_of_last(const std::string& stem, const Span& toolkits);

// False if that major of the library ended before that CUDA, as cuDNN 8 did before CUDA 13.
bool has_build_for(const Family& family, const std::string& soname, int cuda);
// "nvidia-cudnn-cu12==8.*".
std::string wheel_requirement(const Family& family, const std::string& soname, int cuda);
std::string wheel_requirement(const Tool& tool, int cuda);
// Below site-packages: "nvidia/cublas/lib", "nvidia/cu13/bin".
std::string wheel_folder(const Family& family, int cuda);
std::string wheel_folder(const Tool& tool, int cuda);
// "nvidia-cudnn-cu13" for "nvidia-cudnn-cu12": a wheel for another major, with the same files.
std::string twin_wheel(const std::string& wheel);

// {"libcublas", "cuda-version=12"}.
Strings conda_requirements(const Family& family, const Span& releases, int cuda);
// A part of the toolkit, such as a tool's package.
Strings conda_requirements(const std::string& package, int cuda);
// The name in NVIDIA's repositories for Linux distributions, for apt or else for dnf.
std::string system_package(const Family& family, const Span& releases, int cuda, bool for_apt);
// Those have no CUDA that is older than the distribution, such as "ubuntu 22.04".
bool repository_has(const std::string& distribution, const Span& toolkits);

// How to get a framework with CUDA from PyPI, where it is installed without.
struct CudaBuild {
  const char *framework, *requirement; // The first is a `package` of frameworks.cc.
  bool replaces;                       // Otherwise it adds to what is there.
  bool brings_cuda = true;
  const char* since = "0";
  const char* front = ""; // The package that users import, if that is another.
};
const CudaBuild* cuda_build_of(const std::string& framework);

// The builds on PyPI of packages that have one for each CUDA, and the libraries that they need.
struct PackageBuild {
  const char *package, *requirement, *needs; // The first is a glob.
};
// clang-format off
inline constexpr PackageBuild package_builds[] = {
    {"cupy-cuda*", "cupy-cuda13x", "libnvrtc.so.13"},
    {"cupy-cuda*", "cupy-cuda12x", "libnvrtc.so.12"},
    {"cupy-cuda*", "cupy-cuda11x", "libnvrtc.so.11.2"},
    {"onnxruntime-gpu", "onnxruntime-gpu>=1.32", "libcublas.so.13 libcudnn.so.9"},
    {"onnxruntime-gpu", "onnxruntime-gpu>=1.19,<1.24", "libcublas.so.12 libcudnn.so.9"},
    {"onnxruntime-gpu", "onnxruntime-gpu>=1.15,<1.18.1", "libcublas.so.11 libcudnn.so.8"},
    {"ctranslate2", "ctranslate2>=4.5", "libcublas.so.12 libcudnn.so.9"},
    {"ctranslate2", "ctranslate2==4.4.0", "libcublas.so.12 libcudnn.so.8"},
    {"ctranslate2", "ctranslate2==3.24.0", "libcublas.so.11 libcudnn.so.8"},
    {"tensorflow", "tensorflow>=2.18", "libcublas.so.12 libcudnn.so.9"},
    {"tensorflow", "tensorflow>=2.15,<2.18", "libcublas.so.12 libcudnn.so.8"},
    {"tensorflow", "tensorflow>=2.5,<2.15", "libcublas.so.11 libcudnn.so.8"}};
// clang-format on

// A package has dropped functions without changing its soname.
struct DroppedFunctions {
  const char *prefix, *package, *since;
};
inline constexpr DroppedFunctions dropped_functions[] = {{"iJIT_", "mkl", "2024.1"}};

// For a common library outside CUDA that slim images lack: its package for apt, or else for dnf.
std::string system_library_package(const std::string& soname, bool for_apt);

} // namespace cudashim
