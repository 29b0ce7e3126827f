// The device's properties, limits and events.
#include "answers.h"

namespace bundle {
namespace {

#define FIELD(name) answer(#name, out.value.name)

// luid and luidDeviceNodeMask are left out: they are undefined on Linux.
void properties() {
  Output<cudaDeviceProp> out;
  CALL(cudaGetDeviceProperties, &out.value, 0);
  answer("name", std::string(out.value.name, strnlen(out.value.name, sizeof out.value.name)));
  FIELD(uuid.bytes), FIELD(totalGlobalMem), FIELD(sharedMemPerBlock), FIELD(regsPerBlock),
      FIELD(warpSize), FIELD(memPitch), FIELD(maxThreadsPerBlock), FIELD(maxThreadsDim),
      FIELD(maxGridSize), FIELD(totalConstMem), FIELD(major), FIELD(minor), FIELD(textureAlignment),
      FIELD(texturePitchAlignment), FIELD(multiProcessorCount), FIELD(integrated),
      FIELD(canMapHostMemory), FIELD(maxTexture1D), FIELD(maxTexture1DMipmap), FIELD(maxTexture2D),
      FIELD(maxTexture2DMipmap), FIELD(maxTexture2DLinear), FIELD(maxTexture2DGather),
      FIELD(maxTexture3D), FIELD(maxTexture3DAlt), FIELD(maxTextureCubemap),
      FIELD(maxTexture1DLayered), FIELD(maxTexture2DLayered), FIELD(maxTextureCubemapLayered),
      FIELD(maxSurface1D), FIELD(maxSurface2D), FIELD(maxSurface3D), FIELD(maxSurface1DLayered),
      FIELD(maxSurface2DLayered), FIELD(maxSurfaceCubemap), FIELD(maxSurfaceCubemapLayered),
      FIELD(surfaceAlignment), FIELD(concurrentKernels), FIELD(ECCEnabled), FIELD(pciBusID),
      FIELD(pciDeviceID), FIELD(pciDomainID), FIELD(tccDriver), FIELD(asyncEngineCount),
      FIELD(unifiedAddressing), FIELD(memoryBusWidth), FIELD(l2CacheSize),
      FIELD(persistingL2CacheMaxSize), FIELD(maxThreadsPerMultiProcessor),
      FIELD(streamPrioritiesSupported), FIELD(globalL1CacheSupported), FIELD(localL1CacheSupported),
      FIELD(sharedMemPerMultiprocessor), FIELD(regsPerMultiprocessor), FIELD(managedMemory),
      FIELD(isMultiGpuBoard), FIELD(multiGpuBoardGroupID), FIELD(hostNativeAtomicSupported),
      FIELD(pageableMemoryAccess), FIELD(concurrentManagedAccess),
      FIELD(computePreemptionSupported), FIELD(canUseHostPointerForRegisteredMem),
      FIELD(cooperativeLaunch), FIELD(sharedMemPerBlockOptin),
      FIELD(pageableMemoryAccessUsesHostPageTables), FIELD(directManagedMemAccessFromHost),
      FIELD(maxBlocksPerMultiProcessor), FIELD(accessPolicyMaxWindowSize),
      FIELD(reservedSharedMemPerBlock);
#if OLD_RELEASE >= 12
  FIELD(hostRegisterSupported), FIELD(sparseCudaArraySupported),
      FIELD(hostRegisterReadOnlySupported), FIELD(timelineSemaphoreInteropSupported),
      FIELD(memoryPoolsSupported), FIELD(gpuDirectRDMASupported),
      FIELD(gpuDirectRDMAFlushWritesOptions), FIELD(gpuDirectRDMAWritesOrdering),
      FIELD(memoryPoolSupportedHandleTypes), FIELD(deferredMappingCudaArraySupported),
      FIELD(ipcEventSupported), FIELD(clusterLaunch), FIELD(unifiedFunctionPointers);
#endif
#if OLD_RELEASE >= 13
  FIELD(deviceNumaConfig), FIELD(deviceNumaId), FIELD(mpsEnabled), FIELD(hostNumaId),
      FIELD(gpuPciDeviceID), FIELD(gpuPciSubsystemID), FIELD(hostNumaMultinodeIpcSupported);
#endif
}

// The last GPU is asked for by its own description.
void choice() {
  int count = 0;
  CALL(cudaGetDeviceCount, &count);
  cudaDeviceProp wish{};
  CALL(cudaGetDeviceProperties, &wish, count - 1);
  Output<int> device;
  CALL(cudaChooseDevice, &device.value, &wish);
  SHOW(device.value);
}

// CUDA 13 has these as attributes only.
#if CUDART_VERSION >= 13000
int attribute_of(cudaDeviceAttr attribute) {
  int value = -1;
  cudaDeviceGetAttribute(&value, attribute, 0);
  return value;
}
#define DROPPED(name, attribute) answer(#name, attribute_of(attribute))
#else
#define DROPPED(name, attribute) FIELD(name)
#endif

// cooperativeMultiDeviceLaunch is left out: CUDA 13 has no answer for it.
void dropped_properties() {
  Output<cudaDeviceProp> out;
  CALL(cudaGetDeviceProperties, &out.value, 0);
  DROPPED(deviceOverlap, cudaDevAttrGpuOverlap);
  DROPPED(clockRate, cudaDevAttrClockRate);
  DROPPED(memoryClockRate, cudaDevAttrMemoryClockRate);
  DROPPED(computeMode, cudaDevAttrComputeMode);
  DROPPED(kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout);
  DROPPED(maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth);
  DROPPED(singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio);
}

void attributes() {
  for (cudaDeviceAttr attribute :
       {cudaDevAttrMaxThreadsPerBlock, cudaDevAttrClockRate, cudaDevAttrMultiProcessorCount,
        cudaDevAttrComputeCapabilityMajor, cudaDevAttrCooperativeLaunch,
        cudaDevAttrMaxSharedMemoryPerBlockOptin, cudaDevAttrMemoryPoolsSupported}) {
    Output<int> out;
    CALL(cudaDeviceGetAttribute, &out.value, attribute, 0);
    answer("attribute " + std::to_string(attribute), out.value);
  }
}

void kernel_attributes() {
  const void* kernel = copy_kernel_address();
  CALL(cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 4096);
  CALL(cudaFuncSetAttribute, kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 50);
  Output<cudaFuncAttributes> out;
  CALL(cudaFuncGetAttributes, &out.value, kernel);
  FIELD(sharedSizeBytes), FIELD(constSizeBytes), FIELD(localSizeBytes), FIELD(maxThreadsPerBlock),
      FIELD(numRegs), FIELD(ptxVersion), FIELD(binaryVersion), FIELD(cacheModeCA),
      FIELD(maxDynamicSharedSizeBytes), FIELD(preferredShmemCarveout);
}

void limits() {
  size_t heap = 0;
  CALL(cudaThreadSetLimit, cudaLimitMallocHeapSize, 32 << 20);
  CALL(cudaThreadGetLimit, &heap, cudaLimitMallocHeapSize);
  SHOW(heap);
  cudaFuncCache cache = cudaFuncCachePreferEqual;
  CALL(cudaThreadSetCacheConfig, cudaFuncCachePreferL1);
  CALL(cudaThreadGetCacheConfig, &cache);
  SHOW(cache);
  called(TEXT_OF(cudaThreadSynchronize), cudaThreadSynchronize());
  called(TEXT_OF(cudaThreadExit), cudaThreadExit());
  CALL(cudaDeviceGetLimit, &heap, cudaLimitMallocHeapSize);
  answer("heap after the reset", heap);
}

#if OLD_RELEASE >= 12
void events() {
  cudaEvent_t start{}, end{};
  for (cudaEvent_t* event : {&start, &end}) {
    CALL(cudaEventCreate, event);
    CALL(cudaEventRecord, *event, nullptr);
    CALL(cudaEventSynchronize, *event);
  }
  float plain = -1, renamed = -2;
  CALL(cudaEventElapsedTime, &plain, start, end);
  CALL(cudaEventElapsedTime_v2, &renamed, start, end);
  SHOW(renamed == plain);
}
#endif

const Group groups[] = {
    {"properties", properties}, {"dropped properties", dropped_properties},
    {"attributes", attributes}, {"attributes", kernel_attributes},
    {"limits", limits},         {"properties", choice},
#if OLD_RELEASE >= 12
    {"events", events},
#endif
};

} // namespace
} // namespace bundle
