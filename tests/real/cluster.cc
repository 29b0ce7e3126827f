// Real launchers with 4 ranks, a real Jupyter client, and a real browser.
#include "tests/real/real.h"
#include "tests/report/job.h"
#include "tests/support/checks.h"

#include <unistd.h>

namespace cudashim::test {
namespace {

// Each rank needs cuBLAS 9.0 and is offered NVIDIA's 9.2, but the odd rank has a copy of its own.
struct Cluster : Sandbox {
  explicit Cluster(const std::string& launcher_name) : job(cublas_job(*this)) {
    time_limit = std::chrono::seconds(600);
    environment["TMPDIR"] = dir_name(*this / "tmp/x");
    environment["CUDASHIM_REDIRECT"] = "auto";
    environment["CUDASHIM_SEARCH"] = real("cuda-9.2");
    // Nothing but loopback can be reached, and no process outlives the case. Slurm resolves no
    // name unless there is a second address.
    launcher = {find_program("unshare"), "--net", "--uts", "--pid", "--kill-child", "--mount-proc"};
    if (geteuid() != 0)
      launcher.push_back("--map-root-user");
    add({"/bin/sh", "-ec",
         "$0 link set lo up; $0 address add 127.0.0.2/8 dev lo; hostname localhost; \"$@\"; true",
         find_program("ip")});
    if (launcher_name == "torchrun") {
      write("train.py", "import ctypes, torch, torch.distributed as ranks\n"
                        "ranks.init_process_group('gloo')\n"
                        "minor = ctypes.CDLL('app/plugin.so').minor()\n"
                        "total = torch.ones(1); ranks.all_reduce(total); assert total == 4\n"
                        "print(f'cuBLAS 9.{minor}\\n', end='')\n"
                        "ranks.destroy_process_group()\n");
      job = shell_quote(real("frameworks/bin/python")) + " train.py";
      environment["PYTHONPYCACHEPREFIX"] = *this / "bytecode";
      starter = {real("frameworks/bin/torchrun"), "--nproc-per-node=4", "--no-python"};
    } else if (launcher_name == "mpirun") {
      starter = {real("openmpi/bin/mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "4"};
    } else {
      add({source("tests/real/fixtures/with-slurm"), real("slurm")});
      starter = {"srun", "-n", "4"};
    }
    write(
        "rank",
        cat("#!/bin/sh\n[ \"${RANK:-${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}\" != \"${ODD:-}\" ] ||"
            " CUDASHIM_SEARCH=",
            dir_name(copy(real("cuda-9.2/lib/libcublas.so.9.2"), "odd/libcublas.so.9.2")),
            "\nexec ", job, '\n'),
        0755);
  }

  void add(const Strings& words) { launcher.insert(launcher.end(), words.begin(), words.end()); }

  Run start(const Strings& before, const Strings& each, const Environment& extra = {}) const {
    Strings words = launcher;
    for (const Strings& more : {before, starter, each, Strings{"./rank"}})
      words.insert(words.end(), more.begin(), more.end());
    return run(words, extra);
  }

  std::string job;
  Strings launcher, starter;
};

void check_launcher(const std::string& name) {
  Cluster box(name);
  const Strings run{built("bin/cudashim"), "run", "--"};
  const Strings preload{"env", "LD_PRELOAD=" + built("lib/libcudashim.so")};
  using Way = std::pair<Strings, Strings>;
  for (const auto& [before, each] : {Way{run, {}}, Way{{}, run}, Way{preload, {}}}) {
    Run job = box.start(before, each);
    INFO(join(before, " ") << " | " << join(each, " ") << '\n' << job.out << job.err);
    REQUIRE(occurrences(job.out, "cuBLAS 9.2") == 4);
    CHECK(occurrences(job.err, "libcublas.so.9.0 not found") == 1);
    CHECK(occurrences(job.err, "\n  verdict ") == 1);
  }

  Run job = box.start(run, {},
                      {{"ODD", "2"},
                       {"CUDASHIM_LOG", "trace"},
                       {"CUDASHIM_LOG_FORMAT", "json"},
                       {"CUDASHIM_LOG_FILE", box / "logs/%h-%r.json"}});
  INFO(job.err);
  CHECK(job.status == 0);
  Run report = box.cudashim({"report", "--json", "logs"});
  CHECK(report.err.empty());
  Record found = parse_document(report.out);
  CHECK_FIELDS(found, {{"differences.0.library", "libcublas"},
                       {"differences.0.odd_ranks", "2"},
                       {"differences.1", ""}});
  Strings seen_by;
  for (int index = 0; !found[cat("findings.", index)].empty(); ++index)
    seen_by.push_back(cat(found[cat("findings.", index, ".ranks")], ' ',
                          found[cat("findings.", index, ".hosts")]));
  CHECK(has(seen_by, "0-3 localhost"));
  Run pin = box.cudashim({"pin", "logs"});
  CHECK_CONTAINS(pin.err, "rank 2 took");
  Run pinned = box.start(run, {},
                         {{"ODD", "2"},
                          {"CUDASHIM_RULES", box.write("pinned", pin.out)},
                          {"CUDASHIM_LOG_FORMAT", "json"},
                          {"CUDASHIM_LOG_FILE", box / "shared.json"}});
  CHECK(pinned.status == 0);
  CHECK_CONTAINS(box.cudashim({"pin", "shared.json"}).out, "chosen by ranks 0-3");
}

} // namespace

TEST_CASE("four ranks under torchrun", "[cluster]") {
  check_launcher("torchrun");
}

TEST_CASE("four ranks under mpirun", "[cluster]") {
  check_launcher("mpirun");
}

TEST_CASE("four ranks under Slurm", "[cluster]") {
  SKIP_UNLESS(geteuid() == 0, "slurmd needs root");
  check_launcher("srun");
}

TEST_CASE("a Jupyter kernel is repaired, and the cell shows why", "[cluster]") {
  Sandbox box;
  cublas_job(box);
  std::string python = real("jupyter/bin/python");
  REQUIRE(box.cudashim(
                 {"kernel", "--python", python, "--redirect", "auto", "--search", real("cuda-9.2")})
              .status == 0);
  Run client = box.run({python, "-B", "-c", R"py(
from jupyter_client.manager import KernelManager
manager = KernelManager(kernel_name="cudashim", transport="ipc")
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready(60)
def show(message):
    print(message["content"].get("text", ""), end="")
cell = """import ctypes, time
print("cuBLAS 9.%d" % ctypes.CDLL("app/plugin.so").minor())
time.sleep(1)"""
client.execute_interactive(cell, output_hook=show, timeout=60)
manager.shutdown_kernel()
)py"});
  INFO(client.err);
  CHECK(client.status == 0);
  CHECK_CONTAINS(client.out, "cuBLAS 9.2");
  CHECK_CONTAINS(client.out, "libcublas.so.9.0 -> ");
}

TEST_CASE("a browser shows markup in a library's name as text", "[cluster]") {
  std::string browser = find_program("chromium");
  SKIP_UNLESS(!browser.empty(), "chromium is not installed");
  Sandbox box;
  std::string opener = box.program("opener", R"(
    #include <dlfcn.h>
    int main(int argc, char** argv) { return !dlopen(argv[1], RTLD_NOW); })");
  box.write("job.json", box.observed({opener, "libcu<img src=x><script>&amp;.so"}).log);
  std::string page = box.write("page.html", box.cudashim({"report", "--html", "job.json"}).out);
  Run shown = box.run({find_program("unshare"), "--map-root-user", "--net", browser, "--headless",
                       "--no-sandbox", "--dump-dom", "file://" + page});
  CHECK_CONTAINS(shown.out, "<h3>libcu&lt;img src=x&gt;&lt;script&gt;&amp;amp;.so");
  CHECK_LACKS(shown.out, "<img");
}

} // namespace cudashim::test
