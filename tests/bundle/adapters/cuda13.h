// How each old call is written for CUDA 13, by NVIDIA's headers and not by cudashim's facts.
#pragma once

#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000

#define cudaThreadExit cudaDeviceReset
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig

#define cudaCreateTextureObject_v2 cudaCreateTextureObject
#define cudaEventElapsedTime_v2 cudaEventElapsedTime
#define cudaGetTextureObjectTextureDesc_v2 cudaGetTextureObjectTextureDesc
#define cudaGraphAddDependencies_v2 cudaGraphAddDependencies
#define cudaGraphAddNode_v2 cudaGraphAddNode
#define cudaGraphGetEdges_v2 cudaGraphGetEdges
#define cudaGraphNodeGetDependencies_v2 cudaGraphNodeGetDependencies
#define cudaGraphNodeGetDependentNodes_v2 cudaGraphNodeGetDependentNodes
#define cudaGraphRemoveDependencies_v2 cudaGraphRemoveDependencies
#define cudaMemAdvise_v2 cudaMemAdvise
#define cudaMemPrefetchAsync_v2 cudaMemPrefetchAsync
#define cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo_v3 cudaStreamGetCaptureInfo
#define cudaStreamUpdateCaptureDependencies_v2 cudaStreamUpdateCaptureDependencies
#define cudaTextureDesc_v2 cudaTextureDesc

// The old argument lists, as overloads.

static inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                                   const cudaGraphNode_t* to, size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

static inline cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph,
                                                      const cudaGraphNode_t* from,
                                                      const cudaGraphNode_t* to, size_t count) {
  return cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

static inline cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from,
                                            cudaGraphNode_t* to, size_t* count) {
  return cudaGraphGetEdges(graph, from, to, nullptr, count);
}

static inline cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node,
                                                       cudaGraphNode_t* others, size_t* count) {
  return cudaGraphNodeGetDependencies(node, others, nullptr, count);
}

static inline cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node,
                                                         cudaGraphNode_t* others, size_t* count) {
  return cudaGraphNodeGetDependentNodes(node, others, nullptr, count);
}

#ifndef __CUDACC__ // For nvcc, cuda_runtime.h has this one.
static inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t runnable, cudaGraph_t graph,
                                              cudaGraphNode_t* culprit,
                                              cudaGraphExecUpdateResult* result) {
  cudaGraphExecUpdateResultInfo info{};
  cudaError_t status = cudaGraphExecUpdate(runnable, graph, &info);
  *culprit = info.errorNode;
  *result = info.result;
  return status;
}
#endif

static inline cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* before, size_t count,
                                           cudaGraphNodeParams* parameters) {
  return cudaGraphAddNode(node, graph, before, nullptr, count, parameters);
}

static inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                                   cudaStreamCaptureStatus* status,
                                                   unsigned long long* id, cudaGraph_t* graph,
                                                   const cudaGraphNode_t** last, size_t* count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, last, nullptr, count);
}

static inline cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream,
                                                              cudaGraphNode_t* nodes, size_t count,
                                                              unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(stream, nodes, nullptr, count, flags);
}

static inline cudaMemLocation location_of(int device) {
  return device == cudaCpuDeviceId ? cudaMemLocation{cudaMemLocationTypeHost, 0}
                                   : cudaMemLocation{cudaMemLocationTypeDevice, device};
}

static inline cudaError_t cudaMemAdvise(const void* start, size_t size, cudaMemoryAdvise advice,
                                        int device) {
  return cudaMemAdvise(start, size, advice, location_of(device));
}

static inline cudaError_t cudaMemPrefetchAsync(const void* start, size_t size, int device,
                                               cudaStream_t stream) {
  return cudaMemPrefetchAsync(start, size, location_of(device), 0, stream);
}

#endif
