// Runs a recipe with the real interpreter, the way an alias enters it.
#pragma once

#include "abi/abi.h"

namespace cudashim::abi {

// The enumerator that an adapter last logged.
extern std::string last_refused;

// Stands for cudaDeviceGetAttribute.
int attribute_of_device_3(int* value, int attribute, int device);

// What an alias would bind the function to. Valid until the next call.
void* bound(const FunctionFit& fit, void* target,
            void* helper = reinterpret_cast<void*>(attribute_of_device_3));

template <typename Target, typename... Arguments>
int call(const FunctionFit& fit, Target target, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(bound(fit, reinterpret_cast<void*>(+target)))(
      arguments...);
}

} // namespace cudashim::abi
