// The files of this folder call every runtime function that has an adapter, and print the answers.
// They are built twice for each OLD_RELEASE: with that release's headers, to run through the alias,
// and with CUDA 13's, to run directly. Both programs must print the same answers. An OLD_RELEASE of
// 13 is the way down: one program runs directly, and through the alias on CUDA 12.
//
// In each program, every group is there twice: with the legacy and the per-thread default stream.
// A call that cudashim cannot serve must be left out for that release, since one such import makes
// it refuse the whole program.
#pragma once

#include "cuda13.h"

#include <cstring>
#include <string>
#include <type_traits>

namespace bundle {

// A group runs in a process of its own, and is one row of the table.
struct Group {
  Group(const char* name, void (*run)()) noexcept;
};

// While this is set, a call's error is an answer like any other. Otherwise it fails the group.
extern bool errors_are_answers;

void called(const char* symbol, cudaError_t status);
void answer(const std::string& question, const std::string& value);

// A number, or an array of them.
template <typename T>
void answer(const std::string& question, const T& value) {
  if constexpr (std::is_array_v<T>)
    for (size_t at = 0; at < std::extent_v<T>; ++at)
      answer(question + '[' + std::to_string(at) + ']', value[at]);
  else
    answer(question, std::to_string(value));
}

// An output that shows whether it was written, and whether something was written past its end.
template <typename T>
struct Output {
  Output() { memset(static_cast<void*>(this), 0xa5, sizeof *this); }
  ~Output() {
    size_t changed = 0;
    for (unsigned char byte : after)
      changed += byte != 0xa5;
    answer("bytes written past an output", changed);
  }
  T value;
  unsigned char after[512];
};

// In kernels.cu. Both programs get the old nvcc's object file, and so have the same kernels.
const void* copy_kernel_address();
// Each thread adds 1 to the int that its one argument points to.
const void* count_kernel_address();
// Copies a texture's first texels to `out` and then a surface's, `count` of each.
void launch_copy(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float* out, int count);

} // namespace bundle

// The headers turn a name into its symbol, such as cudaStreamGetCaptureInfo_v2_ptsz.
#define TEXT_OF(symbol) #symbol
#define CALL(function, ...) bundle::called(TEXT_OF(function), function(__VA_ARGS__))
#define SHOW(value) bundle::answer(#value, value)
