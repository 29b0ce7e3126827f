// The driver, a context on one GPU, its memory, and the search for a GPU that is free.
#pragma once

#include "smoke/runner/library.h"

#include <string_view>
#include <vector>

namespace cudashim::smoke {

// Inputs for a computation, and the comparison of its result with the CPU's.
using Floats = std::vector<float>;

// Marks an output that nothing wrote. It is finite, so a kernel may read it and multiply it by 0.
inline constexpr float unwritten = -77777.25F;

// Integers from -4 to 4 other than 0, the same in every run. Sums of their products are exact in
// any order, even where a library rounds its inputs to TF32 or half precision.
Floats small_integers(size_t count, unsigned seed);

// Returns the number of values. Throws Failed, naming the first, if any is off by more than
// `tolerance`. `what` is the function that computed them.
size_t compare(std::string_view what, const Floats& got, const Floats& expected,
               float tolerance = 0);

struct Driver {
  Library library;
  int cuda_version = 0; // 12040 for CUDA 12.4.
  int device_count = 0;
};

struct Device {
  int id = 0;
  int capability = 0; // 86 for 8.6.
  std::string name;
  std::string uuid;       // Hexadecimal, or "" if the driver is too old to tell.
  bool is_shared = false; // Several processes may have a context on it at once.
};

// These two create no context.
// Throws Skipped unless there is a working driver with at least one visible GPU.
Driver start_driver();
// Throws Skipped.
Device describe_device(const Driver& driver, int ordinal);

// Makes the device's primary context current. Every CUDA library then works in it, whichever copy
// of the runtime it carries. Memory lives as long as the context.
class Gpu {
public:
  // Throws Skipped if the device is busy or full.
  Gpu(const Driver& its_driver, const Device& its_device);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // Calls the driver. A function that it lacks is not the target's fault.
  template <typename Signature, typename... Arguments>
  void call(Function<Signature> function, Arguments... arguments) const {
    if (!driver.library.find(function))
      throw Skipped(phrase("the driver has no function {}", function.name));
    driver.library.call(function, arguments...);
  }

  // Never null, even for 0 bytes.
  void* allocate(size_t bytes) const;

  template <typename T>
  T* upload(const std::vector<T>& values) const {
    return static_cast<T*>(upload_bytes(values.data(), values.size() * sizeof(T)));
  }

  // Room for a result, filled with a mark that no right result holds.
  float* output(size_t count) const { return upload(Floats(count, unwritten)); }

  // Waits for all work on the GPU first.
  template <typename T>
  std::vector<T> download(const T* address, size_t count) const {
    std::vector<T> values(count);
    download_bytes(values.data(), address, count * sizeof(T));
    return values;
  }

  // Throws Skipped if so little memory is free that it could have caused `error`.
  void skip_if_memory_explains(std::string_view error) const;

  const Driver& driver;
  const Device& device;

private:
  void* upload_bytes(const void* from, size_t bytes) const;
  void download_bytes(void* to, const void* from, size_t bytes) const;
};

// What ran, such as "a 48x32x40 SGEMM", and how many of its values were compared.
struct Checked {
  std::string what;
  size_t values;
};

// Runs `test` on the first visible GPU that can take it, and returns the reason for the pass.
// Of the GPUs in exclusive mode, only the program's own is tried.
// Throws Failed at the first failure, or Skipped if every GPU is skipped.
std::string run_on_usable_gpu(const std::function<Checked(const Gpu&)>& test);

} // namespace cudashim::smoke
