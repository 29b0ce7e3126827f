// Pointers' attributes, advice for managed memory, and copies in batches.
#include "answers.h"

namespace bundle {
namespace {

constexpr size_t size = 1 << 16;

void describe(const std::string& kind, const void* pointer) {
  Output<cudaPointerAttributes> out;
  CALL(cudaPointerGetAttributes, &out.value, pointer);
  auto which = [pointer](const void* given) {
    return given == pointer ? "itself" : given ? "another" : "null";
  };
  answer(kind + " type", out.value.type);
  answer(kind + " device", out.value.device);
  answer(kind + " devicePointer", std::string(which(out.value.devicePointer)));
  answer(kind + " hostPointer", std::string(which(out.value.hostPointer)));
}

void pointers() {
  void *device = nullptr, *pinned = nullptr;
  CALL(cudaMalloc, &device, size);
  CALL(cudaMallocHost, &pinned, size);
  describe("device memory's", device);
  describe("pinned memory's", pinned);
  describe("plain memory's", static_cast<const void*>(&device));
}

void show_range(const char* question, const void* start, cudaMemRangeAttribute attribute) {
  int value = 99;
  called("cudaDeviceSynchronize", cudaDeviceSynchronize());
  CALL(cudaMemRangeGetAttribute, &value, sizeof value, attribute, start, size);
  answer(question, value);
}

void managed() {
  // Without this, as under WSL2, advice and prefetching return errors.
  int supported = 0;
  CALL(cudaDeviceGetAttribute, &supported, cudaDevAttrConcurrentManagedAccess, 0);
  errors_are_answers = !supported;
  void* memory = nullptr;
  CALL(cudaMallocManaged, &memory, size);
  const void* start = memory;
  describe("managed memory's", start);

  // Each round ends on the CPU, so that every call changes the answer.
  for (int device : {0, cudaCpuDeviceId}) {
    CALL(cudaMemAdvise, start, size, cudaMemAdviseSetPreferredLocation, device);
    show_range("preferred location", start, cudaMemRangeAttributePreferredLocation);
    CALL(cudaMemPrefetchAsync, start, size, device, cudaStream_t{});
    show_range("last prefetch", start, cudaMemRangeAttributeLastPrefetchLocation);
  }
#if OLD_RELEASE >= 12
  for (cudaMemLocationType type : {cudaMemLocationTypeDevice, cudaMemLocationTypeHost}) {
    cudaMemLocation location{type, 0};
    CALL(cudaMemAdvise_v2, start, size, cudaMemAdviseSetPreferredLocation, location);
    show_range("preferred location", start, cudaMemRangeAttributePreferredLocation);
    CALL(cudaMemPrefetchAsync_v2, start, size, location, 0, cudaStream_t{});
    show_range("last prefetch", start, cudaMemRangeAttributeLastPrefetchLocation);
  }
#endif
}

#if OLD_RELEASE >= 12
#if CUDART_VERSION >= 13000
#define FAILED_COPY
#else
#define FAILED_COPY &failed,
#endif

// Swaps the halves of four bytes, and then copies the result once more.
void batches() {
  unsigned char bytes[12] = {1, 2, 3, 4};
  unsigned char* memory = nullptr;
  cudaStream_t stream{};
  [[maybe_unused]] size_t failed = 0;
  CALL(cudaStreamCreate, &stream);
  CALL(cudaMalloc, &memory, sizeof bytes);
  CALL(cudaMemcpy, memory, bytes, sizeof bytes, cudaMemcpyHostToDevice);
  called("cudaDeviceSynchronize", cudaDeviceSynchronize());

  void *to[] = {memory + 4, memory + 6}, *from[] = {memory + 2, memory};
  size_t sizes[] = {2, 2}, first = 0;
  cudaMemcpyAttributes how{cudaMemcpySrcAccessOrderStream};
  CALL(cudaMemcpyBatchAsync, to, from, sizes, 2, &how, &first, 1, FAILED_COPY stream);

  cudaMemcpy3DOperand pointer{cudaMemcpyOperandTypePointer};
  cudaMemcpy3DBatchOp block{pointer, pointer, {4, 1, 1}, cudaMemcpySrcAccessOrderStream};
  block.src.op.ptr.ptr = memory + 4;
  block.dst.op.ptr.ptr = memory + 8;
  CALL(cudaMemcpy3DBatchAsync, 1, &block, FAILED_COPY 0, stream);
  CALL(cudaStreamSynchronize, stream);
  CALL(cudaMemcpy, bytes, memory, sizeof bytes, cudaMemcpyDeviceToHost);
  SHOW(bytes);
}
#endif

const Group groups[] = {
    {"pointers", pointers},
    {"managed memory", managed},
#if OLD_RELEASE >= 12
    {"batches", batches},
#endif
};

} // namespace
} // namespace bundle
