// A random set of libraries that need each other, and a job that loads them.
#pragma once

#include "tests/oracle/oracle.h"

namespace cudashim::test {

// What every graph is built with.
struct GraphParts {
  explicit GraphParts(const Sandbox& sandbox);
  std::string job_object, job_program, counter_object, plugin;
};

// The same seed gives the same graph everywhere. Some of its libraries are off the loader's path.
Job build_graph(const Sandbox& sandbox, const GraphParts& parts, unsigned seed);

} // namespace cudashim::test
