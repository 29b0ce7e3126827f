#include "answers.h"

namespace bundle {

constexpr int most_threads = 192;

// Its shared memory and its limit of threads give cudaFuncGetAttributes something to report.
extern "C" __global__ void __launch_bounds__(most_threads)
    copy_kernel(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float* out) {
  __shared__ float texels[most_threads];
  int at = threadIdx.x, count = blockDim.x;
  texels[count - 1 - at] = tex2D<float>(texture, at + 0.5f, 0.5f);
  __syncthreads();
  out[count - 1 - at] = texels[at];
  out[count + at] = surf2Dread<float>(surface, at * sizeof(float), 1, cudaBoundaryModeZero);
}

extern "C" __global__ void count_kernel(int* counter) {
  atomicAdd(counter, 1);
}

const void* count_kernel_address() {
  return reinterpret_cast<const void*>(count_kernel);
}

const void* copy_kernel_address() {
  return reinterpret_cast<const void*>(copy_kernel);
}

void launch_copy(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float* out, int count) {
  copy_kernel<<<1, count>>>(texture, surface, out);
}

} // namespace bundle
