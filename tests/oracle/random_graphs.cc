// CUDASHIM_TEST_GRAPHS is the number of graphs in each case, and CUDASHIM_TEST_SEED the first seed.
#include "tests/oracle/graph.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

long setting(const char* name, long otherwise) {
  return parse_number(value_of(current_environment(), name)).value_or(otherwise);
}

// Only a graph that works on its real install, and fails without it, counts.
void check_graphs(unsigned first_seed) {
  Sandbox common;
  GraphParts parts(common);
  long wanted = setting("CUDASHIM_TEST_GRAPHS", 50), counted = 0, repaired = 0, unsound = 0;
  for (unsigned seed = setting("CUDASHIM_TEST_SEED", first_seed), end = seed + 3 * wanted;
       counted < wanted && seed < end; ++seed) {
    Sandbox sandbox;
    Job job = build_graph(sandbox, parts, seed);
    Endings endings = run_three_ways(sandbox, job);
    if (endings.real.status != 0)
      continue;
    INFO("seed " << seed << ": " << join(environment_entries(job.environment), " ") << ' '
                 << join(job.command, " ") << '\n'
                 << endings.describe());
    CHECK(endings.is_sound());
    unsound += !endings.is_sound();
    if (endings.without_shim.status != 0) {
      ++counted;
      repaired += endings.is_repaired();
      // To refuse every load would be sound too.
      CHECK((!endings.is_unchanged() || contains(endings.redirected.log, "its own dependencies")));
    }
  }
  WARN(counted << " graphs: " << repaired << " repaired, " << unsound << " with a third outcome");
  CHECK(counted == wanted);
}

} // namespace

TEST_CASE("random graphs end as on their real install, first half") {
  check_graphs(1);
}

TEST_CASE("random graphs end as on their real install, second half") {
  check_graphs(1000000);
}
