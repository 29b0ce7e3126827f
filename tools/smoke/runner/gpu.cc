// A test must not harm the job, and must not fail for the machine's sake. So a GPU that is busy or
// full is skipped, and so is a failed call that a shortage of memory can explain.
#include "smoke/runner/gpu.h"

#include "base/process.h"

namespace cudashim::smoke {
namespace {

constexpr size_t mebibyte = size_t{1} << 20;
// Below this the GPU is left alone, so as not to take the last memory of a running job.
constexpr size_t least_free = 128 * mebibyte;
// Older libraries load all their kernels at once, and report a shortage as any of several errors.
constexpr size_t surely_enough = 1536 * mebibyte;

struct Memory {
  size_t free = 0, total = 0;
};

// Empty after a faulty kernel, which spoils the context.
std::optional<Memory> memory_of(const Driver& driver) {
  Memory memory;
  auto* get_info = driver.library.find(cuMemGetInfo_v2);
  if (get_info && get_info(&memory.free, &memory.total) == 0)
    return memory;
  return std::nullopt;
}

std::string why_no_context(const Driver& driver, const Device& device, int status) {
  std::string error = driver.library.describe(cuDevicePrimaryCtxRetain.name, status);
  if (status == CUDA_ERROR_OUT_OF_MEMORY)
    return phrase("{} is full: {}", device.name, error);
  // In exclusive mode, older drivers return the second.
  if (status == CUDA_ERROR_DEVICE_UNAVAILABLE || status == CUDA_ERROR_INVALID_DEVICE)
    return phrase("{} is busy or reserved: {}", device.name, error);
  return phrase("{} is not usable: {}", device.name, error);
}

void release(const Driver& driver, const Device& device) {
  if (auto* release_context = driver.library.find(cuDevicePrimaryCtxRelease))
    release_context(device.id);
}

std::string run_on(const Driver& driver, const Device& device,
                   const std::function<Checked(const Gpu&)>& test) {
  Gpu gpu(driver, device);
  try {
    Checked checked = test(gpu);
    return phrase("{} ran on {} and all {} values matched", checked.what, device.name,
                  checked.values);
  } catch (const NoResult& failure) {
    gpu.skip_if_memory_explains(failure.what());
    throw;
  } catch (const CallFailed& failure) {
    gpu.skip_if_memory_explains(failure.what());
    throw Failed(phrase("{} on {} (sm_{}, driver for CUDA {}.{})", failure.what(), device.name,
                        device.capability, driver.cuda_version / 1000,
                        driver.cuda_version % 1000 / 10));
  }
}

// The GPU that the program is expected to take. Launchers number the ranks of a host as CUDA
// numbers its GPUs, and a program that is no rank starts on the first.
std::optional<int> own_ordinal(const Driver& driver) {
  if (driver.device_count == 1)
    return 0;
  Environment environment = current_environment();
  for (const char* name :
       {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"})
    if (std::optional<long> rank = parse_number(value_of(environment, name)))
      return *rank >= 0 && *rank < driver.device_count ? std::optional<int>(*rank) : std::nullopt;
  return has({"", "0"}, rank_in(environment)) ? std::optional(0) : std::nullopt;
}

std::optional<Device> own_device(const Driver& driver) try {
  std::optional<int> ordinal = own_ordinal(driver);
  return ordinal ? std::optional(describe_device(driver, *ordinal)) : std::nullopt;
} catch (const Skipped&) {
  return std::nullopt;
}

} // namespace

Gpu::Gpu(const Driver& its_driver, const Device& its_device)
    : driver(its_driver), device(its_device) {
  Handle context = nullptr;
  try {
    if (int status = driver.library.get(cuDevicePrimaryCtxRetain)(&context, device.id))
      throw Skipped(why_no_context(driver, device, status));
    driver.library.call(cuCtxSetCurrent, context);
  } catch (const Failed& failure) {
    if (context)
      release(driver, device);
    throw Skipped(phrase("{} is not usable: {}", device.name, failure.what()));
  }
  if (std::optional<Memory> memory = memory_of(driver); memory && memory->free < least_free) {
    release(driver, device);
    throw Skipped(phrase("{} is full: {} MiB free", device.name, memory->free / mebibyte));
  }
}

Gpu::~Gpu() {
  release(driver, device);
}

void* Gpu::allocate(size_t bytes) const {
  DeviceAddress address = 0;
  call(cuMemAlloc_v2, &address, std::max<size_t>(bytes, 1));
  return reinterpret_cast<void*>(address);
}

void* Gpu::upload_bytes(const void* from, size_t bytes) const {
  void* to = allocate(bytes);
  call(cuMemcpyHtoD_v2, reinterpret_cast<DeviceAddress>(to), from, bytes);
  // The copy may return before it has arrived, and a library may read it from any stream.
  call(cuCtxSynchronize);
  return to;
}

void Gpu::download_bytes(void* to, const void* from, size_t bytes) const {
  call(cuCtxSynchronize);
  call(cuMemcpyDtoH_v2, to, reinterpret_cast<DeviceAddress>(from), bytes);
}

void Gpu::skip_if_memory_explains(std::string_view error) const {
  std::optional<Memory> memory = memory_of(driver);
  // An idle GPU is not full, however small it is.
  if (memory && memory->free < std::min(surely_enough, memory->total / 2))
    throw Skipped(phrase("{} is nearly full: {} with {} MiB free", device.name, error,
                         memory->free / mebibyte));
}

std::string run_on_usable_gpu(const std::function<Checked(const Gpu&)>& test) {
  Driver driver = start_driver();
  // In exclusive mode a context of ours keeps every other process off that GPU, so only the
  // program's own may be used.
  if (std::optional<Device> own = own_device(driver); own && !own->is_shared)
    return run_on(driver, *own, test);
  std::string first_reason;
  for (int ordinal = 0; ordinal < driver.device_count; ++ordinal) {
    try {
      Device device = describe_device(driver, ordinal);
      if (!device.is_shared)
        throw Skipped(phrase("{} is in exclusive mode, and another rank may need it", device.name));
      return run_on(driver, device, test);
    } catch (const NoKernel&) {
      throw;
    } catch (const Skipped& skipped) {
      if (ordinal == 0)
        first_reason = skipped.what();
    }
  }
  if (driver.device_count == 1)
    throw Skipped(first_reason);
  throw Skipped(phrase("none of {} GPUs is usable; {}", driver.device_count, first_reason));
}

} // namespace cudashim::smoke
