// The stand-in runtime's memory, textures and external objects.
#include "runtime.h"

#include <vector>

namespace {

struct Block {
  const char* start;
  size_t size;
  cudaMemoryType kind;
};

struct Texture {
  cudaResourceDesc resource;
  cudaTextureDesc sampling;
  cudaResourceViewDesc view;
};

std::vector<Block> blocks;
std::vector<Texture> textures;
int preferred = cudaInvalidDeviceId, prefetched = cudaInvalidDeviceId;

cudaError_t allocate(void** address, size_t size, cudaMemoryType kind) {
  *address = aligned_alloc(256, (size + 255) / 256 * 256);
  blocks.push_back({static_cast<char*>(*address), size, kind});
  return cudaSuccess;
}

cudaError_t note(int& last, const void* start, cudaMemLocation location) {
  REQUIRE(kind_of(start) == cudaMemoryTypeManaged);
  REQUIRE(location.type == cudaMemLocationTypeHost ||
          (location.type == cudaMemLocationTypeDevice && location.id == 0));
  last = location.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : location.id;
  return cudaSuccess;
}

} // namespace

cudaMemoryType kind_of(const void* address) {
  for (const Block& block : blocks)
    if (address >= block.start && address < block.start + block.size)
      return block.kind;
  return cudaMemoryTypeUnregistered;
}

cudaError_t cudaMalloc(void** address, size_t size) {
  return allocate(address, size, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocHost(void** address, size_t size) {
  return allocate(address, size, cudaMemoryTypeHost);
}
cudaError_t cudaHostAlloc(void** address, size_t size, unsigned) {
  return cudaMallocHost(address, size);
}
cudaError_t cudaMallocManaged(void** address, size_t size, unsigned) {
  return allocate(address, size, cudaMemoryTypeManaged);
}

cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + 511) / 512 * 512;
  return cudaMalloc(address, *pitch * height);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  auto on_device = [size](const void* start) {
    return kind_of(start) == cudaMemoryTypeDevice &&
           kind_of(static_cast<const char*>(start) + size - 1) == cudaMemoryTypeDevice;
  };
  REQUIRE(kind == on_device(to) + 2 * on_device(from));
  memcpy(to, from, size);
  return cudaSuccess;
}

cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* how, size_t* firsts,
                                 size_t ways, cudaStream_t stream) {
  REQUIRE(how->srcAccessOrder == cudaMemcpySrcAccessOrderStream && *firsts == 0 && ways == 1 &&
          stream);
  for (size_t at = 0; at < count; ++at)
    memcpy(to[at], from[at], sizes[at]);
  return cudaSuccess;
}

cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* copy,
                                   unsigned long long flags, cudaStream_t stream) {
  REQUIRE(count == 1 && flags == 0 && stream);
  memcpy(copy->dst.op.ptr.ptr, copy->src.op.ptr.ptr, copy->extent.width);
  return cudaSuccess;
}

cudaError_t cudaMemset(void* start, int value, size_t size) {
  REQUIRE(kind_of(start) == cudaMemoryTypeDevice);
  memset(start, value, size);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  cudaMemoryType kind = kind_of(address);
  void* same = const_cast<void*>(address);
  *attributes = {kind, kind ? 0 : cudaInvalidDeviceId, kind ? same : nullptr,
                 kind == cudaMemoryTypeDevice ? nullptr : same};
  return cudaSuccess;
}

cudaError_t cudaMemAdvise(const void* start, size_t, cudaMemoryAdvise advice,
                          cudaMemLocation location) {
  REQUIRE(advice == cudaMemAdviseSetPreferredLocation);
  return note(preferred, start, location);
}

cudaError_t cudaMemPrefetchAsync(const void* start, size_t, cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
  REQUIRE(flags == 0 && !stream);
  return note(prefetched, start, location);
}

cudaError_t cudaMemRangeGetAttribute(void* value, size_t size, cudaMemRangeAttribute attribute,
                                     const void*, size_t) {
  REQUIRE(size == sizeof(int));
  *static_cast<int*>(value) =
      attribute == cudaMemRangeAttributePreferredLocation ? preferred : prefetched;
  return cudaSuccess;
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc*, size_t width,
                            size_t height, unsigned) {
  return cudaMalloc(reinterpret_cast<void**>(array), width * height * sizeof(float));
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t array, size_t, size_t, const void* from, size_t,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy(array, from, width * height, kind);
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampling,
                                    const cudaResourceViewDesc* view) {
  REQUIRE(resource->flags == 0 && (!view || view->reserved[0] == 0));
  *texture = textures.size();
  textures.push_back(
      {*resource, sampling ? *sampling : cudaTextureDesc{}, view ? *view : cudaResourceViewDesc{}});
  return cudaSuccess;
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* surface,
                                    const cudaResourceDesc* resource) {
  return cudaCreateTextureObject(surface, resource, nullptr, nullptr);
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaTextureObject_t texture) {
  *resource = textures.at(texture).resource;
  return cudaSuccess;
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaSurfaceObject_t surface) {
  return cudaGetTextureObjectResourceDesc(resource, surface);
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling,
                                            cudaTextureObject_t texture) {
  *sampling = textures.at(texture).sampling;
  return cudaSuccess;
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view,
                                                 cudaTextureObject_t texture) {
  *view = textures.at(texture).view;
  return cudaSuccess;
}

// There are no external objects. The error says whether the description arrived whole.

cudaError_t cudaImportExternalMemory(cudaExternalMemory_t*,
                                     const cudaExternalMemoryHandleDesc* what) {
  REQUIRE(what->handle.fd == -1 && what->size > 0 && what->reserved[0] == 0);
  return cudaErrorOperatingSystem;
}

cudaError_t cudaImportExternalSemaphore(cudaExternalSemaphore_t*,
                                        const cudaExternalSemaphoreHandleDesc* what) {
  REQUIRE(what->handle.fd == -1 && what->reserved[0] == 0);
  return cudaErrorOperatingSystem;
}

cudaError_t cudaExternalMemoryGetMappedBuffer(void**, cudaExternalMemory_t,
                                              const cudaExternalMemoryBufferDesc* what) {
  REQUIRE(what->size > 0 && what->reserved[0] == 0);
  return cudaErrorInvalidResourceHandle;
}

cudaError_t
cudaExternalMemoryGetMappedMipmappedArray(cudaMipmappedArray_t*, cudaExternalMemory_t,
                                          const cudaExternalMemoryMipmappedArrayDesc* what) {
  REQUIRE(what->numLevels == 1 && what->reserved[0] == 0);
  return cudaErrorInvalidResourceHandle;
}

cudaError_t cudaSignalExternalSemaphoresAsync(const cudaExternalSemaphore_t*,
                                              const cudaExternalSemaphoreSignalParams*,
                                              unsigned count, cudaStream_t) {
  return count ? cudaErrorInvalidResourceHandle : cudaSuccess;
}

cudaError_t cudaWaitExternalSemaphoresAsync(const cudaExternalSemaphore_t*,
                                            const cudaExternalSemaphoreWaitParams*, unsigned count,
                                            cudaStream_t) {
  return count ? cudaErrorInvalidResourceHandle : cudaSuccess;
}

ALSO(cudaMemcpy, _ptds);
ALSO(cudaMemset, _ptds);
ALSO(cudaMemcpy2DToArray, _ptds);
ALSO(cudaMemcpyBatchAsync, _ptsz);
ALSO(cudaMemcpy3DBatchAsync, _ptsz);
ALSO(cudaMemPrefetchAsync, _ptsz);
ALSO(cudaSignalExternalSemaphoresAsync, _ptsz);
ALSO(cudaWaitExternalSemaphoresAsync, _ptsz);
