// The runner's own kernel, for the families that bring none: c[i] = a[i] * b[i] + i.
#pragma once

#include "smoke/runner/gpu.h"

namespace cudashim::smoke {

struct Kernel {
  static constexpr const char* name = "cudashim_smoke";
  static constexpr unsigned blocks = 4, threads = 64, count = blocks * threads;

  static const char* const source;
  // PTX 6.0 for sm_30, which every assembler and driver from CUDA 9.0 on accepts.
  static const char* const ptx;
  // The PTX in the container that the runtime registers.
  static std::string fatbin();

  Kernel();

  Floats a = small_integers(count, 1);
  Floats b = small_integers(count, 2);
  Floats c;
};

// Launches the kernel from a cubin or from PTX through the driver, and checks every value.
size_t run_image(const Gpu& gpu, const std::string& image);

// Throws Skipped unless the driver loads `image`, which is the runner's own and holds only PTX. The
// driver's PTX compiler is a separate library that a container may lack, and it can be turned off.
void require_ptx_compiler(const Gpu& gpu, const std::string& image);

} // namespace cudashim::smoke
