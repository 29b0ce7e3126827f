// What the driver says about itself and its GPUs.
#include "smoke/runner/gpu.h"

#include <cstdlib>

namespace cudashim::smoke {
namespace {

std::string why_no_device() {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  if (!visible)
    return "the driver finds no GPU";
  // The driver stops reading the list at the first entry that names no GPU.
  if (visible[0] == '\0' || visible[0] == '-')
    return phrase("CUDA_VISIBLE_DEVICES={} hides every GPU", shell_quote(visible));
  return phrase("the driver finds no GPU that matches CUDA_VISIBLE_DEVICES={}",
                shell_quote(visible));
}

std::string why_not_started(const Library& library, int status) {
  auto because = [status](std::string_view cause) {
    return phrase("{} (cuInit returned {})", cause, status);
  };
  switch (status) {
  case CUDA_ERROR_NO_DEVICE:
    return why_no_device();
  case CUDA_ERROR_STUB_LIBRARY:
    return because("libcuda.so.1 is the toolkit's stub, not a driver");
  case CUDA_ERROR_SYSTEM_NOT_READY:
    return because("the GPUs are not ready; the fabric manager may not be running");
  case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    return because("libcuda.so.1 does not match the NVIDIA kernel module");
  case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    return because("libcuda.so.1 is a forward-compatibility driver, which this GPU cannot use");
  default:
    return phrase("the driver does not start: {}", library.describe("cuInit", status));
  }
}

Library load_driver() {
  try {
    return Library("libcuda.so.1");
  } catch (const Failed& failure) {
    throw Skipped(phrase("no NVIDIA driver ({})", failure.what()));
  }
}

std::string uuid_of(const Library& library, int id) {
  // Only the newer function tells the MIG instances of one GPU apart.
  auto* get_uuid = library.find(cuDeviceGetUuid_v2);
  if (!get_uuid)
    get_uuid = library.find(cuDeviceGetUuid);
  Uuid uuid{};
  std::string text;
  if (get_uuid && get_uuid(&uuid, id) == 0)
    for (unsigned char byte : uuid)
      text += phrase("{:02x}", byte);
  return text;
}

} // namespace

Driver start_driver() try {
  Driver driver{load_driver()};
  Library& library = driver.library;
  if (auto* get_name = library.find(cuGetErrorName))
    library.status_name = [get_name](int status) {
      const char* name = nullptr;
      return get_name(status, &name) == 0 ? name : nullptr;
    };
  if (int status = library.get(cuInit)(0))
    throw Skipped(why_not_started(library, status));
  library.call(cuDriverGetVersion, &driver.cuda_version);
  library.call(cuDeviceGetCount, &driver.device_count);
  if (driver.device_count <= 0)
    throw Skipped(why_no_device());
  return driver;
} catch (const Failed& failure) {
  throw Skipped(phrase("the driver does not work: {}", failure.what()));
}

Device describe_device(const Driver& driver, int ordinal) try {
  const Library& library = driver.library;
  int id = 0, major = 0, minor = 0;
  char name[256] = {};
  library.call(cuDeviceGet, &id, ordinal);
  library.call(cuDeviceGetName, name, sizeof name - 1, id);
  library.call(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, id);
  library.call(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, id);
  int mode = 0;
  bool is_shared =
      library.get(cuDeviceGetAttribute)(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, id) == 0 &&
      mode == CU_COMPUTEMODE_DEFAULT;
  return {id, major * 10 + minor, name, uuid_of(library, id), is_shared};
} catch (const Failed& failure) {
  throw Skipped(phrase("GPU {} does not answer: {}", ordinal, failure.what()));
}

} // namespace cudashim::smoke
