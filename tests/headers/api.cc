// Compiles only if everything in the smoke runner's api.def agrees with NVIDIA's headers.

// Shows each driver function under the name that is exported, which is what dlsym finds.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL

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

#include "smoke/runner/api_types.h"

#include <string_view>
#include <type_traits>

namespace cudashim::smoke {

template <typename T>
concept Opaque = std::is_class_v<T> && !requires {
  sizeof(T);
};

template <typename T>
concept Array = requires {
  std::tuple_size<T>::value;
};

template <typename Ours, typename Theirs>
constexpr bool equivalent() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return equivalent<std::remove_cv_t<std::remove_pointer_t<Ours>>,
                      std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  else if constexpr (Opaque<Theirs>)
    return std::is_void_v<Ours>;
  else if constexpr (Array<Ours> && std::is_class_v<Theirs>)
    return sizeof(Ours) == sizeof(Theirs);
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

#define SINCE_CUDA(major, minor) (CUDA_VERSION >= (major)*1000 + (minor)*10)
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
