// Compiles only if everything in the smoke runner's api.def agrees with NVIDIA's headers.

#include "smoke/runner/api_types.h"

#include <string_view>
#include <type_traits>

// Shows each driver function under the name that is exported, which is what dlsym finds.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL

// The macro keeps out cuda_runtime.h, whose C++ templates overload the exported functions.
#include <cuda_runtime_api.h>
#define __CUDA_RUNTIME_H__

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#else
#define WITHOUT_CUBLAS
#endif

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#else
#define WITHOUT_CUDNN
#endif

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>
#else
#define WITHOUT_CUBLASLT
#endif

#if __has_include(<cufft.h>)
#include <cufft.h>
#else
#define WITHOUT_CUFFT
#endif

#if __has_include(<curand.h>)
#include <curand.h>
#else
#define WITHOUT_CURAND
#endif

#if __has_include(<cusolverDn.h>) && __has_include(<cusparse.h>) && __has_include(<cublas_v2.h>)
#include <cusolverDn.h>
#else
#define WITHOUT_CUSOLVER
#endif

#if __has_include(<cusparse.h>)
#include <cusparse.h>
#else
#define WITHOUT_CUSPARSE
#endif

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
#else
#define WITHOUT_NVRTC
#endif

#if __has_include(<nvJitLink.h>)
#include <nvJitLink.h>
#else
#define WITHOUT_NVJITLINK
#endif

// Releases before 2.13 lack some of the functions.
#if __has_include(<nccl.h>)
#include <nccl.h>
#endif
#if NCCL_VERSION_CODE < 21300
#define WITHOUT_NCCL
#endif

#if __has_include(<npp.h>)
#include <npp.h>
#else
#define WITHOUT_NPP
#endif

#if __has_include(<nvjpeg.h>)
#include <nvjpeg.h>
#else
#define WITHOUT_NVJPEG
#endif

// What nvcc includes to register kernels.
#if __has_include(<crt/host_runtime.h>) && __has_include(<fatbinary_section.h>)
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#define __CUDA_INTERNAL_COMPILATION__
#include <crt/host_runtime.h>
#include <fatbinary_section.h>
#else
#define WITHOUT_REGISTRATION
#endif

namespace cudashim::smoke {

template <typename Ours, typename Theirs>
constexpr bool equivalent() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return equivalent<std::remove_cv_t<std::remove_pointer_t<Ours>>,
                      std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  else if constexpr (std::is_void_v<Ours> && std::is_class_v<Theirs>)
    return true;
  else if constexpr (std::is_same_v<Ours, Length>)
    return std::is_same_v<Theirs, int> || std::is_same_v<Theirs, size_t>;
  else if constexpr (std::is_class_v<Ours> && std::is_class_v<Theirs>)
    return sizeof(Ours) == sizeof(Theirs) && std::is_trivially_copyable_v<Theirs>;
  else
    return std::is_same_v<Ours, Theirs>;
}

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool same_abi(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) != sizeof...(Theirs))
    return false;
  else
    return equivalent<OurResult, TheirResult>() && (equivalent<Ours, Theirs>() && ...);
}

#ifndef WITHOUT_REGISTRATION
static_assert(sizeof(FatbinWrapper) == sizeof(__fatBinC_Wrapper_t));
static_assert(offsetof(FatbinWrapper, version) == offsetof(__fatBinC_Wrapper_t, version));
static_assert(offsetof(FatbinWrapper, data) == offsetof(__fatBinC_Wrapper_t, data));
#endif

#define SINCE_CUDA(major, minor) (CUDA_VERSION >= (major)*1000 + (minor)*10)

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                                     \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&                                \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

#if !defined WITHOUT_NPP && SINCE_CUDA(11, 0)
SAME_FIELD(NppContext, stream, NppStreamContext, hStream);
SAME_FIELD(NppContext, device, NppStreamContext, nCudaDeviceId);
SAME_FIELD(NppContext, multiprocessors, NppStreamContext, nMultiProcessorCount);
SAME_FIELD(NppContext, threads_per_multiprocessor, NppStreamContext, nMaxThreadsPerMultiProcessor);
SAME_FIELD(NppContext, threads_per_block, NppStreamContext, nMaxThreadsPerBlock);
SAME_FIELD(NppContext, shared_bytes_per_block, NppStreamContext, nSharedMemPerBlock);
SAME_FIELD(NppContext, major, NppStreamContext, nCudaDevAttrComputeCapabilityMajor);
SAME_FIELD(NppContext, minor, NppStreamContext, nCudaDevAttrComputeCapabilityMinor);
SAME_FIELD(NppContext, stream_flags, NppStreamContext, nStreamFlags);
#endif

#if !defined WITHOUT_NVJPEG && SINCE_CUDA(11, 0)
SAME_FIELD(JpegImage, planes, nvjpegImage_t, channel);
SAME_FIELD(JpegImage, pitches, nvjpegImage_t, pitch);
#endif

#define EXPANDED(name) #name
#define FUNCTION(name, ...)                                                                        \
  static_assert(std::string_view(#name) == EXPANDED(name), #name " is a macro for another name");  \
  static_assert(same_abi(std::add_pointer_t<__VA_ARGS__>(), &::name), #name " has another type");
#define CONSTANT(name, value) static_assert((name) == (value), #name " has another value");

#ifndef DECLARATIONS
#define DECLARATIONS "smoke/runner/api.def"
#endif
#include DECLARATIONS

} // namespace cudashim::smoke
