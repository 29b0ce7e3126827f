// What the machine says about itself, and what a driver's file says about its version.
#pragma once

#include "catalog/layouts.h"
#include "catalog/releases.h"
#include "loader/link_map.h"

namespace cudashim {

inline constexpr char driver_soname[] = "libcuda.so.1";
inline constexpr char nvml_soname[] = "libnvidia-ml.so.1";

// The NVIDIA kernel module's version, such as "550.54.15", or "" if none is loaded.
std::string kernel_driver_version();
// "NVIDIA GeForce RTX 4090", for each GPU that the kernel module has.
Strings gpu_models();
// By the kernel module, or by WSL2's device.
bool has_gpu();
// One of them is a Volta or older, by its PCI id. The driver is not asked.
bool has_gpu_before_turing();
bool in_wsl();
bool in_container();
// A folder on a Windows drive, as WSL2 puts on PATH.
bool is_windows_folder(const std::string& path);

// A library that exists only to be linked against, even if it was copied out of its stubs folder.
bool is_stub(const elf::File& library);
// It is in the folder of a cuda-compat package.
bool is_compat_driver(const std::string& path);
// What a driver library that can run on older kernel modules says about itself.
struct ForwardCompatibility {
  Span cuda;
  Strings branches; // Of the kernel modules that it accepts. Jetson's has none.
};
// Nothing if the file has no such note, as older compat drivers do not.
std::optional<ForwardCompatibility> forward_compatibility(const std::string& path);
// One that was installed inside WSL2, and hides that of Windows.
bool is_linux_driver_in_wsl(const elf::File& driver);
// "550.54.15", or "" if the file does not tell, as WSL2's does not.
std::string driver_version(const elf::File& driver);

// 550 for such a version, and 0 for any other text.
long branch_of(std::string_view version);
// The newest CUDA of a driver version.
std::optional<Release> newest_cuda(const std::string& driver_version);
// The same for a driver's file. It is a span if only "13.2 or later" is known.
Span cuda_of_driver(const elf::File& driver);
// These are of the driver that the process has, would find, or is assumed to have. The last gives
// nothing unless the release is known exactly.
std::string driver_version(const loader::LinkMap& map);
Span cuda_of_driver(const loader::LinkMap& map);
std::optional<Release> newest_cuda(const loader::LinkMap& map);
std::optional<elf::File> driver_in(const loader::LinkMap& map);

} // namespace cudashim
