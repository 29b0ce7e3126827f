// Runs a recipe with the real interpreter, the way an alias enters it.
#pragma once

#include "abi/abi.h"
#include "abi/facts.h"

namespace cudashim::abi {

// The enumerator that an adapter last logged.
extern std::string last_refused;

const Type& runtime_type(std::string_view name, Release release);

// What an alias would bind the function to. Valid until the next call. Its helper stands for
// cudaDeviceGetAttribute, on a machine whose only GPU is number 3.
void* bound(const FunctionFit& fit, void* target);

template <typename Target, typename... Arguments>
int call(const FunctionFit& fit, Target target, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(bound(fit, reinterpret_cast<void*>(+target)))(
      arguments...);
}

} // namespace cudashim::abi
