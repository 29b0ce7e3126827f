#pragma once

#include "diagnose/diagnose.h"
#include "inventory/gpu_fit.h"

namespace cudashim {

// The GPU code in a file. With `context.cache`, the containers of each file are read only once.
elf::GpuCodes gpu_code_of(const Context& context, const std::string& path);

// The files of a process, and the parts that its libraries may open later, as cuDNN does.
Strings files_and_parts(const loader::LinkMap& map);

} // namespace cudashim
