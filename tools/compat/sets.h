// Libraries that share private data, and so must all be of one release.
#pragma once

#include "compat/judge.h"
#include "inventory/builds.h"

namespace cudashim {

// Whether `target` goes with the libraries that the process has or is about to get. Nothing if so.
std::optional<Judgement> judge_company(const loader::LinkMap& map, Inventory& inventory,
                                       const Use& use, const Library& target);

// False for a library that another one of its set calls, such as cuBLASLt or a part of cuDNN.
bool leads_its_set(const std::string& name);

struct Companion {
  std::string name; // What the library will ask for.
  Library library;
};
// The parts that `library` opens by itself later on.
std::vector<Companion> companions_of(Inventory& inventory, const Library& library);

} // namespace cudashim
