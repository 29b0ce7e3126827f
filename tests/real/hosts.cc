// Real torchrun and real Ray, on hosts that are made of namespaces. The hosts share one cache, and
// have different releases of NVIDIA's cuBLAS at the same path.
#include "tests/real/real.h"
#include "tests/report/job.h"
#include "tests/support/checks.h"

#include <unistd.h>

namespace cudashim::test {
namespace {

std::string wheels_of(const std::string& release) {
  return expand_pattern(real("cublas-" + release), "lib/python*/site-packages/nvidia").at(0);
}

struct Hosts : Sandbox {
  Hosts() {
    time_limit = std::chrono::seconds(600);
    library("plugin.so", R"(
      int cublasGetProperty(int, int*);
      int release(void) {
        int major = 0, minor = 0;
        return cublasGetProperty(0, &major) || cublasGetProperty(1, &minor) ? 0 : 10 * major + minor;
      })",
            {wheels_of("11.8") + "/cublas/lib/libcublas.so.11"});
    environment["PATH"] = cat(built("bin"), ":/usr/sbin:/usr/bin:/sbin:/bin");
    environment["TMPDIR"] = *this / "local";
    environment["PYTHONPYCACHEPREFIX"] = *this / "bytecode";
    environment["CUDASHIM_SEARCH"] = *this / "cuda";
    environment["CUDASHIM_LOG_FORMAT"] = "json";
  }

  // One host for each release. Nothing else can be reached, and no process outlives the script.
  Run start(const Strings& releases, const std::string& script,
            const Environment& extra = {}) const {
    write("script", script);
    Strings words{find_program("unshare"), "--net", "--pid", "--kill-child", "--mount-proc"};
    if (geteuid() != 0)
      words.push_back("--map-root-user");
    words.insert(words.end(), {source("tests/real/fixtures/with-hosts"), "script"});
    for (const std::string& release : releases)
      words.push_back(wheels_of(release));
    return run(words, extra);
  }

  Record report(const std::string& logs) const {
    return parse_document(cudashim({"report", "--json", logs}).out);
  }
};

} // namespace

TEST_CASE("torchrun on two hosts is redirected on each, and report names the odd one", "[hosts]") {
  Hosts box;
  box.write("train.py", R"(
import ctypes, socket
release = ctypes.CDLL("./plugin.so").release()
import torch, torch.distributed as ranks
ranks.init_process_group("gloo")
total = torch.tensor(release)
ranks.all_reduce(total)
print(f"{socket.gethostname()} has {release}, all have {total}\n", end="")
ranks.destroy_process_group()
)");
  box.environment["TORCHRUN"] = real("frameworks/bin/torchrun");
  const std::string script = R"(
    mkdir -p logs
    launch() {
      on $1 cudashim run --redirect auto --log-file 'logs/%h.json' -- "$TORCHRUN" --nnodes 2 \
        --node-rank $(($1 - 1)) --nproc-per-node $2 --master-addr node1 train.py
    }
    launch 2 1 &
    launch 1 2
    wait $!)";

  Run job = box.start({"12.4", "12.9"}, script);
  INFO(job.out << job.err);
  REQUIRE(job.status == 0);
  CHECK(occurrences(job.out, "node1 has 124, all have 377") == 2);
  CHECK(occurrences(job.out, "node2 has 129, all have 377") == 1);
  CHECK_FIELDS(box.report("logs"), {{"host_count", "2"},
                                    {"differences.0.library", "libcublas"},
                                    {"differences.0.odd_ranks", "2"},
                                    {"differences.0.odd_hosts", "node2"}});

  // The cache now holds what each host has learned about the other's files.
  remove_tree(box / "logs");
  job = box.start({"12.9", "12.4"}, script);
  CHECK(occurrences(job.out, "node1 has 129, all have 382") == 2);
  CHECK(occurrences(job.out, "node2 has 124, all have 382") == 1);

  remove_tree(box / "logs");
  job = box.start({"12.4", "12.4"}, script);
  CHECK(occurrences(job.out, "all have 372") == 3);
  CHECK_FIELDS(box.report("logs"), {{"host_count", "2"}, {"differences", ""}});
}

TEST_CASE("a Ray cluster is redirected on each host, and report tells them apart", "[hosts]") {
  Hosts box;
  Strings releases = GENERATE(Strings{"12.4", "12.9"}, Strings{"12.4", "12.9", "12.4"});
  box.write("tasks.py", R"(
import ctypes, os, socket, time, ray
plugin = os.path.abspath("plugin.so")

@ray.remote
def work():
    return f"{socket.gethostname()} has {ctypes.CDLL(plugin).release()}"

ray.init("10.0.0.1:6379")
for node in ray.nodes():
    print(ray.get(work.options(resources={"node:" + node["NodeManagerAddress"]: 0.1}).remote()))
time.sleep(3)  # Ray forwards its workers' output with a delay.
)");
  box.environment["PATH"] += ':' + real("ray/bin");
  box.environment["RAY_USAGE_STATS_ENABLED"] = "0";
  box.environment["RAY_DEDUP_LOGS"] = "0";
  // With two hosts the records come through Ray's own output, and with three through log files.
  bool has_two = releases.size() == 2;
  if (!has_two)
    box.environment["CUDASHIM_LOG_FILE"] = box / "logs/%h.json";
  Run job = box.start(releases, R"(
    ray get-auth-token --generate >/dev/null
    export LD_PRELOAD=$(cudashim path) CUDASHIM_REDIRECT=auto
    for node in $(seq $number); do
      [ $node = 1 ] && role="--head --include-dashboard=false" || role="--address 10.0.0.1:6379"
      on $node ray start $role --node-ip-address 10.0.0.$node --num-cpus 1 \
        --object-store-memory 100000000 >&2
    done
    on 1 "$PYTHON" tasks.py)",
                      {{"PYTHON", real("ray/bin/python")}});
  INFO(job.out << job.err);
  REQUIRE(job.status == 0);
  CHECK_CONTAINS(job.out, "node1 has 124");
  CHECK_CONTAINS(job.out, "node2 has 129");
  Record report = box.report(has_two ? box.write("output", job.out + job.err) : "logs");
  CHECK(report["differences.0.library"] == "libcublas");
  if (has_two)
    CHECK(has({"node1node2", "node2node1"},
              report["differences.0.groups.0.hosts"] + report["differences.0.groups.1.hosts"]));
  else
    CHECK_FIELDS(report, {{"differences.0.odd_hosts", "node2"},
                          {"differences.0.groups.0.hosts", "node1\nnode3"}});
}

} // namespace cudashim::test
