// One test for each family of libraries. Each is defined in families/.
#pragma once

#include "smoke/runner/compiler.h"
#include "smoke/runner/gpu.h"

namespace cudashim::smoke {

Checked run_cudart(const Target& target, const Gpu& gpu);
Checked run_cublas(const Target& target, const Gpu& gpu);
Checked run_cublaslt(const Target& target, const Gpu& gpu);
Checked run_cudnn(const Target& target, const Gpu& gpu);
Checked run_cufft(const Target& target, const Gpu& gpu);
Checked run_curand(const Target& target, const Gpu& gpu);
Checked run_cusolver(const Target& target, const Gpu& gpu);
Checked run_cusparse(const Target& target, const Gpu& gpu);
Compiler open_nvrtc(const Target& target);
Compiler open_nvjitlink(const Target& target);
Compiler open_ptxas(const Target& target);

// Has one of the two functions.
struct Family {
  std::string_view name;
  Checked (*run)(const Target&, const Gpu&) = nullptr;
  Compiler (*compiler)(const Target&) = nullptr;
};

inline constexpr Family families[] = {
    {.name = "cudart", .run = run_cudart},     {.name = "cublas", .run = run_cublas},
    {.name = "cublasLt", .run = run_cublaslt}, {.name = "cudnn", .run = run_cudnn},
    {.name = "cufft", .run = run_cufft},       {.name = "curand", .run = run_curand},
    {.name = "cusolver", .run = run_cusolver}, {.name = "cusparse", .run = run_cusparse},
    {.name = "nvrtc", .compiler = open_nvrtc}, {.name = "nvJitLink", .compiler = open_nvjitlink},
    {.name = "ptxas", .compiler = open_ptxas},
};

} // namespace cudashim::smoke
