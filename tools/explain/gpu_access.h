// What keeps a driver that loads from reaching a GPU. These checks read a few small files, and
// load and start nothing.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

inline constexpr char visible_devices_variable[] = "CUDA_VISIBLE_DEVICES";

// The kernel module, the device files, NVML's version and CUDA_VISIBLE_DEVICES. Nothing unless the
// process has a driver library, or would find one.
Findings check_gpu_access(const loader::LinkMap& map, Inventory& inventory);

// The last of those alone. People hide every GPU on purpose, so an empty value or -1 is a note.
std::optional<Finding> check_visible_devices(const Environment& environment);

// The driver has brought nvidia-smi, and PATH does not lead to it, as for root in WSL2.
std::optional<Finding> check_nvidia_smi(Inventory& inventory);

// Another kernel driver, such as nouveau, holds every NVIDIA GPU.
std::optional<Cause> gpu_held_by_other_driver();

} // namespace cudashim
