// The names of CUDA's libraries and tools, from the catalog's table.
#pragma once

#include "shim/base/text.h"

namespace cudashim::shim {

// These take a file's name, without its folder.
bool is_cuda_library(View name);
bool is_cuda_tool(View name);
// Whether packages bring their own copies of this library, so that one may get another's.
bool is_contested_library(View name);

} // namespace cudashim::shim
