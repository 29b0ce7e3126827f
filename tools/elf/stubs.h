// A stub is a function that stands for the one of the same name in another library, and looks that
// up when it is called. TensorFlow and XLA generate one for each function of a header.
#pragma once

#include "base/strings.h"

#include <functional>

namespace cudashim::elf {

struct Stubs {
  Strings used;   // Sorted, as is the other.
  Strings unused; // Nothing in the file reaches the stub, and its name serves nothing else there.
};

// Those whose names begin with one of `prefixes`. None where that cannot be told. This reads all
// the code of a file that has any.
Stubs stubs_in(const std::string& path, const Strings& prefixes,
               const std::function<void()>& while_reading);

} // namespace cudashim::elf
