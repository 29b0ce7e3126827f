#include "explain/load_error.h"
#include "tests/support/catch.h"

using namespace cudashim;

TEST_CASE("a name that only the loader misses is a dependency, unless it is the one opened") {
  loader::LinkMap map("/bin/true", "");
  std::string error = "libdeep.so.1: cannot open shared object file: No such file or directory";
  auto is_needed = [&](const std::string& opened) {
    return confirm_missing({}, opened, parse_load_error(error), map, loader::LinkMap::program)
        .at(0)
        .is_needed;
  };
  CHECK(is_needed("/app/libtop.so"));
  CHECK_FALSE(is_needed("libdeep.so.1"));
}
