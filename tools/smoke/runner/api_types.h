// The types that api.def writes in place of NVIDIA's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cudashim::smoke {

using Handle = void*;
using DeviceAddress = unsigned long long;
using Uuid = std::array<unsigned char, 16>;
using Complex = std::array<float, 2>;
using Dimensions = std::array<unsigned, 3>;
using Pair = std::array<int, 2>;

// An int in older releases and a size_t in newer ones. A small number in a register suits both.
enum class Length : size_t {};

// NppStreamContext.
struct NppContext {
  Handle stream = nullptr;
  int device, multiprocessors, threads_per_multiprocessor, threads_per_block;
  size_t shared_bytes_per_block;
  int major, minor;
  unsigned stream_flags = 0;
  int reserved = 0;
};

// nvjpegImage_t.
struct JpegImage {
  unsigned char* planes[4];
  size_t pitches[4];
};

// What __cudaRegisterFatBinary takes.
struct FatbinWrapper {
  int magic;
  int version;
  const void* data;
  void* filename_or_fatbins;
};

} // namespace cudashim::smoke
