// After each fault there is a clear message, nothing is half done, and the next run completes it.
#include "tests/fix/site.h"

#include <netinet/in.h>
#include <sys/socket.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Faulty : FixSite {
  Faulty() {
    break_speech();
    // With HOLD set, pip does its work, says so in that file, and then waits until it is gone.
    at_each_start(R"(import atexit, os, time
def hold():
    open(os.environ["HOLD"], "w").close()
    while os.path.exists(os.environ["HOLD"]):
        time.sleep(0.02)
if "HOLD" in os.environ and b"--target" in open("/proc/self/cmdline", "rb").read():
    atexit.register(hold)
)");
    before = listing();
  }

  // Python code that has `first`, a run of fix whose pip is held, and `start` to make another.
  Run while_held(const std::string& code) const {
    Run result = run({interpreter, "-c", R"(import os, signal, subprocess, sys, time
def start(**more):
    return subprocess.Popen(sys.argv[1:], start_new_session=True, env={**os.environ, **more}, stderr=subprocess.PIPE)
first = start(HOLD="held")
while not os.path.exists("held"):
    assert first.poll() is None
    time.sleep(0.02)
)" + code,
                      built("bin/cudashim"), "fix", "--yes"});
    UNSCOPED_INFO(result.out << result.err);
    return result;
  }

  void check_next_run_completes() {
    CHECK(listing() == before);
    CHECK(entries().empty());
    machine.clear();
    CHECK(fix().status == 0);
    CHECK(answer_of("speech") == "8\n");
    CHECK(list_folder(store + "/drafts").empty());
  }

  std::string before;
};

} // namespace

TEST_CASE_METHOD(Faulty, "no network") {
  // A port of our own, on which nothing listens.
  Fd port(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(port.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(port.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  Run run = fix({"--yes"},
                {{"PIP_NO_INDEX", unset},
                 {"PIP_FIND_LINKS", unset},
                 {"PIP_RETRIES", "1"},
                 {"PIP_INDEX_URL", cat("http://127.0.0.1:", ntohs(address.sin_port), "/simple")}});
  CHECK(run.status == 1);
  CHECK(contains(run.err, "Connection refused"));
  CHECK(contains(run.err, "cudashim: pip could not get nvidia-cudnn-cu12"));
  check_next_run_completes();
}

TEST_CASE_METHOD(Faulty, "no such package, or only its source") {
  std::string wheel = *this / "index/nvidia_cudnn_cu12-8.9.7.29-py3-none-any.whl";
  REQUIRE(rename(wheel.c_str(), (*this / "kept.whl").c_str()) == 0);
  write("source/setup.py", cat("open('", root, "/built', 'w')"));
  shell("tar czf index/nvidia_cudnn_cu12-8.9.7.29.tar.gz source");
  Run run = fix();
  CHECK(run.status == 1);
  CHECK(contains(run.err, "No matching distribution found for nvidia-cudnn-cu12==8.*"));
  CHECK(!is_file(*this / "built"));
  REQUIRE(rename((*this / "kept.whl").c_str(), wheel.c_str()) == 0);
  check_next_run_completes();
}

TEST_CASE_METHOD(Faulty, "a full disk under the store") {
  make_folders(store, 0755);
  and_then("mount -t tmpfs -o size=16k,mode=755 none " + store);
  Run run = fix();
  CHECK(run.status == 1);
  CHECK(contains(run.err, "has only 0 MB free"));
  check_next_run_completes();
}

TEST_CASE_METHOD(Faulty, "a full disk under the environment") {
  // The store's part is done by then, and is kept.
  and_then(cat("cp -a ", site, " copy; mount -t tmpfs -o size=1m none ", site, "; cp -a copy/. ",
               site, "; rm -r copy; cat /dev/zero >", site, "/ballast 2>/dev/null || true"));
  Run run = this->run(on_machine({"/bin/sh", "-c", R"("$0" fix --yes; echo "status $?"; ls "$1")",
                                  built("bin/cudashim"), site}));
  INFO(run.out << run.err);
  CHECK(contains(run.out, "status 1"));
  CHECK(!contains(run.out.substr(run.out.find("status 1")), "cudashim"));
  CHECK(contains(run.err, "No space left on device; the environment is as it was"));
  machine.clear();
  CHECK(fix({"--yes"}, {{"PIP_FIND_LINKS", unset}}).status == 0);
  CHECK(answer_of("speech") == "8\n");
}

TEST_CASE_METHOD(Faulty, "a read-only environment") {
  and_then("mount --bind venv venv; mount -o remount,ro,bind venv");
  Run run = fix();
  CHECK(run.status == 1);
  CHECK(contains(run.out, "Read-only file system"));
  CHECK(listing() == before);
  std::string line = run.out.substr(run.out.rfind("\n  "));
  CHECK(shell(cat(trim(line), " -c 'import speech'")) == "8\n");
  machine.clear();
  CHECK(fix().status == 0);
  CHECK(answer_of("speech") == "8\n");
}

TEST_CASE_METHOD(Faulty, "Ctrl-C, or a signal to fix alone") {
  auto [sending, status] = GENERATE(std::pair{"os.killpg(first.pid, signal.SIGINT)", "130"},
                                    std::pair{"first.terminate()", "143"});
  Run run = while_held(cat(sending, "\nprint(first.communicate()[1].decode(), first.returncode)"));
  CHECK(run.out.ends_with(
      cat("cudashim: interrupted; the environment is as it was\n ", status, '\n')));
  CHECK(list_folder(store + "/drafts").empty());
  check_next_run_completes();
}

TEST_CASE_METHOD(Faulty, "kill -9") {
  // pip ends with it, or else its pipe would stay open.
  REQUIRE(while_held("first.kill(); first.communicate()").status == 0);
  CHECK(!list_folder(store + "/drafts").empty());
  check_next_run_completes();
}

TEST_CASE_METHOD(Faulty, "two at once") {
  Run run = while_held(R"(second = start()
print(second.stderr.readline().decode(), flush=True)
os.remove("held")
print(first.wait(), second.wait()))");
  CHECK(contains(run.out, "waiting for another cudashim"));
  CHECK(contains(run.out, "Nothing to do"));
  CHECK(run.out.ends_with("0 0\n"));
  CHECK(entries().size() == 1);
  CHECK(answer_of("speech") == "8\n");
}
