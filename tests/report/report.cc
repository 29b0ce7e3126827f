// `cudashim report` and `cudashim pin`.
#include "base/json.h"
#include "config/rules.h"
#include "tests/report/job.h"
#include "tests/support/checks.h"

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
  CHECK_GOLDEN("screen: a finding of several ranks", run.out);
  Record report = json_report(box, log);
  CHECK(report["findings.0.cause"] == "damaged-file");
  CHECK(report["findings.0.ranks"] == "3");
  CHECK(report["findings.1.hosts"] == "node0\nnode1\nnode2");
}

TEST_CASE("report shows the rows of the text log, even if a path looks like a row") {
  Sandbox box;
  std::string job = cublas_job(box);
  std::string folder = GENERATE("plain", "a; fix: rm b; cause: c");
  int minor = GENERATE(0, 2);
  box.environment["CUDASHIM_SEARCH"] = box / "cuda";
  // A list of roots cannot hold a colon, but the wheels below one can.
  box.copy(standin_cublas(box, "built", minor),
           cat("cuda/nvidia/", folder, "/lib/libcublas.so.9.", minor));
  std::string text = box.preloaded({job}).err;
  REQUIRE(contains(text, folder));
  Run run = on_log(box, box.observed({job}).log, {"report"});
  CHECK_CONTAINS(run.out, cat('\n', text.substr(text.find("] ") + 2), "  kind  "));
}

TEST_CASE("a failure is repaired only if each of its processes was redirected") {
  Sandbox box;
  std::string log = failed(0, "liba.so") + redirect(0, "liba.so", "/x/liba.so");
  CHECK(on_log(box, log, {"report"}).status == 0);
  CHECK(json_report(box, log)["findings.0.state"] == "repaired");
  CHECK_GOLDEN("screen: a repaired failure", on_log(box, log, {"report"}).out);
  log += failed(1, "liba.so");
  CHECK(on_log(box, log, {"report"}).status == 1);
  CHECK(json_report(box, log)["findings.0.state"] == "open");
  CHECK_GOLDEN("screen: a failure that is repaired in part", on_log(box, log, {"report"}).out);
}

TEST_CASE("probes, ignored failures and an empty log are no findings") {
  Sandbox box;
  std::string log = GENERATE(std::string(), failed(0, "liba.so", {{"level", "debug"}}),
                             line(0, {{"event", "probe"}, {"level", "debug"}}));
  Run run = on_log(box, log, {"report"});
  CHECK(run.status == 0);
  CHECK_FIELDS(json_report(box, log), {{"records", log.empty() ? "0" : "1"}, {"findings", ""}});
  CHECK_GOLDEN(log.empty() ? "screen: an empty log" : "screen: no finding", run.out);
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
  CHECK_GOLDEN("screen: a rank with another library", run.out);
}

TEST_CASE("report blames no rank in a tie, and counts a second copy of a CUDA library") {
  Sandbox box;
  Record report = json_report(box, load(0, "/a/libcudart.so.12") + load(1, "/a/libcudart.so.12") +
                                       load(1, "/b/libcudart.so.11.0"));
  CHECK(report["differences.0.odd_ranks"].empty());
  CHECK(report["differences.0.groups.1.files"] == "/a/libcudart.so.12\n/b/libcudart.so.11.0");
}

TEST_CASE("a host is odd only if none of its ranks agrees with the rest") {
  Sandbox box;
  auto with_odd = [](long first_odd) {
    std::string log;
    for (long rank = 0; rank < 6; ++rank)
      log += load(rank, rank < first_odd ? "/a/libcublas.so.12" : "/b/libcublas.so.12");
    return log;
  };
  CHECK_FIELDS(json_report(box, with_odd(4)),
               {{"differences.0.odd_ranks", "4-5"}, {"differences.0.odd_hosts", "node2"}});
  CHECK_GOLDEN("screen: an odd host", on_log(box, with_odd(4), {"report"}).out);
  CHECK_FIELDS(json_report(box, with_odd(5)),
               {{"differences.0.odd_ranks", "5"}, {"differences.0.odd_hosts", ""}});
}

TEST_CASE("report compares the CUDA libraries of hosts whose processes have no rank") {
  Sandbox box;
  auto on_host = [](const std::string& host, const std::string& folder) {
    return line(-1, {{"host", host},
                     {"event", "redirect"},
                     {"name", "libcublas.so.9.0"},
                     {"target", folder + "/libcublas.so.9.2"},
                     {"verdict", "compatible"}}) +
           line(-1, {{"host", host}, {"event", "load"}, {"target", cat('/', host, "/libz.so.1")}});
  };
  std::string log = on_host("head", "/a") + on_host("worker1", "/a");
  CHECK(on_log(box, log, {"report"}).status == 0);
  log += on_host("worker2", "/b");
  Run run = on_log(box, log, {"report"});
  CHECK(run.status == 1);
  CHECK_GOLDEN("screen: an odd host without ranks", run.out);
  CHECK_FIELDS(json_report(box, log), {{"differences.0.odd_hosts", "worker2"},
                                       {"differences.0.odd_ranks", ""},
                                       {"differences.0.groups.0.hosts", "head\nworker1"},
                                       {"differences.1", ""}});
  CHECK_CONTAINS(on_log(box, log, {"pin"}).err, "on worker2 took /b/");
  CHECK_FIELDS(json_report(box, on_host("head", "/a") + on_host("worker2", "/b")),
               {{"differences.0.odd_hosts", ""}, {"differences.0.groups.1.hosts", "worker2"}});
}

TEST_CASE("report compares hosts if each has the same ranks") {
  Sandbox box;
  std::string log;
  for (const std::string host : {"a", "b", "c"})
    for (long rank : {0, 1})
      log += line(rank, {{"host", host},
                         {"event", "load"},
                         {"target", host == "c" ? "/b/libcublas.so.12" : "/a/libcublas.so.12"}});
  CHECK_FIELDS(json_report(box, log), {{"differences.0.odd_hosts", "c"}, {"differences.1", ""}});
}

TEST_CASE("report tells apart two files at one path, from real logs") {
  Sandbox box;
  std::string job = cublas_job(box), level = GENERATE("info", "debug", "trace");
  std::string library = standin_cublas(box, "cuda", 2), log;
  auto run_rank = [&](const char* rank) {
    log += box.observed({job}, {{"RANK", rank},
                                {"CUDASHIM_LOG", level},
                                {"CUDASHIM_REDIRECT", "auto"},
                                {"CUDASHIM_SEARCH", box / "cuda"}})
               .log;
  };
  run_rank("0");
  run_rank("1");
  // The first release logged no size.
  log += redirect(3, "libcublas.so.9.0", library);
  CHECK(json_report(box, log)["differences"].empty());
  std::string longer = text_in(library, 1 << 20) + "another build";
  box.write("cuda/libcublas.so.9.2", longer, 0755);
  run_rank("2");
  CHECK_FIELDS(json_report(box, log), {{"differences.0.odd_ranks", "2"},
                                       {"differences.0.groups.0.ranks", "0-1"},
                                       {"differences.0.groups.1.files", library},
                                       {"differences.0.groups.1.sizes.0.size", cat(longer.size())},
                                       {"differences.1", ""}});
}

TEST_CASE("report names the ranks that logged nothing") {
  Sandbox box;
  CHECK_GOLDEN("screen: a silent rank",
               on_log(box, failed(0, "a") + failed(1, "a") + failed(3, "a"), {"report"}).out);
}

TEST_CASE("report skips torn lines, and keeps the records around them") {
  Sandbox box;
  std::string torn = failed(9, "libtorn.so").substr(0, 50);
  Run run = on_log(box,
                   cat(failed(0, "liba.so"), torn, failed(1, "liba.so"),
                       "2: ", failed(2, "liba.so"), std::string(3 << 20, '\0'),
                       failed(3, "liba.so"), "[1]\n{}\n", std::string(100000, '['), '\n', torn),
                   {"report", "--json"});
  CHECK(run.status == 1);
  CHECK(parse_document(run.out)["findings.0.ranks"] == "0-3");
  CHECK_GOLDEN("torn lines", run.err);
}

TEST_CASE("report tolerates unknown events, fields, types and schemas") {
  Sandbox box;
  Run run = on_log(box,
                   R"({"schema":2,"event":"new","level":"warn","name":"n","rank":-3,"pid":"x",)"
                   R"("more":{"name":"inner","chain":[{}]},"host":null,"message":"something new"})",
                   {"report", "--json"});
  CHECK(parse_document(run.out)["findings.0.name"] == "n");
  CHECK_GOLDEN("a newer schema", run.err);
}

TEST_CASE("report reads folders and stdin, and says what it cannot read") {
  Sandbox box;
  box.write("logs/0", failed(0, "liba.so"));
  box.write("logs/1", failed(1, "liba.so"));
  for (const Run& run :
       {box.cudashim({"report", "--json", "logs"}),
        box.run({"/bin/sh", "-c", "cat logs/* | \"$0\" report --json -", built("bin/cudashim")})})
    CHECK(parse_document(run.out)["findings.0.ranks"] == "0-1");
  Run partial = box.cudashim({"report", "logs/0", "absent"});
  CHECK(partial.status == 2);
  CHECK_GOLDEN("a log that is absent", partial.err);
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
  Record report = json_report(box, log);
  size_t kept = 0;
  while (!report[cat("findings.", kept)].empty())
    ++kept;
  CHECK_GOLDEN("too many findings", report["notes"], {{cat(700 - kept), "<the rest>"}});
}

TEST_CASE("Markdown masks homes and users, and a name cannot leave its block") {
  Sandbox box;
  Run run = on_log(box,
                   failed(0, "/u/ann/env/liba.so", {{"host", "ann-laptop"}}) +
                       failed(0, "/home/bo.li/x /scratch/bo.li_old /opt/planner ```\n# <b>"),
                   {"report", "--markdown"}, {{"HOME", "/u/ann/"}, {"USER", "ann"}});
  CHECK_GOLDEN("screen: Markdown", run.out, {{CUDASHIM_VERSION, "<version>"}});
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
  CHECK_GOLDEN("pin: ranks that disagree", run.err);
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
