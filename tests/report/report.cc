// `cudashim report` and `cudashim pin`.
#include "base/json.h"
#include "config/rules.h"
#include "tests/report/job.h"
#include "tests/support/catch.h"

namespace cudashim::test {
namespace {

using Fields = std::map<std::string, std::string>;

// Two ranks a host.
std::string line(long rank, Fields fields, long pid = 0, long ppid = 1) {
  JsonObject object;
  object.add("schema", 1).add("pid", pid ? pid : 100 + rank).add("ppid", ppid);
  if (rank >= 0)
    object.add("rank", rank);
  fields.insert({{"host", cat("node", std::max(rank, 0L) / 2)}, {"level", "info"}});
  for (const auto& [key, value] : fields)
    if (key == "chain")
      object.add(key, split(value, ','));
    else
      object.add(key, value);
  return object.text() + '\n';
}

std::string failed(long rank, const std::string& name, Fields fields = {}) {
  fields.insert({{"event", "load-failed"},
                 {"level", "warn"},
                 {"name", name},
                 {"cause", "not-installed"},
                 {"message", name + " not found; cause: it is absent; really; fix: install it"}});
  return line(rank, fields);
}

std::string redirect(long rank, const std::string& name, const std::string& target,
                     const std::string& rule = "auto") {
  return line(rank, {{"event", "redirect"},
                     {"name", name},
                     {"target", target},
                     {"rule", rule},
                     {"verdict", "compatible"}});
}

std::string load(long rank, const std::string& path) {
  return line(rank, {{"event", "load"}, {"level", "trace"}, {"name", "x"}, {"target", path}});
}

Run on_log(const Sandbox& box, const std::string& log, Strings words, Environment extra = {}) {
  words.push_back(box.write("job.json", log));
  return box.cudashim(words, std::move(extra));
}

Record json_report(const Sandbox& box, const std::string& log) {
  return parse_document(on_log(box, log, {"report", "--json"}).out);
}

} // namespace

TEST_CASE("report folds a finding, with its ranks and hosts") {
  Sandbox box;
  std::string log = failed(1, "liba.so", {{"level", "debug"}, {"message", "liba.so (again)"}});
  for (long rank : {4, 0, 2, 1})
    log += failed(rank, "liba.so");
  log += failed(3, "liba.so", {{"cause", "damaged-file"}});
  Run run = on_log(box, log, {"report"});
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.out, "6 records from 5 ranks, 5 processes on 3 hosts: 2 findings");
  CHECK_CONTAINS(run.out, "liba.so not found\n"
                          "  cause      it is absent; really\n"
                          "  fix        install it\n"
                          "  kind       load-failed, not-installed\n"
                          "  seen by    ranks 0-2, 4 on node0, node1, node2 (5 records)\n");
  Record report = json_report(box, log);
  CHECK(report["findings.0.cause"] == "damaged-file");
  CHECK(report["findings.0.ranks"] == "3");
  CHECK(report["findings.1.hosts"] == "node0\nnode1\nnode2");
}

TEST_CASE("a failure is repaired only if each of its processes was redirected") {
  Sandbox box;
  std::string log = failed(0, "liba.so") + redirect(0, "liba.so", "/x/liba.so");
  CHECK(on_log(box, log, {"report"}).status == 0);
  CHECK(json_report(box, log)["findings.0.state"] == "repaired");
  log += failed(1, "liba.so");
  CHECK(on_log(box, log, {"report"}).status == 1);
  CHECK(json_report(box, log)["findings.0.state"] == "open");
  CHECK_CONTAINS(on_log(box, log, {"report"}).out, "repaired   in only 1 of 2 processes");
}

TEST_CASE("probes, ignored failures and an empty log are no findings") {
  Sandbox box;
  std::string log = GENERATE(std::string(), failed(0, "liba.so", {{"level", "debug"}}),
                             line(0, {{"event", "probe"}, {"level", "debug"}}));
  Run run = on_log(box, log, {"report"});
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.out, ": 0 findings");
}

TEST_CASE("report picks out the rank with another library") {
  Sandbox box;
  std::string log;
  for (long rank = 0; rank < 4; ++rank) {
    log += load(rank, rank == 2 ? "/other/libcudnn.so.8" : "/env/bin/../lib/libcudnn.so.9");
    log += load(rank, rank == 1 ? "/env/bin/../lib/libz.so.1" : "/env/lib/libz.so.1");
    log += load(rank, cat("/tmp/", rank, "/aliases/0123456789abcdef-libcublas.so.9.0"));
    log += load(rank, "/env/numpy/_utils.so");
  }
  log += load(0, "/env/tensorboard/_utils.so") + load(0, "/env/lib/libpng.so.16");
  Run run = on_log(box, log, {"report"});
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.out, "rank 2 used a different libcudnn from the rest\n"
                          "  3 ranks    /env/lib/libcudnn.so.9\n"
                          "             ranks 0-1, 3 on node0, node1\n"
                          "  1 rank     /other/libcudnn.so.8\n");
  CHECK_CONTAINS(run.out, "1 difference between");
}

TEST_CASE("report blames no rank in a tie, and counts a second copy of a CUDA library") {
  Sandbox box;
  Record report = json_report(box, load(0, "/a/libcudart.so.12") + load(1, "/a/libcudart.so.12") +
                                       load(1, "/b/libcudart.so.11.0"));
  CHECK(report["differences.0.odd_ranks"].empty());
  CHECK(report["differences.0.groups.1.files"] == "/a/libcudart.so.12\n/b/libcudart.so.11.0");
}

TEST_CASE("report names the ranks that logged nothing") {
  Sandbox box;
  CHECK_CONTAINS(on_log(box, failed(0, "a") + failed(1, "a") + failed(3, "a"), {"report"}).out,
                 "No record came from rank 2.");
}

TEST_CASE("report skips torn lines, and keeps the records around them") {
  Sandbox box;
  std::string torn = failed(9, "libtorn.so").substr(0, 50);
  Run run = on_log(box,
                   cat(failed(0, "liba.so"), torn, failed(1, "liba.so"),
                       "2: ", failed(2, "liba.so"), std::string(3 << 20, '\0'),
                       failed(3, "liba.so"), "[1]\n{}\n", std::string(100000, '['), '\n', torn),
                   {"report"});
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.out, "ranks 0-3 on");
  CHECK_CONTAINS(run.err, "job.json:2: skipped a line that is torn");
  CHECK_CONTAINS(run.err, "job.json:8: skipped a line that is torn");
  CHECK_LACKS(run.err, "job.json:3");
}

TEST_CASE("report tolerates unknown events, fields, types and schemas") {
  Sandbox box;
  Run run = on_log(box,
                   R"({"schema":2,"event":"new","level":"warn","name":"n","rank":-3,"pid":"x",)"
                   R"("more":{"name":"inner","chain":[{}]},"host":null,"message":"something new"})",
                   {"report", "--json"});
  CHECK(parse_document(run.out)["findings.0.name"] == "n");
  CHECK_CONTAINS(run.err, "newer cudashim");
}

TEST_CASE("report reads folders and stdin, and says what it cannot read") {
  Sandbox box;
  box.write("logs/0", failed(0, "liba.so"));
  box.write("logs/1", failed(1, "liba.so"));
  CHECK_CONTAINS(box.cudashim({"report", "logs"}).out, "ranks 0-1");
  CHECK_CONTAINS(
      box.run({"/bin/sh", "-c", "cat logs/* | \"$0\" report -", built("bin/cudashim")}).out,
      "ranks 0-1");
  Run partial = box.cudashim({"report", "logs/0", "absent"});
  CHECK(partial.status == 2);
  CHECK_CONTAINS(partial.err, "absent cannot be read: No such file");
  Run text = on_log(box, "cudashim[1] liba.so not found\n", {"report"});
  CHECK(text.status == 2);
  CHECK_CONTAINS(text.err, "CUDASHIM_LOG_FORMAT=json");
  CHECK(box.cudashim({"report", "--json", "--html", "logs"}).status == 2);
  CHECK(box.run({"/bin/sh", "-c", "\"$0\" report logs >/dev/full", built("bin/cudashim")}).status ==
        2);
}

TEST_CASE("report says when a log has more distinct findings than it keeps") {
  Sandbox box;
  std::string log;
  for (int index = 0; index < 700; ++index)
    log += failed(0, cat(std::string(10000, 'x'), index));
  CHECK_CONTAINS(json_report(box, log)["notes"], "too many distinct findings");
}

TEST_CASE("Markdown masks homes and users, and a name cannot leave its block") {
  Sandbox box;
  Run run = on_log(box,
                   failed(0, "/u/ann/env/liba.so", {{"host", "ann-laptop"}}) +
                       failed(0, "/home/bo.li/x /scratch/bo.li_old /opt/planner ```\n# <b>"),
                   {"report", "--markdown"}, {{"HOME", "/u/ann/"}, {"USER", "ann"}});
  CHECK_CONTAINS(run.out, "~/env/liba.so not found");
  CHECK_CONTAINS(run.out, "on <user>-laptop");
  CHECK_CONTAINS(run.out,
                 "````text\n/home/<user>/x /scratch/<user>_old /opt/planner ```\\x0a# <b>");
  CHECK_LACKS(run.out, "bo.li");
}

TEST_CASE("markup and escape codes in a log stay text") {
  Sandbox box;
  std::string name = "<img src=x onerror=\"alert('1')\">\x1b[2J.so";
  std::string log = failed(0, name, {{"chain", cat(name, ',', name)}, {"host", name}});
  std::string page = on_log(box, log, {"report", "--html"}).out;
  CHECK_LACKS(page, "<img");
  CHECK_LACKS(page, "onerror=\"");
  CHECK_CONTAINS(page, "<h3>&#60;img src=x onerror=&#34;");
  CHECK_LACKS(on_log(box, log, {"report"}).out, "\x1b");
}

TEST_CASE("the page nests processes, and shows each once even if pids form a cycle") {
  Sandbox box;
  auto process = [](long rank, const char* program, long pid, long ppid) {
    return line(rank, {{"event", "launch"}, {"program", program}, {"name", "/bin/ptxas"}}, pid,
                ppid);
  };
  std::string page =
      on_log(box,
             process(0, "/bin/worker", 11, 10) + process(-1, "/bin/launcher", 10, 1) +
                 process(-1, "/bin/a", 20, 21) + process(-1, "/bin/b", 21, 20),
             {"report", "--html"})
          .out;
  CHECK_CONTAINS(page,
                 "pid 10</span> started <code>ptxas</code><ul><li><code title=\"/bin/worker\">");
  for (const char* pid : {"pid 11,", "pid 20<", "pid 21<"})
    CHECK(occurrences(page, pid) == 1);
}

TEST_CASE("a pinned run chooses the same file, whatever its path holds") {
  Sandbox box;
  std::string job = cublas_job(box);
  std::string folder = GENERATE("plain", "a, b #c=d \xc3\xa9", "latin-\xe9");
  standin_cublas(box, "built", 2);
  box.copy(box / "built/libcublas.so.9.2", folder + "/libcublas.so.9.2");
  Run first =
      box.observed({job}, {{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_SEARCH", box / folder}});
  REQUIRE(first.out == "cuBLAS 9.2\n");
  Run pin = on_log(box, first.log, {"pin"});
  CHECK(pin.status == 0);
  Run second = box.observed({job}, {{"CUDASHIM_RULES", box.write("pinned", pin.out)}});
  CHECK(second.out == "cuBLAS 9.2\n");
  CHECK(second.one("redirect")["target"] == first.one("redirect")["target"]);
}

TEST_CASE("pin keeps force, takes the majority, and says who disagreed") {
  Sandbox box;
  Run run = on_log(box,
                   redirect(0, "liba.so", "/a/liba.so") + redirect(1, "liba.so", "/b/liba.so") +
                       redirect(2, "liba.so", "/b/liba.so") +
                       redirect(0, "ptxas", "/c/ptxas", "Force : ptxas=/c/ptxas"),
                   {"pin"});
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.err, "did not agree on liba.so: rank 0 took /a/liba.so");
  std::vector<Rule> rules = parse_rules(run.out, {"pinned", true, "", ""});
  REQUIRE(rules.size() == 2);
  CHECK(rules[0].text == "liba.so=/b/liba.so");
  CHECK(rules[1].text == "force:ptxas=/c/ptxas");
}

TEST_CASE("pin writes no rule that would mean something else") {
  Sandbox box;
  Run run = on_log(
      box, GENERATE(redirect(0, "liba.so", "/a\nauto\n/liba.so"), failed(0, "liba.so")), {"pin"});
  CHECK(run.status == 1);
  CHECK(parse_rules(run.out, {"pinned", true, "", ""}).empty());
  CHECK(!run.err.empty());
}

} // namespace cudashim::test
