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

// What __cudaRegisterFatBinary takes.
struct FatbinWrapper {
  int magic;
  int version;
  const void* data;
  void* filename_or_fatbins;
};

} // namespace cudashim::smoke
