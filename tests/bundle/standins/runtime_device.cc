// The stand-in runtime's device, events and kernels.
#include "../network/kernels.h"
#include "runtime.h"

#include <map>
#include <numeric>
#include <string>

namespace {

// Never destroyed, since programs unregister their kernels as they exit.
std::map<const void*, std::string>& kernel_names() {
  static auto* names = new std::map<const void*, std::string>;
  return *names;
}

dim3 next_grid, next_block;
size_t heap = 8 << 20;
cudaFuncCache cache_wish;
int kernel_settings[cudaFuncAttributeMax];
cudaError_t launch_error;

// Gives every field a value of its own, so that one taken from another's place shows.
template <typename T>
void fill(T* output) {
  int* words = reinterpret_cast<int*>(output);
  std::iota(words, words + sizeof *output / sizeof *words, 1000);
}

cudaError_t run_thread(const std::string& kernel, int at, void** arguments) {
  auto array = [arguments](int index) { return *static_cast<float**>(arguments[index]); };
  if (kernel == "copy_kernel")
    array(2)[at] = static_cast<float>(at);
  else if (kernel == "cudashim_smoke")
    array(2)[at] = array(0)[at] * array(1)[at] + static_cast<float>(at);
  else if (kind_of(array(0)) != cudaMemoryTypeDevice)
    return cudaErrorIllegalAddress;
  else if (kernel == "activate_kernel")
    bundle::activate_one(at, array(0));
  else if (kernel == "score_kernel")
    bundle::score_one(at, array(0), *static_cast<int**>(arguments[1]), array(2));
  else if (kernel == "activate_back_kernel")
    bundle::activate_back_one(at, array(0), array(1));
  else if (kernel == "descend_kernel")
    bundle::descend_one(at, array(0), array(1));
  else
    return cudaErrorInvalidDeviceFunction;
  return cudaSuccess;
}

} // namespace

extern "C" {

void** __cudaRegisterFatBinary(void*) {
  static void* module;
  return &module;
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) {
  return 0;
}

void __cudaRegisterFunction(void**, const char* key, char*, const char* name) {
  kernel_names()[key] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t, void*) {
  next_grid = grid;
  next_block = block;
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  *grid = next_grid;
  *block = next_block;
  *shared = 0;
  *stream = nullptr;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* key, dim3 grid, dim3 block, void** arguments, size_t,
                             cudaStream_t) {
  for (int at = 0; at < static_cast<int>(grid.x * block.x) && !launch_error; ++at)
    launch_error = run_thread(kernel_names()[key], at, arguments);
  return launch_error;
}

cudaError_t cudaGetLastError() {
  return launch_error;
}
cudaError_t cudaDeviceSynchronize() {
  return cudaSuccess;
}
const char* cudaGetErrorName(cudaError_t) {
  return "an error of the stand-in";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  REQUIRE(device == 0);
  fill(properties);
  strcpy(properties->name, "CPU stand-in");
  return cudaSuccess;
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wish) {
  cudaDeviceProp own;
  cudaGetDeviceProperties(&own, 0);
  REQUIRE(strcmp(wish->name, own.name) == 0 && wish->totalGlobalMem == own.totalGlobalMem &&
          wish->major == own.major && wish->minor == own.minor);
  *device = 0;
  return cudaSuccess;
}

// Each version has its functions in a place of their own.
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult*) {
  static char places[CUDART_VERSION + 256];
  REQUIRE(version <= CUDART_VERSION && flags == cudaEnableDefault);
  *function = &places[version + strnlen(name, 255)];
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  REQUIRE(device == 0);
  *value = attribute == cudaDevAttrGpuOverlap ? 1 : 2000 + attribute;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute attribute, int value) {
  kernel_settings[attribute] = value;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* key) {
  REQUIRE(kernel_names().count(key));
  fill(attributes);
  attributes->maxDynamicSharedSizeBytes =
      kernel_settings[cudaFuncAttributeMaxDynamicSharedMemorySize];
  return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  REQUIRE(limit == cudaLimitMallocHeapSize);
  heap = value;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  REQUIRE(limit == cudaLimitMallocHeapSize);
  *value = heap;
  return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache wish) {
  cache_wish = wish;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* wish) {
  *wish = cache_wish;
  return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
  heap = 8 << 20;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = static_cast<cudaEvent_t>(malloc(1));
  return cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) {
  return cudaSuccess;
}
cudaError_t cudaEventSynchronize(cudaEvent_t) {
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* time, cudaEvent_t start, cudaEvent_t end) {
  REQUIRE(start && end && start != end);
  *time = 0.5f;
  return cudaSuccess;
}

} // extern "C"

ALSO(cudaEventRecord, _ptsz);
ALSO(cudaGetDriverEntryPointByVersion, _ptsz);
