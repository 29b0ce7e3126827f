// The smoke gate, and the cache that keeps aliases and results.
#include "tests/redirect/gated.h"
#include "tests/smoke/runner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

const char* const faults[] = {"-DSTANDIN_WRONG", "-DSTANDIN_IDLE", "-DSTANDIN_ERROR",
                              "-DSTANDIN_CRASH", "-DSTANDIN_HANG"};

void check_refusal(const Run& run, const std::string& name, const std::string& fault) {
  CHECK(run.status == 0);
  CHECK(run.out == not_found(name));
  CHECK(run.one("redirect-refused")["smoke"] == "failed");
  Record refusal = run.one("redirect-refused");
  // An emulator adds its own last words to a crash.
  if (fault == "-DSTANDIN_CRASH")
    CHECK(refusal["details.crash_signal"] == "11");
  else
    CHECK_GOLDEN(cat("smoke: ", name, " with ", fault), refusal["smoke_reason"]);
}

// Leaves the same inode, size and modification time each time.
void overwrite(const std::string& path, std::string bytes) {
  bytes.resize(1 << 20);
  Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const timespec date[2] = {{1'000'000'000, 0}, {1'000'000'000, 0}};
  REQUIRE(write_all(file.get(), bytes));
  REQUIRE(futimens(file.get(), date) == 0);
}

Environment limit_for(std::string_view fault) {
  return {{"CUDASHIM_SMOKE_TIMEOUT", fault == "-DSTANDIN_HANG" ? "1" : "120"}};
}

} // namespace

TEST_CASE_METHOD(Gated, "cuBLAS is handed over only if its SGEMM is right") {
  cublas();
  Run run = import({{"CUDASHIM_VERIFY", "require"}});
  CHECK(run.out.empty());
  CHECK(run.one("redirect")["smoke"] == "passed");
  CHECK_GOLDEN("smoke: cuBLAS passes", run.one("redirect")["smoke_reason"]);
  for (const char* fault : faults) {
    INFO(fault);
    cublas({fault});
    check_refusal(import(limit_for(fault)), "libcublas.so.9.0", fault);
  }
}

TEST_CASE_METHOD(Gated, "cuDNN is handed over only if its convolution is right, under exact too") {
  skip_if_installed("libcudnn.so.7");
  environment["CUDASHIM_REDIRECT"] = "exact";
  install("cudnn/libcudnn.so.7", source("examples/standins/cudnn.c"));
  CHECK(open({"libcudnn.so.7"}).one("redirect")["smoke"] == "passed");
  for (const char* fault : faults) {
    INFO(fault);
    install("cudnn/libcudnn.so.7", source("examples/standins/cudnn.c"), {fault});
    check_refusal(open({"libcudnn.so.7"}, limit_for(fault)), "libcudnn.so.7", fault);
  }
}

TEST_CASE_METHOD(Gated, "cuDNN's kernel has the cuBLASLt that the program would give it") {
  skip_if_installed("libcudnn.so.9");
  skip_if_installed("libcublasLt.so.12");
  environment["CUDASHIM_REDIRECT"] = "exact";
  install("cudnn/libcudnn_adv.so.9", "char* name = \"libcublasLt.so.12\";");
  install("cudnn/libcudnn.so.9", source("examples/standins/cudnn.c"),
          {write("lt.c", R"(
    #include <dlfcn.h>
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    __attribute__((constructor)) static void open_blas(void) {
      if (strstr(program_invocation_name, "cudashim-smoke") && !dlopen("libcublasLt.so.12", RTLD_NOW))
        fputs("Cannot load symbol cublasLtCreate\n", stderr), abort();
    })"),
           "-ldl"});
  std::string lt = library("wheel/libcublasLt.so.12", "");
  CHECK_FIELDS(open({"libcudnn.so.9"}).one("redirect-refused"),
               {{"details.last_output", "Cannot load symbol cublasLtCreate"}});
  CHECK(open({lt, "libcudnn.so.9"}).one("redirect")["smoke"] == "passed");
  search(dir_name(lt));
  CHECK(open({"libcudnn.so.9"}).one("redirect")["smoke"] == "passed");
  CHECK(cudashim({"smoke", "cudnn"}).status == 0);
}

TEST_CASE_METHOD(Gated, "the kernel runs through the alias that the program gets") {
  counting_cublas(
      cat("FILE *from = fopen(\"/proc/self/cmdline\", \"r\"), *to = fopen(\"", *this / "command",
          "\", \"w\"); for (int c; (c = fgetc(from)) >= 0;) fputc(c, to); fclose(to);"));
  Run run = open({user, "?/cache/aliases/"}, rule("auto"));
  CHECK(run.out == "mapped\n");
  Strings aliases = expand_pattern(*this / "cache", "aliases/*");
  REQUIRE(aliases.size() == 1);
  CHECK(read_file(*this / "command", 4096)->ends_with(cat("cublas", '\0', aliases[0], '\0')));
}

TEST_CASE_METHOD(Gated, "a failed kernel refuses force too, and the next version gets its turn") {
  cublas({"-DSTANDIN_WRONG"}, "near/libcublas.so.9.1");
  check_refusal(import(rule("force:libcublas.so.9.0=libcublas.so.9.1")), "libcublas.so.9.0",
                "-DSTANDIN_WRONG");
  CHECK(import({{"CUDASHIM_VERIFY", "off"}}).one("redirect")["smoke"] == "skipped");
  std::string sound = cublas();
  Run run = import();
  CHECK(run.one("redirect-refused")["smoke"] == "failed");
  CHECK(run.one("redirect")["target"] == sound);
}

TEST_CASE_METHOD(Gated, "a missing library that comes along with another passes the gate too") {
  // NPP's core alone has no kernel, and here it needs cuBLAS.
  Strings flags = GENERATE(Strings{}, Strings{"-Wl,-rpath,$ORIGIN"});
  flags.push_back(cublas({"-DSTANDIN_WRONG"}));
  install("cuda/libnppc.so.9.2", returning(1, {"nppOne"}), flags);
  user =
      library("app/user.so", "int cublasSgemm_v2(void); int f(void) { return cublasSgemm_v2(); }",
              {absent("libnppc.so.9.2", {}), absent("libcublas.so.9.2", {"cublasSgemm_v2"})});
  Run run = import();
  CHECK(run.out == not_found("libnppc.so.9.2"));
  REQUIRE(!run.all("redirect-refused").empty());
  CHECK(run.all("redirect-refused")[0]["name"] == "libcublas.so.9.2");
  CHECK(run.all("redirect-refused")[0]["smoke"] == "failed");

  cublas();
  run = import();
  CHECK(run.out.empty());
  REQUIRE(run.all("redirect").size() == 2);
  CHECK(run.all("redirect")[1]["smoke"] == "passed");
}

TEST_CASE_METHOD(Gated, "no usable GPU is skipped with its reason, and require then refuses") {
  cublas();
  auto check_skip = [this](const std::string& what, Environment extra) {
    Run run = import(extra);
    CHECK(run.out.empty());
    CHECK(run.one("redirect")["smoke"] == "skipped");
    CHECK_GOLDEN("smoke: " + what, run.one("redirect")["smoke_reason"]);
    extra["CUDASHIM_VERIFY"] = "require";
    run = import(extra);
    CHECK(run.out == not_found("libcublas.so.9.0"));
    CHECK(run.one("redirect-refused")["smoke"] == "skipped");
  };
  CHECK(import().one("redirect")["smoke"] == "passed");
  check_skip("no visible device", {{"CUDA_VISIBLE_DEVICES", ""}});
  for (auto [flag, what] : {std::pair{"-DSTANDIN_INIT=100", "no GPU"},
                            {"-DSTANDIN_INIT=34", "the stub"},
                            {"-DSTANDIN_BUSY", "a busy GPU"},
                            {"-DSTANDIN_FULL", "a full GPU"}}) {
    driver({flag});
    check_skip(what, {});
  }
}

TEST_CASE("the toolkit's real cuBLAS is skipped, not passed, under the stub driver") {
  std::string cublas = toolkit_file("cublas"), stub = toolkit_file("stub");
  SKIP_UNLESS(!cublas.empty() && !stub.empty(), "there is no CUDA Toolkit");
  World world;
  world.environment["CUDASHIM_VERIFY"] = "auto";
  world.environment["LD_LIBRARY_PATH"] = dir_name(world.link(stub, "driver/libcuda.so.1"));
  Run run = world.open({"/gone/libcublas.so"}, rule("libcublas.so=" + cublas));
  CHECK(run.out.empty());
  CHECK(run.one("redirect")["smoke"] == "skipped");
  // The name of the error, in brackets, depends on the toolkit.
  std::string reason = run.one("redirect")["smoke_reason"];
  CHECK_GOLDEN("smoke: the real stub", reason.substr(0, reason.find(" (")));
}

TEST_CASE_METHOD(Gated, "a tool passes the gate too") {
  library("driver/libcuda.so.1", source("tests/fixtures/standins/cuda.c"));
  search(dir_name(dir_name(program("cuda/bin/ptxas", source("tests/fixtures/standins/ptxas.c")))));
  environment.insert({"CUDASHIM_REDIRECT", "auto"});
  Strings launch{"/usr/bin/env", "PATH=/nowhere", "ptxas"};
  CHECK(observed(launch).one("redirect")["smoke"] == "passed");

  Environment no_gpu{{"CUDA_VISIBLE_DEVICES", ""}};
  Record compiled = observed(launch, no_gpu).one("redirect");
  CHECK(compiled["smoke"] == "skipped");
  CHECK_GOLDEN("smoke: ptxas without a GPU", compiled["smoke_reason"]);
  no_gpu["CUDASHIM_VERIFY"] = "require";
  CHECK(observed(launch, no_gpu).one("redirect-refused")["smoke"] == "skipped");

  write("cuda/bin/ptxas", "#!/bin/sh\n", 0755);
  Run run = observed(launch);
  CHECK(run.status == 127);
  CHECK(run.one("redirect-refused")["smoke"] == "failed");
}

TEST_CASE_METHOD(Gated,
                 "a ptxas that knows the GPU goes before older ones, among the first three") {
  library("driver/libcuda.so.1", source("tests/fixtures/standins/cuda.c"),
          {"-DSTANDIN_CAPABILITY=90"});
  auto ptxas = [this](const std::string& folder, int newest) {
    search(*this / folder);
    return program(folder + "/bin/ptxas", source("tests/fixtures/standins/ptxas.c"),
                   {cat("-DSTANDIN_NEWEST=", newest)});
  };
  environment.insert({"CUDASHIM_REDIRECT", "exact"});
  Strings launch{"/usr/bin/env", "PATH=/nowhere", "ptxas"};
  std::string first = ptxas("a", 86);
  ptxas("b", 86);
  ptxas("c", 86);
  ptxas("d", 90);
  Run run = observed(launch);
  CHECK(run.one("redirect")["target"] == first);
  CHECK(run.one("redirect")["smoke"] == "skipped");
  CHECK(run.all("redirect-refused").size() == 2);

  std::string newer = ptxas("b", 90);
  for (const char* verify : {"auto", "require"}) {
    run = observed(launch, {{"CUDASHIM_VERIFY", verify}});
    CHECK(run.one("redirect")["target"] == newer);
    CHECK_GOLDEN(cat("refusal: an old ptxas, verify=", verify),
                 run.one("redirect-refused")["message"]);
  }
}

TEST_CASE_METHOD(Gated, "a target beyond the driver or the GPU is refused") {
  cublas({}, "cuda/libcublas.so.13");
  user = consumer("app/user.so", "libcublas.so.12", {"cublasSgemm_v2"});
  driver({"-DSTANDIN_CUDA=12040", "-DSTANDIN_CAPABILITY=80"});
  CHECK_FIELDS(import().one("redirect-refused"), {{"details.driver_cuda", "12.4"}});
  driver({"-DSTANDIN_CAPABILITY=70"});
  CHECK_FIELDS(import().one("redirect-refused"),
               {{"details.needs_capability", "7.5"}, {"details.capability", "7.0"}});
  driver({"-DSTANDIN_CAPABILITY=75"});
  CHECK(import().one("redirect")["smoke"] == "passed");
}

TEST_CASE_METHOD(Gated, "cudashim smoke reports each library, and its exit status follows") {
  std::string good = cublas(), bad = cublas({"-DSTANDIN_WRONG"}, "bad/libcublas.so.9.1");
  Run run = cudashim({"smoke", "--json", "cublas"});
  CHECK(run.status == 1);
  Record result = parse_document(run.out);
  CHECK(cat(result["results.0.target"], ' ', result["results.0.smoke"]) == good + " passed");
  CHECK(cat(result["results.1.target"], ' ', result["results.1.smoke"]) == bad + " failed");
  CHECK(cudashim({"smoke", "libcublas.so.9.2"}).status == 0);
  CHECK(cudashim({"smoke", bad}).status == 1);
  CHECK(cudashim({"smoke", "cudnn"}).status == 1);
  CHECK(cudashim({"smoke", "nonsense"}).status == 2);
  driver({"-DSTANDIN_INIT=100"});
  run = cudashim({"smoke", good});
  CHECK(run.status == 0);
  CHECK_GOLDEN("cudashim smoke: no GPU", run.out);
  CHECK(cudashim({"smoke", good}, {{"CUDASHIM_VERIFY", "require"}}).status == 1);
}

TEST_CASE_METHOD(Gated, "64 processes on a cold cache all start, with one smoke run between them") {
  counting_cublas("usleep(300000);");
  Strings crowd = opening({user, "?libcublas.so.9.2"});
  crowd.insert(crowd.begin(),
               {"/bin/sh", "-c", "for i in $(seq 64); do \"$@\" & done; wait", "sh"});
  Run run = observed(crowd, rule("auto"));
  CHECK(split(trim(run.out), '\n') == Strings(64, "mapped"));
  REQUIRE(run.all("redirect").size() == 64);
  for (const Record& record : run.all("redirect"))
    CHECK(record["smoke"] == "passed");
  CHECK(runs() == "run\n");
}

TEST_CASE_METHOD(Gated, "a result is kept until the target, the driver or the GPU changes") {
  counting_cublas();
  import();
  import();
  CHECK(runs().size() == 4);
  counting_cublas();
  import();
  CHECK(runs().size() == 8);
  driver({"-DSTANDIN_CAPABILITY=80"});
  import();
  CHECK(runs().size() == 12);

  Record contents = parse_document(cudashim({"cache", "--json"}).out);
  CHECK(contents["folder"] == *this / "cache");
  CHECK(contents["aliases"].ends_with("-libcublas.so.9.0"));
  CHECK(cudashim({"cache", "clear"}).status == 0);
  CHECK_GOLDEN("cudashim cache: empty", cudashim({"cache"}).out);
  import();
  CHECK(runs().size() == 16);
}

TEST_CASE_METHOD(Gated, "a target that is rewritten with its size and date is run again") {
  std::string target = cublas({"-DSTANDIN_IDLE"});
  std::string idle = *read_file(target, 1 << 20), sound = *read_file(cublas(), 1 << 20);
  overwrite(target, sound);
  CHECK(import().one("redirect")["smoke"] == "passed");
  overwrite(target, idle);
  check_refusal(import(), "libcublas.so.9.0", "-DSTANDIN_IDLE");
}

TEST_CASE_METHOD(Gated, "a target that is rewritten with its size and date gets a new alias") {
  environment["CUDASHIM_VERIFY"] = "off";
  std::string target = cublas({"-DcublasGetProperty=another_function"});
  std::string lacking = *read_file(target, 1 << 20), whole = *read_file(cublas(), 1 << 20);
  auto aliases_in = [this](const std::string& cache) {
    CHECK(import({{"CUDASHIM_CACHE", *this / cache}}).out.empty());
    return list_folder(*this / (cache + "/aliases"));
  };
  overwrite(target, lacking);
  Strings before = aliases_in("used");
  overwrite(target, whole);
  Strings right = aliases_in("fresh");
  REQUIRE(right.size() == 1);
  REQUIRE(right != before);
  CHECK(has(aliases_in("used"), right[0]));
}

TEST_CASE_METHOD(Gated, "a pass ends when a part that the library opens by itself changes") {
  skip_if_installed("libcudnn.so.9");
  skip_if_installed("libcudnn_ops.so.9");
  install("cudnn/libcudnn_graph.so.9", "");
  install("cudnn/libcudnn_ops.so.9", "");
  install("cudnn/libcudnn.so.9", source("tests/fixtures/standins/cudnn9.c"),
          {"-Wl,-rpath,$ORIGIN", "-ldl"});
  CHECK(open({"libcudnn.so.9"}, rule("exact")).one("redirect")["smoke"] == "passed");
  install("cudnn/libcudnn_ops.so.9", "int gone(void); int f(void) { return gone(); }");
  CHECK(open({"libcudnn.so.9"}, rule("exact")).one("redirect-refused")["smoke"] == "failed");
}

TEST_CASE_METHOD(Gated, "only the cache's own files are swept or cleared") {
  cublas();
  Strings mine{write("cache/results/accuracy.csv", "0.9"), write("cache/results/2024", ""),
               write("cache/results/0123456789abcdef.pt", ""), write("cache/aliases/git", "")};
  std::string stale = write("cache/results/0123456789abcdef", "");
  for (const std::string& folder :
       {*this / "cache", *this / "cache/results", *this / "cache/aliases"})
    chmod(folder.c_str(), 0700);
  timespec long_ago[2] = {};
  for (const std::string& file : expand_pattern(*this / "cache", "*/*"))
    utimensat(AT_FDCWD, file.c_str(), long_ago, 0);
  CHECK(import().out.empty());
  CHECK_FALSE(is_file(stale));
  CHECK(is_file(mine[0]));
  // The number of removed files follows the semicolon.
  std::string cleared = cudashim({"cache", "clear"}).out;
  CHECK_GOLDEN("cudashim cache: empty", cleared.substr(0, cleared.find(';')));
  for (const std::string& file : mine)
    CHECK(is_file(file));
}

TEST_CASE_METHOD(Gated, "a helper that is killed while it holds the lock blocks no one") {
  counting_cublas(cat("if (!unlink(\"", write("kill", ""), "\")) kill(getppid(), SIGKILL);"));
  Run run = import();
  CHECK(run.out == not_found("libcublas.so.9.0"));
  Record error = run.one("error");
  CHECK_GOLDEN("error: a killed helper", error["message"], {{error["name"], "<helper>"}});
  CHECK(import().one("redirect")["smoke"] == "passed");
}

TEST_CASE_METHOD(Gated, "damaged files in the cache are made again, and never misread") {
  cublas({"-DSTANDIN_WRONG"});
  import();
  for (const std::string& file : expand_pattern(*this / "cache", "results/*")) {
    std::string bytes = *read_file(file, 1 << 20);
    if (size_t at = bytes.rfind("failed "); at != std::string::npos)
      write_file_atomically(file, bytes.replace(at, 6, "passed"), 0600);
  }
  CHECK(import().one("redirect-refused")["smoke"] == "failed");

  cublas();
  import();
  for (const std::string& file : expand_pattern(*this / "cache", "*/*"))
    write_file_atomically(file, read_file(file, 40).value_or(""), 0600);
  Run run = import();
  CHECK(run.out.empty());
  CHECK(run.one("redirect")["smoke"] == "passed");
}

TEST_CASE_METHOD(Gated, "a cache that others can write, or that cannot be made, is passed over") {
  cublas();
  environment["XDG_CACHE_HOME"] = *this / "fallback";
  auto check_fallback = [this](const std::string& folder) {
    Run run = open({user, "?/fallback/cudashim/aliases/"},
                   {{"CUDASHIM_CACHE", folder}, {"CUDASHIM_REDIRECT", "auto"}});
    CHECK(run.out == "mapped\n");
    CHECK_GOLDEN("cache folder: " + folder.substr(root.size() + 1), run.one("error")["message"]);
  };
  for (auto [folder, mode] : {std::pair{"world", 0777}, {"group", 0770}}) {
    make_folders(*this / folder, 0700);
    chmod((*this / folder).c_str(), mode);
    check_fallback(*this / folder);
    CHECK(list_folder(*this / folder).empty());
  }
  check_fallback(*this / "world/mine");
  check_fallback(write("file", "") + "/cache");
  if (make_folders(*this / "theirs", 0755) &&
      chown((*this / "theirs").c_str(), getuid() + 1, -1) == 0)
    check_fallback(*this / "theirs");
}

TEST_CASE_METHOD(Gated, "a cache on a noexec, read-only or full mount is passed over") {
  std::string unshare = find_program("unshare");
  SKIP_UNLESS(!unshare.empty() && run({unshare, "-rm", "true"}).status == 0,
              "no mount namespace can be made");
  cublas();
  make_folders(*this / "cache", 0700);
  environment["XDG_CACHE_HOME"] = *this / "fallback";
  for (const char* options : {"noexec", "ro", "size=4k"}) {
    Strings command = opening({user, "?/fallback/cudashim/aliases/"});
    command.insert(command.begin(),
                   {unshare, "-rm", "sh", "-c",
                    cat("mount -t tmpfs -o mode=700,", options, " none cache && exec \"$@\""),
                    "sh"});
    Run run = observed(command, rule("auto"));
    CHECK(run.out == "mapped\n");
    CHECK_GOLDEN(cat("cache mount: ", options), run.one("error")["message"]);
  }
}
