#include "smoke/runner/families.h"
#include "smoke/runner/kernel.h"

namespace cudashim::smoke {
namespace {

constexpr size_t bytes = Kernel::count * sizeof(float);

// Does what the start-up code that nvcc generates does. Returns the address that stands for the
// kernel in a launch. The runtime keeps every pointer that it is given.
const void* register_kernel(const Library& cudart) {
  static const std::string fatbin = Kernel::fatbin();
  static FatbinWrapper wrapper{FATBINC_MAGIC, FATBINC_VERSION, fatbin.data(), nullptr};
  static std::string name = Kernel::name;
  static const char key = 0;
  void** module = cudart.get(__cudaRegisterFatBinary)(&wrapper);
  cudart.get(__cudaRegisterFunction)(module, &key, name.data(), name.data(), -1, nullptr, nullptr,
                                     nullptr, nullptr, nullptr);
  if (auto* end = cudart.find(__cudaRegisterFatBinaryEnd)) // Required from CUDA 10.1.
    end(module);
  return &key;
}

void* upload(const Library& cudart, const Floats& values) {
  void* copy = nullptr;
  cudart.call(cudaMalloc, &copy, bytes);
  cudart.call(cudaMemcpy, copy, values.data(), bytes, cudaMemcpyHostToDevice);
  return copy;
}

} // namespace

Checked run_cudart(const Target& target, const Gpu& gpu) {
  Library cudart = target.load(cudaGetErrorName);
  require_ptx_compiler(gpu, Kernel::fatbin());
  // Once, however many GPUs are tried.
  static const void* const function = register_kernel(cudart);

  Kernel kernel;
  Floats result(Kernel::count, unwritten);
  void* a = upload(cudart, kernel.a);
  void* b = upload(cudart, kernel.b);
  void* c = upload(cudart, result);
  void* parameters[] = {&a, &b, &c};
  cudart.call(cudaLaunchKernel, function, {Kernel::blocks, 1, 1}, {Kernel::threads, 1, 1},
              parameters, 0, nullptr);
  cudart.call(cudaDeviceSynchronize);
  cudart.call(cudaMemcpy, result.data(), c, bytes, cudaMemcpyDeviceToHost);
  return {"a kernel launched by the runtime", compare(cudaLaunchKernel.name, result, kernel.c)};
}

} // namespace cudashim::smoke
