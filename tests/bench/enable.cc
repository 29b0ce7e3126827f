// What an enabled environment adds to a start of Python, and to a start of its child. Nothing here
// fails for being slow.
#include "tests/support/catch.h"
#include "tests/support/sandbox.h"

#include <cstdio>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// A child gets the variables that its parent has been started again with.
constexpr char measure[] = R"py(import glob, os, statistics, subprocess, time
bare, enabled, other = (os.path.abspath(name + "/bin/python") for name in ("bare", "enabled", "other"))
open(glob.glob("other/lib/*/site-packages")[0] + "/any.pth", "w").write("import os\n")
fresh = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}
parents = eval(subprocess.check_output([enabled, "-c", "import os; print(dict(os.environ))"], env=fresh))
starts = {"not enabled": (bare, fresh), "enabled": (enabled, fresh), "a child of that": (enabled, parents),
          "LD_PRELOAD alone": (bare, {**fresh, "LD_PRELOAD": parents["LD_PRELOAD"]}),
          "that and any .pth": (other, {**fresh, "LD_PRELOAD": parents["LD_PRELOAD"]})}
times = {name: [] for name in starts}
for _ in range(501):
    for name, (python, variables) in starts.items():
        start = time.perf_counter()
        assert os.waitpid(os.posix_spawn(python, [python, "-c", ""], variables), 0)[1] == 0
        times[name].append(time.perf_counter() - start)
for name, all in times.items():
    ratio = statistics.median(one / base for one, base in zip(all, times["not enabled"]))
    print(f"{name:17} {statistics.median(all) * 1000:5.1f} ms  {ratio:.3f}x")
)py";

} // namespace

TEST_CASE("a start of Python") {
  Sandbox box;
  for (const char* name : {"bare", "enabled", "other"})
    REQUIRE(box.run({find_program("python3"), "-m", "venv", "--without-pip", name}).status == 0);
  REQUIRE(box.cudashim({"enable", "--python", "enabled", "--redirect", "auto"}).status == 0);
  Run run = box.run({box / "bare/bin/python", "-c", measure});
  INFO(run.err);
  REQUIRE(run.status == 0);
  fputs(run.out.c_str(), stdout);
}
