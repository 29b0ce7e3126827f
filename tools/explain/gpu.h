// Whether the GPU code in a file runs on a GPU.
#pragma once

#include "elf/file.h"
#include "finding/finding.h"

namespace cudashim {

// `codes` are those in the file at `path`, which belongs to `who`. `driver` is its newest
// CUDA.
std::optional<Finding> check_gpu_code(const std::string& who, const std::string& path,
                                      const std::set<elf::GpuCode>& codes, int capability,
                                      std::optional<Release> driver);

} // namespace cudashim
