// Whether the GPU code in a process's files runs on its GPUs.
#pragma once

#include "finding/finding.h"
#include "inventory/gpu_fit.h"
#include "inventory/inventory.h"
#include "inventory/packages.h"

namespace cudashim {

struct GpuFile {
  std::string path;
  elf::GpuCodes code;
  std::optional<Package> package;
  const Family* family = nullptr; // For a library of NVIDIA's.

  // "torch 2.8.0", or else the name of the file.
  std::string title() const;
};

struct GpuMachine {
  std::vector<int> gpus;         // The capability of each visible GPU, in CUDA's order.
  std::optional<Release> driver; // Its newest CUDA.
};

// A problem for each package that fails on one of the GPUs, and notes on the doubtful ones.
Findings check_gpu_code(std::vector<GpuFile> files, const GpuMachine& machine,
                        Inventory& inventory);

// For a file that holds PTX as plain text, as programs in Rust do. `driver` is its newest CUDA.
std::optional<Finding> check_ptx_text(const std::string& path, Release driver);
Fix driver_for_ptx(Release cuda);

// How to get a build of `file` that serves all the GPUs. `failing` is one that it does not serve.
Fix build_that_fits(const GpuFile& file, int failing, const GpuMachine& machine,
                    Inventory& inventory);
// The last release of an NVIDIA library, for the same CUDA major, that serves the GPU. May be "".
std::string earlier_release_for(const GpuFile& file, int gpu);

} // namespace cudashim
