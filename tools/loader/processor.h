// The names by which the loader knows this processor. Each is a subfolder that it searches.
#pragma once

#include "base/strings.h"

namespace cudashim::loader {

struct Processor {
  std::string platform; // Also the value of $PLATFORM.
  Strings levels;       // Below glibc-hwcaps, the best first.
  Strings features;     // Until glibc 2.37, below the platform's folder.
};

// `loader` is the loader's file, which holds the names that it knows.
Processor describe_processor(std::string_view loader);

} // namespace cudashim::loader
