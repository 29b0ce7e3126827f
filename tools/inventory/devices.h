// How a process reaches a GPU: the kind of container, the device files and the cards on the bus.
// No device is opened, since that would start the GPU.
#pragma once

#include "base/process.h"

namespace cudashim {

enum class Container { none, docker, podman, apptainer, kubernetes, enroot };
Container container_of(const Environment& environment);

bool on_jetson();

// WSL2 has one device for all GPUs of any vendor.
inline constexpr char wsl_device[] = "/dev/dxg";
// /dev/nvidia0 and so on, one for each GPU.
Strings numbered_devices();
// Those, and the devices that WSL2 and Jetson have instead.
Strings gpu_devices();

// The kernel driver of each NVIDIA GPU on the PCI bus: "nvidia", "nouveau", or "" if it has none.
Strings drivers_of_cards();

// The file that is bind-mounted at `path`, as its own file system names it, or "".
std::string bound_from(const std::string& path);

} // namespace cudashim
