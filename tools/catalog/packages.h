// The packages that have a library or a tool. `cuda` is a CUDA major, or 0 if that is not known.
// Nothing is quoted for a shell, and an empty result means that there is no such package.
#pragma once

#include "catalog/families.h"

namespace cudashim {

// The major to install a tool for, where nothing shows which one the program uses.
inline constexpr int usual_cuda = 12;

// Whether a soname tells which package to take. The functions below assume that it does.
bool has_package_for_soname(const Family& family);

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
// The name in NVIDIA's repositories for Linux distributions.
std::string system_package(const Family& family, const Span& releases, int cuda);

// For a common library outside CUDA that slim images lack: its package for apt, or else for dnf.
std::string system_library_package(const std::string& soname, bool for_apt);

} // namespace cudashim
