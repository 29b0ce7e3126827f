// Some libraries share private data, and so must all be of one release: cuBLAS and cuBLASLt, the
// parts of cuDNN, and NVRTC and its builtins. Each of these is a group.
#pragma once

#include "compat/judge.h"
#include "inventory/builds.h"

namespace cudashim {

// Whether `target` goes with the libraries that the process has or is about to get.
Judgement judge_beside_loaded(const loader::LinkMap& map, Inventory& inventory,
                              const RequiredSymbols& required, const Library& target);
// False for a library that another one of its group calls, such as cuBLASLt or a part of cuDNN.
bool leads_its_group(const std::string& name);
// The parts that `library` opens by itself later on, each with the name that it will ask for.
std::vector<std::pair<std::string, Library>> late_parts_of(Inventory& inventory,
                                                           const Library& library);

} // namespace cudashim
