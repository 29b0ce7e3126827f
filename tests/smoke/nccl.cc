#include "tests/smoke/standins.h"

using namespace cudashim;
using namespace cudashim::test;
using namespace cudashim::test::standins;

TEST_CASE("nccl") {
  check_library("nccl", "a scaled all-reduce of one rank", 1024);
}

TEST_CASE("an NCCL that only copies does not pass") {
  CHECK_RESULT(verdict("nccl", {"-DSTANDIN_COPY"}), "failed");
  CHECK_GOLDEN("nccl: before 2.11", verdict("nccl", {"-DSTANDIN_OLD"}));
}

TEST_CASE("NCCL starts on the GPU that the runner has taken") {
  CHECK_RESULT(verdict("nccl", {"-DSTANDIN_DEVICE=1"}, {"-DSTANDIN_DEVICES=2", "-DSTANDIN_FULL"}),
               "passed");
}

TEST_CASE("what the machine lacks is not held against NCCL") {
  auto start = [](int status, const std::string& warning) {
    return verdict("nccl",
                   {cat("-DSTANDIN_START=", status), cat("-DSTANDIN_WARNING=\"", warning, '"')});
  };
  CHECK_GOLDEN("nccl: no shared memory", start(2, "Error while creating shared memory segment"));
  for (int status : {3, 5})
    CHECK_RESULT(start(status, "Bootstrap : no socket interface found"), "skipped");
  CHECK_RESULT(start(1, "Cuda failure 2 'out of memory'"), "skipped");
  CHECK_GOLDEN("nccl: an old driver",
               start(1, "Cuda failure 'CUDA driver version is insufficient'"));
}

TEST_CASE("NCCL is not started where the loopback interface does not answer") {
  Sandbox box;
  // What connect does when its time limit has passed. With a symbol version it would not be used.
  std::string firewall = box.program("firewall.so", R"(#include <errno.h>
    int connect(int socket, const void* address, unsigned size) {
      errno = EINPROGRESS;
      return -1;
    })",
                                     {"-shared"});
  std::string result = smoke(
      box, {"--load", standin(box, "cuda"), "nccl", standin(box, "nccl", {"-DSTANDIN_START=1"})},
      {{"LD_PRELOAD", firewall}});
  CHECK_RESULT(result, "skipped");
  CHECK_GOLDEN("nccl: no loopback", result);
}

TEST_CASE("none of the job's NCCL variables reaches the run") {
  Sandbox box;
  Environment job;
  for (const char* name : {"NCCL_COMM_ID", "NCCL_SOCKET_IFNAME", "NCCL_DEBUG_FILE", "NCCL_ALGO",
                           "NCCL_TOPO_DUMP_FILE", "NCCL_NET_PLUGIN", "NCCL_CONF_FILE"})
    job[name] = "the-job's";
  CHECK_RESULT(
      smoke(box, {"--load", standin(box, "cuda"), "nccl", standin(box, "nccl", {"-DSTANDIN_TELL"})},
            job),
      "passed");
  std::string text = read_file(box / "variables", 1 << 16).value();
  CHECK(!contains(text, "the-job's"));
  Environment seen = parse_environment(split(text, '\n'));
  CHECK(seen["NCCL_SOCKET_IFNAME"] == "=lo");
  CHECK(seen["NCCL_RAS_ENABLE"] == "0");
}
