// The types that api.def writes in place of NVIDIA's.
#pragma once

#include <array>
#include <cstddef>

namespace cudashim::smoke {

using Handle = void*;
using DeviceAddress = unsigned long long;
using Uuid = std::array<unsigned char, 16>;

} // namespace cudashim::smoke
