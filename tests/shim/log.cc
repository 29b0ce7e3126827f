// Where records go and what they hold, also when the surroundings are broken.
#include "shim/shared/protocol.h"
#include "tests/shim/fixtures.h"
#include "tests/support/machine.h"

#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

constexpr char failures[] = "open=libgone.so error open=libother.so exec=gone state";

Strings events(const Run& run) {
  Strings found;
  for (const Record& record : run.records)
    found.push_back(record["level"] + ' ' + record["event"]);
  return found;
}

// A line for each record. It has the message only if the shim wrote it, and without the loader's
// own error, which differs between releases of glibc.
std::string outline(const Records& records) {
  std::string lines;
  for (const Record& record : records) {
    std::string message = record["message"];
    lines += cat(record["level"], ' ', record["event"], ' ', record["name"]);
    if (record["event"] == "error")
      lines += ": " + message;
    else if (record["cause"] == "unknown")
      lines += ": " + message.substr(0, message.find(": "));
    lines += '\n';
  }
  return lines;
}

// Installs the shim in the sandbox, with `script` in place of the helper, or none.
Environment with_helper(const Sandbox& box, const std::string& script) {
  unlink((box / "prefix/bin/cudashim").c_str());
  if (!script.empty())
    box.write("prefix/bin/cudashim", "#!/bin/sh\n" + script, 0755);
  return {{"LD_PRELOAD", box.copy(shim_path(), "prefix/lib/libcudashim.so")}};
}

// Keeps each question as a line of the file "questions", and has the real helper answer it.
Environment with_spy(const Sandbox& box) {
  return with_helper(box, cat("unset LD_PRELOAD; cd ", box.root,
                              "; cat >last; (tr '\\0' ' ' <last; echo) >>questions; exec ",
                              shell_quote(built("bin/cudashim")), " \"$@\" <last"));
}

Strings take_questions(const Sandbox& box, const std::string& kind) {
  Strings questions = split(read_file(box / "questions", 1 << 24).value_or(""), '\n');
  unlink((box / "questions").c_str());
  std::erase_if(questions,
                [&](const std::string& line) { return !contains(line, " kind=" + kind + ' '); });
  return questions;
}

} // namespace

TEST_CASE("each level adds its records, and a failure is logged once") {
  Probe box;
  std::string a = box.part("own/liba.so", {box.part("own/libb.so")});
  box.environment["CUDASHIM_REDIRECT"] = "gone=/bin/true";
  auto at = [&](const char* level) {
    return box.observed(box.steps("open=libgone.so open=libgone.so open=liba.so spawn=gone"),
                        {{"CUDASHIM_LOG", level}});
  };
  for (const char* quiet : {"off", "error"}) {
    Run run = at(quiet);
    CHECK((run.log + run.err).empty());
    CHECK_CONTAINS(run.out, "spawn 0");
  }
  CHECK(events(at("warn")).front() == "warn load-failed");
  CHECK_FALSE(has(events(at("warn")), "info redirect"));
  Run info = at("info");
  CHECK(has(events(info), "info redirect"));
  CHECK(info.all("load-failed").size() == 1);
  CHECK(events(at("")) == events(info));
  Run debug = at(" DEBUG ");
  CHECK(events(debug)[1] == "debug load-failed");
  CHECK(debug.all("load").empty());
  Records loads = at("trace").all("load");
  REQUIRE(loads.size() == 2);
  CHECK(loads[0]["target"] == a);
  CHECK(loads[0]["requester"] == box.path);
  CHECK(loads[1]["requester"] == a);
  CHECK(at("loud").one("bad-setting")["name"] == "CUDASHIM_LOG");

  CHECK(box.observed(box.steps("self"), {{"CUDASHIM_REDIRCT", "auto"}}).records.size() == 1);

  Run ignored = box.observed(box.steps("open=libgone.so open=libother.so exec=/no/tool"),
                             {{"CUDASHIM_IGNORE", "libg*, too?"}});
  CHECK(ignored.records.size() == 1);
  CHECK(ignored.one("load-failed")["name"] == "libother.so");
  CHECK(events(box.observed(box.steps("open=libgone.so"),
                            {{"CUDASHIM_IGNORE", "libg*"}, {"CUDASHIM_LOG", "debug"}})) ==
        Strings{"debug load-failed"});
}

TEST_CASE("a plain mistake in a variable is told at start, and once for a tree of processes") {
  Sandbox box;
  const std::pair<const char*, const char*> mistakes[] = {
      {"CUDASHIM_REDIRECT", "auto,exakt"}, {"CUDASHIM_REDIRECT", "ptxas="},
      {"CUDASHIM_RULES", "nowhere"},       {"CUDASHIM_VERIFY", "yes"},
      {"CUDASHIM_SMOKE_TIMEOUT", "0"},     {"CUDASHIM_SEARCH_DEFAULTS", "no"}};
  for (const auto& [name, value] : mistakes) {
    Run run = box.observed({"/bin/sh", "-c", "/bin/true; /bin/true; exit 3"}, {{name, value}});
    CHECK(run.status == 3);
    CHECK(run.one("bad-setting")["name"] == name);
  }
  CHECK(box.observed({"/bin/true"}, {{"CUDASHIM_REDIRECT", "auto, a = \"/b, c\""}}).log.empty());
}

TEST_CASE("a helper that has the shim preloaded never asks another helper") {
  Probe box;
  std::string shim = box.copy(built("lib/libcudashim.so"), "tree/lib/libcudashim.so");
  box.program("tree/bin/cudashim", R"(#include <dlfcn.h>
    #include <stdio.h>
    int main(void) {
      FILE* runs = fopen("runs", "a");
      int is_first = ftell(runs) == 0;
      fputs("run\n", runs);
      fclose(runs);
      return is_first && dlopen("libabsent.so", RTLD_NOW);
    })");
  box.run(box.steps("open=libgone.so"), {{"LD_PRELOAD", shim}});
  CHECK(read_file(box / "runs", 64) == "run\n");
}

TEST_CASE("records are text or JSON, on stderr or in a named file") {
  Probe box;
  Run text = box.preloaded(box.steps("pid open=libgone.so"));
  CHECK(text.err.starts_with(cat("cudashim[", split(text.out, '\n')[0], "] libgone.so ")));

  box.write("logs/keep", "");
  Environment file{{"CUDASHIM_LOG_FILE", "logs/%h-%r-%p-%%"},
                   {"CUDASHIM_LOG_FORMAT", "json"},
                   {"CUDASHIM_LOG", "trace"},
                   {"SLURM_PROCID", "7"}};
  Run run = box.preloaded(box.steps("pid chdir=/ clearenv open=libgone.so open=libc.so.6"), file);
  std::string pid = split(run.out, '\n')[0];
  CHECK(run.err.empty());
  Records records =
      parse_records(read_file(box / cat("logs/", host_name(), "-7-", pid, "-%"), 1 << 20).value());
  REQUIRE(records.size() == 2); // The helper wrote the first, and the shim the second.
  for (const Record& record : records) {
    CHECK(cat(record["schema"], ' ', record["pid"], ' ', record["host"], ' ', record["rank"]) ==
          cat("1 ", pid, ' ', host_name(), " 7"));
    tm parts{};
    REQUIRE(strptime(record["time"].c_str(), "%Y-%m-%dT%H:%M:%S.", &parts));
    CHECK(std::abs(timegm(&parts) - time(nullptr)) < 600);
  }
  box.write("home/keep", "");
  box.preloaded(box.steps("open=libgone.so"), {{"CUDASHIM_LOG_FILE", " \"~/log\"\r"}});
  CHECK_CONTAINS(read_file(box / "home/log", 1 << 20).value_or(""), "libgone.so");
  CHECK(records[1]["ppid"] == cat(getpid()));
  CHECK(records[1]["program"] == box.path);
  CHECK_FALSE(box.observed(box.steps("open=libc.so.6"), {{"CUDASHIM_LOG", "trace"}, {"RANK", "x"}})
                  .one("load")
                  .fields.contains("rank"));
}

TEST_CASE("arguments and variables stay out below trace, and names are escaped") {
  Probe box;
  Strings command{"/usr/bin/env", "TOKEN=secret", "/bin/sh", "-c", "gone --key=secret"};
  Run debug = box.observed(command, {{"CUDASHIM_LOG", "debug"}, {"OTHER", "secret"}});
  CHECK(debug.one("launch-failed")["name"] == "gone");
  CHECK_LACKS(debug.log, "secret");
  CHECK_CONTAINS(box.observed(command, {{"CUDASHIM_LOG", "trace"}}).log, "--key=secret");
  Run forking = box.observed({"/bin/bash", "-c", "/bin/true; :"}, {{"CUDASHIM_LOG", "trace"}});
  CHECK_FALSE(forking.one("fork")["child"].empty());

  Strings steps{box.path, "open=lib\x1b[2J\"\n\xff.so", "exec=a\rb",
                "exec=" + std::string(20000, '\x01')};
  for (Environment extra : {Environment{}, with_helper(box, "")}) {
    extra["CUDASHIM_LOG"] = "trace";
    Run text = box.preloaded(steps, extra);
    CHECK_CONTAINS(text.err, "lib\\x1b[2J\"\\x0a\\xff.so");
    CHECK(text.err.find_first_of("\x1b\r\x01\xff") == std::string::npos);
    CHECK(box.observed(steps, extra).all("launch-failed").size() == 2);
  }
}

TEST_CASE("the job survives a broken helper, with one message") {
  Probe box;
  box.environment["CUDASHIM_HELPER_TIMEOUT"] = "1";
  box.environment["CUDASHIM_REDIRECT"] = "auto";
  Run plain = box.run(box.steps(failures));
  const std::pair<const char*, const char*> helpers[] = {
      {"", "absent"},
      {"kill -9 $$", "killed"},
      {"exec sleep 100", "silent"},
      {"printf 'cudashim=99 protocol 9\\0end=\\0'", "of another version"},
      {"exec yes", "incomplete"},
      {"exit 0", "incomplete"}};
  for (const auto& [script, fault] : helpers) {
    INFO(script);
    Run run = box.observed(box.steps(failures), with_helper(box, script));
    CHECK(run.out == plain.out);
    CHECK_GOLDEN(cat("helper: ", fault), run.one("error")["message"],
                 {{CUDASHIM_VERSION, "<version>"}});
    CHECK(run.all("load-failed").size() == 2);
    CHECK(run.one("launch-failed")["name"] == "gone");
  }
}

TEST_CASE("the job survives a broken log, cache or home, and a lack of resources") {
  Probe box;
  box.write("file", "");
  struct Case {
    const char* name;
    const char* before;
    Environment extra;
  };
  const Case cases[] = {
      {"log below a file", "self", {{"CUDASHIM_LOG_FILE", box.root + "/file/log"}}},
      {"log on a full device", "self", {{"CUDASHIM_LOG_FILE", "/dev/full"}}},
      {"log beyond the size limit", "no-file-size", {{"CUDASHIM_LOG_FILE", "log"}}},
      {"no home", "self", {{"HOME", Sandbox::unset}, {"CUDASHIM_CACHE", Sandbox::unset}}},
      {"no descriptors", "no-descriptors", {}},
      {"no descriptor for the log", "no-descriptors", {{"CUDASHIM_LOG_FILE", "log"}}},
      {"no processes", "no-processes", {}}};
  for (const auto& [name, before, extra] : cases) {
    Strings steps = box.steps(cat(before, ' ', failures));
    Run run = box.preloaded(steps, extra);
    INFO(name << ":\n" << run.err);
    CHECK(run.status == 0);
    CHECK(run.out == box.run(steps).out);
    CHECK_CONTAINS(run.err, "libother.so");

    Environment as_json = extra;
    as_json["CUDASHIM_LOG_FORMAT"] = "json";
    Records records = parse_records(box.preloaded(steps, as_json).err);
    CHECK(occurrences(run.err, "cudashim[") == records.size());
    CHECK_GOLDEN(cat("trouble: ", name), outline(records));
  }
  CHECK(box.preloaded(box.steps(cat("pipe=full ", failures))).status == 0);

  box.library("cuda/libcublas.so.9.2", "int cublasCreate_v2() { return 0; }");
  Run uncached = box.observed(box.steps("open=libcublas.so.9.0 open=libcublas.so.9.1"),
                              {{"CUDASHIM_CACHE", box.root + "/file/cache"},
                               {"TMPDIR", box.root},
                               {"CUDASHIM_SEARCH", box / "cuda"},
                               {"CUDASHIM_VERIFY", "off"},
                               {"CUDASHIM_REDIRECT", "auto"}});
  CHECK(uncached.status == 0);
  CHECK(uncached.one("error")["name"] == "CUDASHIM_CACHE");
}

TEST_CASE("the job survives without /proc, and on a full disk") {
  Probe box;
  auto inside = [&](const std::string& setup, Strings command) {
    command.insert(command.begin(),
                   {"/usr/bin/env", "unshare", "-rm", "sh", "-c", setup + " && exec \"$@\"", "sh"});
    return command;
  };
  SKIP_UNLESS(box.run(inside("mount -t tmpfs none /proc", {"true"})).status == 0,
              "no mount namespaces");
  Strings no_proc = inside("mount -t tmpfs none /proc", box.steps(failures));
  Run run = box.observed(no_proc);
  CHECK(run.out == box.run(no_proc).out);
  CHECK(run.records.size() == 3);
  CHECK(run.one("launch-failed")["cause"] == "not-installed");

  box.write("full/keep", "");
  box.library("cuda/libcublas.so.9.2", "int cublasCreate_v2() { return 0; }");
  Run full = box.preloaded(
      inside("mount -t tmpfs -o size=4k none full && head -c 4096 /dev/zero >full/all",
             box.steps("open=libcublas.so.9.0 open=libcublas.so.9.1 state")),
      {{"CUDASHIM_CACHE", box / "full/cache"},
       {"CUDASHIM_LOG_FILE", box / "full/log"},
       {"CUDASHIM_LOG_FORMAT", "json"},
       {"TMPDIR", box.root},
       {"CUDASHIM_SEARCH", box / "cuda"},
       {"CUDASHIM_VERIFY", "off"},
       {"CUDASHIM_REDIRECT", "auto"}});
  CHECK(full.status == 0);
  CHECK_CONTAINS(full.out, "children -1");
  full.records = parse_records(full.err);
  Records errors = full.all("error");
  std::erase_if(errors, [](const Record& record) { return record["name"] != "CUDASHIM_LOG_FILE"; });
  CHECK_GOLDEN("trouble: a full disk", outline(errors));
  CHECK_CONTAINS(full.err, "libcublas.so.9.1");
}

TEST_CASE("a storm of 100,000 failures is counted, in bounded memory") {
  Probe box;
  Run same = box.observed(box.steps("storm=/gone/lib.so"));
  CHECK(same.out == "grew by under a MiB: 1\n");
  CHECK(same.all("load-failed").size() == 1);
  CHECK(same.one("suppressed")["count"] == "99999");

  Run different = box.observed(box.steps("storm=/gone/lib%d.so spawn=tool"),
                               {{"CUDASHIM_REDIRECT", "tool=/bin/true"}});
  CHECK(different.out.starts_with("grew by under a MiB: 1\nspawn 0"));
  size_t accounted = different.all("load-failed").size();
  CHECK(accounted < 300);
  for (const Record& record : different.all("suppressed"))
    accounted += std::stoul(record["count"]);
  CHECK(accounted == 100000);
}

TEST_CASE("every one of many workers gets its redirect") {
  Sandbox box;
  // No question is answered before all have been asked.
  Environment slow = with_helper(box, R"(unset LD_PRELOAD; echo >>asked; read line <go
    printf '%s\0use=/bin/true\0end=\0' "$GREETING")");
  slow.insert({{"GREETING", protocol::greeting},
               {"CUDASHIM_REDIRECT", "tool=/bin/true"},
               {"CUDASHIM_HELPER_TIMEOUT", "100"}});
  std::string workers = box.program("workers", R"(
    #include <fcntl.h>
    #include <pthread.h>
    #include <spawn.h>
    #include <stdio.h>
    #include <sys/stat.h>
    #include <sys/wait.h>
    #include <unistd.h>
    enum { many = 250 };
    static _Atomic int failed;
    static void* work(void* unused) {
      int child;
      failed += posix_spawnp(&child, "tool", 0, 0, (char*[]){"tool", 0}, environ) != 0;
      return unused;
    }
    int main(void) {
      static char lines[2 * many] = {[0 ... 2 * many - 1] = '\n'};
      pthread_t threads[many];
      int gate = mkfifo("go", 0600) + open("go", O_RDWR);
      struct stat asked = {0};
      for (int index = 0; index < many; ++index) {
        pthread_create(&threads[index], 0, work, 0);
        while (stat("asked", &asked), asked.st_size + failed <= index)
          usleep(1000);
      }
      write(gate, lines, sizeof lines);
      for (int index = 0; index < many; ++index)
        pthread_join(threads[index], 0);
      printf("%d threads, ", failed);
      failed = 0;
      for (int index = 0, status; index < many; ++index) {
        int child = fork();
        if (child == 0)
          failed = 0, work(0), _exit(failed);
        failed += waitpid(child, &status, 0) < 0 || status != 0;
      }
      printf("%d forks failed", failed);
    })");
  CHECK(box.observed({workers}, slow).out == "0 threads, 0 forks failed");
}

TEST_CASE("a helper that failed once is asked again for a redirect") {
  Probe box;
  box.write("pause", "#!/bin/sh\nexec sleep 11\n", 0755);
  box.environment.insert(
      {{"CUDASHIM_REDIRECT", "tool=/bin/true"}, {"GREETING", protocol::greeting}});
  auto second_launch = [&](const char* trouble, const char* steps) {
    unlink((box / "troubled").c_str());
    Environment helper =
        with_helper(box, cat("[ -e troubled ] || { : >troubled; ", trouble,
                             R"(; }; printf '%s\0use=/bin/true\0end=\0' "$GREETING")"));
    Run run = box.observed(box.steps(steps), helper);
    CHECK(run.out.starts_with("spawn 2"));
    CHECK(run.all("error").size() == 1);
    return run.out.substr(run.out.rfind("spawn "), 7);
  };
  CHECK(second_launch("kill -9 $$", "spawn=tool spawn=tool") == "spawn 0");
  box.environment["CUDASHIM_HELPER_TIMEOUT"] = "1";
  CHECK(second_launch("exec sleep 100", "spawn=tool system=./pause spawn=tool") == "spawn 0");
}

TEST_CASE("16 threads load, fail, fork and spawn") {
  check_stress(3200, false);
}

TEST_CASE("an absent driver costs one question, however many libraries ask for it") {
  skip_if_installed("libcuda.so.1");
  std::string strace = find_program("strace");
  SKIP_UNLESS(!strace.empty(), "no strace");
  Sandbox box;
  const char* asks = R"(#include <dlfcn.h>
      __attribute__((constructor)) static void ask(void) { dlopen("libcuda.so.1", RTLD_NOW); })";
  std::string job = box.program(
      "job", "int main(void) { return 0; }",
      {"-Wl,--no-as-needed", box.library("libone.so", asks), box.library("libtwo.so", asks)});
  Run run =
      box.run({strace, "-f", "-o", "calls", "-e", "execve", "-E", "LD_PRELOAD=" + shim_path(), job},
              {{"LD_LIBRARY_PATH", box.root}});
  CHECK_CONTAINS(run.err, "libcuda.so.1");
  Strings calls = split(text_in(box / "calls", 1 << 20), '\n');
  CHECK(ranges::count_if(calls,
                         [](const std::string& call) { return contains(call, "--answer"); }) == 1);
}

TEST_CASE("the helper is told of CUDA loads, of what the caller opened, and of failed compilers") {
  Probe box;
  Environment spy = with_spy(box);
  std::string steps = "open=libc.so.6";
  std::string library = box.part("own/libplain.so");
  for (int index = 0; index < 15; ++index)
    steps += cat(" open=", base_name(box.copy(library, cat("own/libnppart", index, ".so"))));
  box.observed(box.steps(steps + " open=libnppart0.so open=libplain.so"), spy);
  Strings loaded = take_questions(box, "loaded");
  REQUIRE(loaded.size() >= 4);
  CHECK(loaded.size() < 15);
  CHECK_CONTAINS(loaded[0], cat("name=libnppart0.so caller=", box.path));
  CHECK(occurrences(join(loaded, ""), " new=") == 15);

  box.observed(box.steps("open=libplain.so opens=libm.so.6 open=libgone.so"), spy);
  std::string load = take_questions(box, "load").at(0);
  CHECK_CONTAINS(load, "opened=" + digest("libplain.so"));
  CHECK(occurrences(load, "opened=") == 1);

  box.observed(
      {box.program("linked", "#include <dlfcn.h>\nint main() { dlopen(\"libc.so.6\", 2); }",
                   {box / "own/libnppart1.so"})},
      spy);
  CHECK_CONTAINS(join(take_questions(box, "loaded"), ""), "new=" + box / "own/libnppart1.so");

  // What was loaded past the hooks is found with the next new object.
  box.part("own/libdeep.so");
  box.part("own/liblast.so");
  box.observed(
      box.steps(cat("deep=libdeep.so opens=", box / "own/libnppart2.so", " open=liblast.so")), spy);
  CHECK_CONTAINS(join(take_questions(box, "loaded"), ""), "new=" + box / "own/libnppart2.so");

  // So is what a file needs once it has been closed and replaced.
  box.part("own/libplug.so");
  box.part("next/libplug.so", {box.part("own/libnppnew.so"), "-Wl,-rpath," + box / "own"});
  box.observed({box.program("reopener", R"(#include <dlfcn.h>
      #include <stdio.h>
      int main(void) {
        dlclose(dlopen("own/libplug.so", RTLD_NOW));
        return rename("next/libplug.so", "own/libplug.so") || !dlopen("own/libplug.so", RTLD_NOW);
      })")},
               spy);
  CHECK_CONTAINS(join(take_questions(box, "loaded"), ""), "new=" + box / "own/libnppnew.so");

  std::string cudnn = box.library("own/libcudnn.so.9", "int cudnn;");
  box.part("own/libsecond.so", {cudnn});
  box.observed(box.steps("open=libcudnn.so.9 open=libsecond.so"), spy);
  CHECK(take_questions(box, "loaded").size() == 2);

  spy["PATH"] = box.root + "/absent:" + box.root + "/bin:/usr/bin:/bin";
  std::string ptxas = box.write("bin/ptxas", "#!/bin/sh\nexit 255\n", 0755);
  box.write("bin/nvlink", "#!/bin/sh\n", 0755);
  std::string launcher = box.program("launcher", fixture("launcher"));
  for (const char* function : {"posix_spawnp", "walk", "execvp"}) {
    INFO(function);
    box.observed({launcher, function, "vfork", "nvlink"}, spy);
    box.observed({launcher, function, "vfork", "false"}, spy);
    CHECK_CONTAINS(box.observed({launcher, function, "vfork", "ptxas", "twice"}, spy).out,
                   "status 255");
    Strings exited = take_questions(box, "exited");
    REQUIRE(exited.size() == 1);
    CHECK_CONTAINS(exited[0], cat("name=", ptxas, " status=255 search-path=", spy["PATH"]));
  }
}
