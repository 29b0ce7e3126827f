// The runtime's calls that hand a request on to the driver.
#include "answers.h"

#include <dlfcn.h>

#if OLD_RELEASE == 11 && CUDART_VERSION < 13000
// cuda_profiler_api.h is in a package of its own.
extern "C" cudaError_t cudaProfilerInitialize(const char* settings, const char* output, int mode);
#endif

namespace bundle {
namespace {

void* driver_function(const char* name) {
  void* function = nullptr;
#if OLD_RELEASE < 13 && CUDART_VERSION >= 13000
  CALL(cudaGetDriverEntryPointByVersion, name, &function, OLD_RELEASE == 11 ? 11080 : 12090,
       cudaEnableDefault, nullptr);
#else
  CALL(cudaGetDriverEntryPoint, name, &function, cudaEnableDefault);
#endif
  return function;
}

// The first three changed in CUDA 12 or 13, and the last has a per-thread form. A function's place
// in the driver is the same in every process.
void entry_points() {
  for (const char* name : {"cuCtxCreate", "cuMemAdvise", "cuCtxGetDevice", "cuStreamSynchronize"}) {
    Dl_info file{};
    char* function = static_cast<char*>(driver_function(name));
    answer(name, dladdr(function, &file) ? function - static_cast<char*>(file.dli_fbase) : -1);
  }
}

#if OLD_RELEASE == 11
// CUDA 13 has no such call, so its side is what cudaProfiler.h says of the driver's.
void profiler() {
  errors_are_answers = true;
#if CUDART_VERSION >= 13000
  called("cudaProfilerInitialize", cudaErrorNotSupported);
#else
  CALL(cudaProfilerInitialize, "/dev/null", "/dev/null", 0);
#endif
  errors_are_answers = false;
}
#endif

const Group groups[] = {
    {"driver", entry_points},
#if OLD_RELEASE == 11
    {"driver", profiler},
#endif
};

} // namespace
} // namespace bundle
