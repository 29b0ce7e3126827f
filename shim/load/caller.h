#pragma once

#include "shim/base/text.h"

// In entry.S. Calls function(a, b, c) as if from the object that holds `ret_instruction`.
extern "C" void* cudashim_call_from(long a, long b, long c, void* function,
                                    const void* ret_instruction);

namespace cudashim::shim {

// Whether the result of opening `name` depends on which object asks.
inline bool depends_on_caller(View name) {
  return name.find('/') == View::npos || name.find('$') != View::npos;
}

// A `ret` inside the object that holds `caller`, or null if there is no safe one.
const void* find_ret_instruction(const void* caller);

// Whether the shim would find for `name` just what that object would. It then needs no `ret`.
bool searches_as_shim_does(const void* caller, View name);

} // namespace cudashim::shim
