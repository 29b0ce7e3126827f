// On the way down, these functions are tested for values that CUDA 12 lacks. Every other value must
// arrive as it is.
#include "answers.h"

#if OLD_RELEASE == 13

namespace bundle {
namespace {

void settings() {
  Output<size_t> heap;
  CALL(cudaDeviceSetLimit, cudaLimitMallocHeapSize, 32 << 20);
  CALL(cudaDeviceGetLimit, &heap.value, cudaLimitMallocHeapSize);
  SHOW(heap.value);

  cudaStream_t stream{};
  cudaStreamAttrValue given{}, found{};
  given.syncPolicy = cudaSyncPolicyYield;
  CALL(cudaStreamCreate, &stream);
  CALL(cudaStreamSetAttribute, stream, cudaStreamAttributeSynchronizationPolicy, &given);
  CALL(cudaStreamGetAttribute, stream, cudaStreamAttributeSynchronizationPolicy, &found);
  SHOW(found.syncPolicy);

  // These need a second GPU, and a GPU with memory pools.
  errors_are_answers = true;
  int rank = -1;
  CALL(cudaDeviceGetP2PAttribute, &rank, cudaDevP2PAttrPerformanceRank, 0, 1);
  SHOW(rank);
  cudaMemPoolProps kind{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, location_of(0)};
  cudaMemPool_t pool{};
  unsigned long long kept = 1 << 20, found_kept = 0;
  CALL(cudaMemPoolCreate, &pool, &kind);
  CALL(cudaMemPoolSetAttribute, pool, cudaMemPoolAttrReleaseThreshold, &kept);
  CALL(cudaMemPoolGetAttribute, pool, cudaMemPoolAttrReleaseThreshold, &found_kept);
  SHOW(found_kept);
  errors_are_answers = false;
}

void launches() {
  int* counter = nullptr;
  CALL(cudaMalloc, &counter, sizeof *counter);
  CALL(cudaMemset, counter, 0, sizeof *counter);
  const void* kernel = count_kernel_address();
  void* arguments[] = {static_cast<void*>(&counter)};
  cudaLaunchAttribute wish{cudaLaunchAttributePriority};
  cudaLaunchConfig_t launch{dim3(2), dim3(3), 0, nullptr, &wish, 1};
  CALL(cudaLaunchKernelExC, &launch, kernel, arguments);
  int threads = 0;
  CALL(cudaMemcpy, &threads, counter, sizeof threads, cudaMemcpyDeviceToHost);
  SHOW(threads);

  cudaKernel_t handle{};
  CALL(cudaGetKernel, &handle, kernel);
  CALL(cudaKernelSetAttributeForDevice, handle, cudaFuncAttributeMaxDynamicSharedMemorySize, 4096,
       0);

  cudaGraph_t graph{};
  cudaGraphNode_t node{};
  cudaKernelNodeParams work{const_cast<void*>(kernel), dim3(2), dim3(3), 0, arguments};
  cudaKernelNodeAttrValue given{}, found{};
  given.priority = -1;
  CALL(cudaGraphCreate, &graph, 0);
  CALL(cudaGraphAddKernelNode, &node, graph, nullptr, 0, &work);
  CALL(cudaGraphKernelNodeSetAttribute, node, cudaKernelNodeAttributePriority, &given);
  CALL(cudaGraphKernelNodeGetAttribute, node, cudaKernelNodeAttributePriority, &found);
  SHOW(found.priority);

  // Clusters need capability 9.0.
  errors_are_answers = true;
  int largest = -1, active = -1;
  CALL(cudaOccupancyMaxPotentialClusterSize, &largest, kernel, &launch);
  wish.id = cudaLaunchAttributeClusterDimension;
  wish.val.clusterDim = {2, 1, 1};
  CALL(cudaOccupancyMaxActiveClusters, &active, kernel, &launch);
  SHOW(largest), SHOW(active);
  errors_are_answers = false;
}

const Group groups[] = {{"settings", settings}, {"launches", launches}};

} // namespace
} // namespace bundle

#endif
