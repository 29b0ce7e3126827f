// Logs as people keep them: in trees, compressed, and wrapped by whatever ran the job.
#include "base/json.h"
#include "tests/report/job.h"
#include "tests/support/checks.h"

namespace cudashim::test {
namespace {

// The name has spaces, a brace, and a character that is a pair in UTF-16.
const std::string name = "lib a} \xf0\x9f\x98\x80.so";

std::string record(long rank) {
  return cat(R"({"schema":1,"event":"load-failed","level":"warn","name":")", name, R"(","rank":)",
             rank, R"(,"pid":)", 100 + rank, R"(,"details":{"a":"b"}})");
}

std::string records(long first, long last) {
  std::string log;
  for (long rank = first; rank <= last; ++rank)
    log += record(rank) + '\n';
  return log;
}

Run shell(const Sandbox& box, const std::string& script) {
  return box.run({"/bin/sh", "-c", script, built("bin/cudashim")}, {{"PATH", "/usr/bin:/bin"}});
}

std::string filtered(const Sandbox& box, const std::string& command, const std::string& text) {
  box.write("input", text);
  REQUIRE(shell(box, command + " <input >output").status == 0);
  return text_in(box / "output", 1 << 24);
}

Run report_on(const Sandbox& box, const std::string& log) {
  box.write("log", log);
  return box.cudashim({"report", "--json", "log"});
}

void check_all_read(const Run& run, long count) {
  CHECK(run.err.empty());
  REQUIRE(run.status == 1);
  CHECK_FIELDS(parse_document(run.out), {{"records", cat(count)},
                                         {"findings.0.name", name},
                                         {"findings.0.ranks", cat("0-", count - 1)}});
}

std::string docker(const std::string& text, const char* stream = "stderr") {
  return JsonObject().add("log", text).add("stream", stream).add("time", "2026").text() + '\n';
}

std::string kubernetes(const char* stream_and_tag, const std::string& text) {
  return cat("2026-01-02T03:04:05.678901234Z ", stream_and_tag, ' ', text, '\n');
}

} // namespace

TEST_CASE("report walks a tree, reads each file once, and follows no loop") {
  Sandbox box;
  box.write("logs/node0/0.json", records(0, 0));
  box.write("logs/node1/old/1.json.gz", filtered(box, "gzip", records(1, 1)));
  box.write("elsewhere/2.json", records(2, 2));
  box.write("beside.json", records(9, 9));
  box.link(box / "elsewhere", "logs/node2");
  box.link("node0/0.json", "logs/latest.json");
  box.link("../node1", "logs/node0/next");
  box.link("../node0", "logs/node1/next");
  box.link("..", "logs/up");
  REQUIRE(shell(box, "mkfifo logs/pipe").status == 0);
  check_all_read(box.cudashim({"report", "--json", "logs"}), 3);
}

TEST_CASE("gzip is read from a file and a pipe, with all its members") {
  Sandbox box;
  std::string log = records(0, 2999);
  check_all_read(report_on(box, filtered(box, "gzip", log.substr(0, 1)) +
                                    filtered(box, "gzip", "") +
                                    filtered(box, "gzip", log.substr(1)) +
                                    std::string(GENERATE(0, 100000), '\0')),
                 3000);
  check_all_read(shell(box, "cat log | \"$0\" report --json -"), 3000);
}

TEST_CASE("a gzip file that is cut off keeps its records, and says so") {
  Sandbox box;
  std::string packed = filtered(box, "gzip", records(0, 2999));
  Run run = report_on(box, packed.substr(0, packed.size() / 2));
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.err, "log is a gzip file that is cut off");
  Record report = parse_document(run.out);
  CHECK(report["records"] + '\n' == shell(box, "gzip -d <log | grep -c '}}$'").out);
  CHECK_CONTAINS(report["notes"], "1 file could not be read to the end");
  CHECK(report_on(box, packed.substr(0, 5)).status == 2);
}

TEST_CASE("gzip that is damaged, goes on as text or grows too much is an error") {
  Sandbox box;
  std::string packed = filtered(box, "gzip", records(0, 1));
  auto check = [&box](const std::string& log, const char* cause) {
    Run run = report_on(box, log);
    CHECK(run.status == 2);
    CHECK_CONTAINS(run.err, cause);
    CHECK(parse_document(run.out)["records"] == "2");
  };
  check(packed + records(2, 2), "goes on with something that is not gzip");
  check(packed + filtered(box, "(head -c 70000000 /dev/zero | gzip)", "") + packed,
        "over 64 MiB and over 500 times its size");
  packed[packed.size() - 8] ^= 1;
  check(packed, "is a damaged gzip file");
}

TEST_CASE("UTF-16 is read, also when a character spans two blocks") {
  Sandbox box;
  std::string encoding = GENERATE("UTF-16", "UTF-16LE", "UTF-16BE");
  size_t before_pair = record(0).find('\xf0') + (encoding == "UTF-16");
  std::string log = filtered(box, "iconv -f UTF-8 -t " + encoding,
                             std::string(32767 - before_pair, ' ') + records(0, 999));
  check_all_read(report_on(box, log), 1000);
  check_all_read(report_on(box, filtered(box, "gzip", log)), 1000);
  CHECK_CONTAINS(report_on(box, log + 'x').err, "ends within a UTF-16 character");
}

TEST_CASE("records are found in a container's log, wherever it splits them") {
  Sandbox box;
  std::string by_docker, by_kubernetes;
  long count = 0;
  for (size_t cut = 0; cut < record(0).size(); ++cut) {
    std::string split = record(count), other = record(count + 1);
    if ((split[cut] & 0xc0) == 0x80) // JSON cannot hold a part of a character.
      continue;
    by_docker += docker(split.substr(0, cut)) + docker(other + "\r\n", "stdout") +
                 docker(split.substr(cut) + '\n');
    by_kubernetes += kubernetes("stderr P", split.substr(0, cut)) + kubernetes("stdout F", other) +
                     kubernetes("stderr F", split.substr(cut));
    count += 2;
  }
  check_all_read(report_on(box, by_docker + docker(record(count))), count + 1);
  check_all_read(report_on(box, by_kubernetes + kubernetes("stderr P", record(count))), count + 1);
}

TEST_CASE("records are found among labels, suffixes and colour codes") {
  Sandbox box;
  std::string ray = "\x1b[36m(Worker pid=7, ip=10.0.0.2)\x1b[0m ";
  std::string log = cat("\xef\xbb\xbf", record(0), "\x1b[0m\r\n", ray, record(1), '\n', record(2),
                        record(3), " {step 1}\n", record(4).insert(20, "\x1b[01;31m\x1b[K"), '\n',
                        docker(ray + record(5) + '\n'));
  Run run = report_on(box, log);
  check_all_read(run, 6);
  CHECK_LACKS(run.out, "RAY_DEDUP_LOGS");
  run = report_on(box, cat(log, ray, record(6), "\x1b[32m [repeated 3x across cluster]\x1b[0m\n"));
  check_all_read(run, 7);
  CHECK_CONTAINS(parse_document(run.out)["notes"], "RAY_DEDUP_LOGS=0");
}

TEST_CASE("a log that is not read gets its real cause") {
  Sandbox box;
  std::string text = "cudashim[1] liba.so not found\n";
  const std::pair<std::string, std::string> logs[] = {
      {"\x28\xb5\x2f\xfd", "compressed with zstd"},
      {"\xfd\x37zXZ", "compressed with xz"},
      {"BZh91AY&SY", "compressed with bzip2"},
      {filtered(box, "(gzip | gzip)", record(0)), "gzip twice"},
      {filtered(box, "iconv -f UTF-8 -t UTF-32", record(0)), "UTF-32"},
      {std::string("abc\0\1\2", 6), "is not text"},
      {text, "in text format"},
      {docker(text), "in text format"},
      {JsonObject().add("MESSAGE", record(0)).text(), "another program's JSON"},
      {"{\n  \"schema\": 1\n}\n", "no whole record on one line"},
      {"epoch 1\n", "no line from cudashim"}};
  for (const auto& [log, cause] : logs)
    for (const char* command : {"report", "pin"}) {
      box.write("logs/node0/0", log);
      Run run = box.cudashim({command, "logs"});
      CHECK(run.status == 2);
      CHECK_CONTAINS(run.err, cause);
      CHECK(contains(run.err, "CUDASHIM_LOG_FORMAT") == (cause == "in text format"));
    }
}

TEST_CASE("another format is a warning in a folder, and an error if it is named") {
  Sandbox box;
  box.write("logs/0", records(0, 1));
  box.write("logs/1", "\x28\xb5\x2f\xfd");
  Run run = box.cudashim({"report", "logs"});
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.err, "logs/1 is compressed with zstd");
  CHECK(box.cudashim({"report", "logs/0", "logs/1"}).status == 2);
}

TEST_CASE("what a healthy job leaves is a success, but not a silent one") {
  Sandbox box;
  box.write("empty", "");
  box.write("empty.gz", filtered(box, "gzip", ""));
  REQUIRE(make_folders(box / "logs/node0", 0755));
  std::string log = GENERATE("empty", "empty.gz", "logs");
  Run run = box.cudashim({"report", log});
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.err, cat("no record was read: ", log,
                              log == "logs" ? " is a folder with no file" : " is empty"));
}

TEST_CASE("pin reads a real job's log from a container's compressed folder") {
  Sandbox box;
  std::string job = cublas_job(box), target = standin_cublas(box, "cuda", 2), log;
  Run run = box.observed({job}, {{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_SEARCH", box / "cuda"}});
  for (const std::string& line : split(run.log, '\n'))
    log += docker(line + '\n');
  box.write("logs/id/id-json.log.1.gz", filtered(box, "gzip", log));
  Run pin = box.cudashim({"pin", "logs"});
  CHECK(pin.status == 0);
  CHECK_CONTAINS(pin.out, "libcublas.so.9.0=" + target);
}

} // namespace cudashim::test
