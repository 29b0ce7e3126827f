// The GPU bundle without a GPU: on real libraries as far as the first device call, and on CPU
// stand-ins to its end.
#include "tests/bundle/network/reference.h"
#include "tests/real/real.h"
#include "tests/smoke/runner.h"
#include "tests/support/machine.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Row {
  std::string result, name, detail;
};

// The bundle, moved away from the build tree.
struct Bundle : Sandbox {
  Bundle() {
    time_limit = std::chrono::minutes(8);
    for (const char* soname : {"libcudart.so.11.0", "libcudart.so.12", "libcublas.so.12"})
      skip_if_installed(soname);
    REQUIRE(run({"/bin/cp", "-r", built("gpu-bundle"), *this / "moved"}).status == 0);
    environment["TMPDIR"] = root;
    environment["PATH"] = real("cuda-13-wheels/bin") + ":/usr/bin:/bin";
  }

  // Returns the exit status.
  int check(Strings arguments, const Environment& extra) {
    arguments.insert(arguments.begin(), {*this / "moved/run", "--log", *this / "log"});
    Run done = run(arguments, extra);
    table = done.out + done.err;
    log = read_file(*this / "log", 64 << 20).value_or("");
    rows.clear();
    for (const std::string& line : split(done.out, '\n'))
      if (std::string result(trim(line.substr(0, 8)));
          has({"passed", "FAILED", "no GPU", "skipped"}, result))
        rows.push_back({result, std::string(trim(line.substr(8, 38))), line.substr(46)});
    return done.status;
  }

  Row row(const std::string& name) const {
    for (const Row& one : rows)
      if (one.name == name)
        return one;
    throw std::runtime_error(cat("there is no row \"", name, "\" in:\n", table));
  }

  Strings names_with(const std::string& result) const {
    Strings names;
    for (const Row& one : rows)
      if (one.result == result)
        names.push_back(one.name);
    return names;
  }

  std::vector<Row> rows;
  std::string table, log;
};

std::string wheels() {
  return expand_pattern(real("cuda-13-wheels"), "lib/*/site-packages").at(0);
}

void check_stops_at_the_device(const Strings& roots, const std::string& libraries) {
  for (bool has_driver : {false, true}) {
    Bundle bundle;
    Environment settings{{"CUDA_VISIBLE_DEVICES", ""}};
    if (has_driver)
      settings["LD_LIBRARY_PATH"] = real("driver/cuda-compat");
    int status = bundle.check(roots, settings);
    INFO(bundle.table);
    CHECK(status == 1);
    CHECK_CONTAINS(bundle.table, "FAILED, no GPU was used: 0 passed, 0 failed, ");
    // The nvcc of CUDA 11 cannot be had everywhere, the way down needs a CUDA 12, and a toolkit may
    // lack the other three.
    for (const std::string& name : bundle.names_with("skipped"))
      CHECK((has({"CUDA 11", "adapters 13"}, name) ||
             (!roots.empty() &&
              (name.starts_with("smoke npp") || has({"smoke nccl", "smoke nvjpeg"}, name)))));
    CHECK(bundle.row("smoke cudnn, alias").result == "no GPU");
    for (const char* name : {"network 12, verify=auto", "adapters 12: textures"})
      CHECK_CONTAINS(bundle.row(name).detail, "cudaGetDeviceCount returned cudaError");
    CHECK_CONTAINS(bundle.row("network 12, verify=require").detail, "refused");
    CHECK_CONTAINS(bundle.row("CTranslate2 on cuBLAS 13").detail, "cublasCreate_v2 returned");
    CHECK(contains(bundle.log, cat("\"target\":\"", libraries, "/libcublas.so.13\"")));
  }
}

// A CUDA 13 of stand-ins, and their driver.
struct StandIns : Bundle {
  StandIns() {
    library("driver/libcuda.so.1", source("tests/fixtures/standins/cuda.c"),
            {"-DSTANDIN_CAPABILITY=80"});
    add("libcublas.so.13", "examples/standins/cublas.c");
    add("libcublasLt.so.13", "tests/bundle/standins/cublasLt.c");
    add("libcudnn.so.9", "tests/bundle/standins/cudnn.c");
    for (const char* name : {"cufft.so.12", "curand.so.10", "cusolver.so.12", "cusparse.so.12",
                             "nvrtc.so.13", "nvJitLink.so.13", "nccl.so.2", "nvjpeg.so.13"})
      add(cat("lib", name), cat("tests/fixtures/standins/", split(name, '.')[0], ".c"));
    library("cuda/lib64/libnppc.so.13",
            "const int* nppGetLibVersion(void) { static int its[] = {13, 0, 0}; return its; }");
    for (const char* part : {"ial", "icc", "idei", "if", "ig", "im", "ist", "itc", "s"})
      add(cat("libnpp", part, ".so.13"), "tests/fixtures/standins/npp.c");
    program("cuda/bin/ptxas", source("tests/fixtures/standins/ptxas.c"));
    Strings rest = expand_pattern(source("tests/bundle/standins"), "runtime_*.cc");
    rest.insert(rest.end(), {"-isystem", wheels() + "/nvidia/cu13/include", "-Wl,-Bsymbolic",
                             "-lstdc++", "-lm"});
    library("cuda/lib64/libcudart.so.13", "", rest);
    // CTranslate2 has a real runtime of its own inside, which cannot use the stand-in driver.
    environment["PATH"] = root;
  }

  void add(const std::string& name, const std::string& code, Strings flags = {}) const {
    flags.insert(flags.end(), {"-O1", "-lm"});
    library("cuda/lib64/" + name, source(code), flags);
  }

  int check() { return Bundle::check({*this / "cuda"}, {{"LD_LIBRARY_PATH", *this / "driver"}}); }
};

} // namespace

TEST_CASE("the network's CPU reference has the right gradient, and learns", "[bundle]") {
  bundle::Problem problem = bundle::make_problem();
  bundle::Doubles weights(problem.weights.begin(), problem.weights.end()), gradient, unused;
  bundle::reference_loss(problem, weights, gradient);
  for (int at = 0; at < bundle::weight_count; at += at < bundle::bias_start - 37 ? 37 : 1) {
    constexpr double nudge = 1e-5;
    bundle::Doubles above = weights, below = weights;
    above[at] += nudge;
    below[at] -= nudge;
    double slope = (bundle::reference_loss(problem, above, unused) -
                    bundle::reference_loss(problem, below, unused)) /
                   (2 * nudge);
    INFO("weight " << at);
    CHECK(std::abs(slope - gradient[at]) < 1e-8);
  }
  bundle::Training training = bundle::train_on_cpu(problem);
  CHECK(training.losses.back() < training.losses.front() / 2);
}

TEST_CASE("without a GPU the bundle reaches each device call on a toolkit, and fails", "[bundle]") {
  std::string cublas = toolkit_file("cublas");
  SKIP_UNLESS(is_file(dir_name(cublas) + "/libcublas.so.13") && !toolkit_file("cudnn").empty(),
              "this needs CUDA Toolkit 13 with cuDNN");
  check_stops_at_the_device({CUDASHIM_TOOLKIT_ROOT}, dir_name(cublas));
}

TEST_CASE("without a GPU the bundle reaches each device call on wheels, and fails", "[bundle]") {
  hide_loader_cache();
  check_stops_at_the_device({}, wheels() + "/nvidia/cu13/lib");
}

TEST_CASE("on stand-ins the bundle passes, and each fault fails its own rows", "[bundle]") {
  StandIns bundle;
  int status = bundle.check();
  INFO(bundle.table);
  CHECK(status == 0);
  CHECK(bundle.names_with("FAILED").empty());
  for (const std::string& name : bundle.names_with("skipped"))
    CHECK(has({"CUDA 11", "adapters 13", "CTranslate2 on cuBLAS 13"}, name));
  CHECK_CONTAINS(bundle.row("a wrong cuBLAS is refused").detail, " values wrong");
  Strings failed_before = bundle.names_with("FAILED");

  // The smoke kernel has no backward pass, so only the network can see this one.
  bundle.add("libcudnn.so.9", "tests/bundle/standins/cudnn.c", {"-DSTANDIN_WEAK_GRADIENT"});
  bundle.add("libcufft.so.12", "tests/fixtures/standins/cufft.c", {"-DSTANDIN_WRONG"});
  // For one group, CUDA 13 gives the answers of another.
  bundle.write("moved/programs/adapters-12-on-13",
               cat("#!/bin/sh\n[ \"$1\" = pointers ] && set limits\nexec ",
                   shell_quote(built("gpu-bundle/programs/adapters-12-on-13")), " \"$1\""),
               0755);
  status = bundle.check();
  INFO(bundle.table);
  CHECK(status == 1);
  CHECK_CONTAINS(bundle.row("network 12, verify=require").detail, " on the GPU and ");
  CHECK_CONTAINS(bundle.row("smoke cufft, alias").detail, " values wrong");
  CHECK_CONTAINS(bundle.row("adapters 12: pointers").detail, "; in CUDA 13, ");
  for (const Row& row : bundle.rows) {
    bool is_spoiled = row.name.starts_with("network ") || row.name.starts_with("smoke cufft") ||
                      row.name == "adapters 12: pointers";
    INFO(row.name);
    CHECK((row.result == "FAILED") == (is_spoiled || has(failed_before, row.name)));
  }
}

TEST_CASE("the bundle fails a program that finds an old CUDA by itself", "[bundle]") {
  StandIns bundle;
  // The driver's folder stays on the library path.
  bundle.library("driver/libcufft.so.11", "void cufftExecC2C(void) {}");
  CHECK(bundle.check() == 1);
  CHECK(bundle.row("smoke cufft, alias").result == "FAILED");
  CHECK_CONTAINS(bundle.row("smoke cufft, alias").detail, "has its own libcufft.so.11");
}

TEST_CASE("when the gate refuses, the bundle's log shows the program without it", "[bundle]") {
  StandIns bundle;
  bundle.add("libcublas.so.13", "examples/standins/cublas.c", {"-DSTANDIN_ERROR"});
  CHECK(bundle.check() == 1);
  CHECK_CONTAINS(bundle.row("network 12, verify=auto").detail, "the gate refused libcublas.so.12");
  CHECK(contains(bundle.log, "\ncublasSgemm returned 13\n"));
  // It is refused, but not for its numbers.
  CHECK(bundle.row("a wrong cuBLAS is refused").result == "FAILED");
}
