#ifdef CUDASHIM_CATCH3
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): it is reported.
  return Catch::Session().run(argc, argv);
}
