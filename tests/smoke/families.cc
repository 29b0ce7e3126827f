#include "tests/smoke/standins.h"

using namespace cudashim;
using namespace cudashim::test;
using namespace cudashim::test::standins;

namespace {

void check_compiler(const std::string& family) {
  CHECK(verdict(family, {}) ==
        "passed a kernel compiled for sm_70 ran on CPU stand-in and all 256 values matched");
  CHECK(verdict(family, {}, no_gpu) ==
        "skipped compiled a kernel for sm_75 but ran nothing on a GPU: the driver finds no GPU");
  for (const char* fault : {"-DSTANDIN_WRONG", "-DSTANDIN_IDLE"})
    CHECK(verdict(family, {fault}, no_gpu) ==
          "failed the output for sm_75 is not a cubin that holds the kernel");
  CHECK_GOLDEN(family + ": an error", verdict(family, {"-DSTANDIN_ERROR"}));
}

// The real compiler's output must satisfy the runner, whether or not a GPU is there to choose for.
void check_real_compiler(const std::string& family) {
  std::string path = toolkit_file(family);
  SKIP_UNLESS(!path.empty(), "the toolkit has no " + family);
  Sandbox box;
  // NVRTC opens its builtins by name.
  Environment environment{{"LD_LIBRARY_PATH", dir_name(real_path(path))},
                          {"CUDA_VISIBLE_DEVICES", ""}};
  std::string result = smoke(box, {family, path}, environment);
  INFO(result);
  CHECK(result.starts_with("skipped compiled a kernel for "));
  CHECK(contains(result, " but ran nothing on a GPU: "));
}

} // namespace

TEST_CASE("cudart") {
  check_library("cudart", "a kernel launched by the runtime", 256);
  CHECK_RESULT(verdict("cudart", {"-DSTANDIN_OLD"}), "passed");
}

TEST_CASE("cublasLt") {
  check_library("cublasLt", "a 48x32x40 matrix product", 1536);
  CHECK_RESULT(verdict("cublasLt", {"-DSTANDIN_OLD"}), "passed");
}

TEST_CASE("cufft") {
  check_library("cufft", "a 64-point FFT", 512);
}

TEST_CASE("curand") {
  check_library("curand", "a Sobol generator", 1024);
}

TEST_CASE("cusolver") {
  check_library("cusolver", "a 32x32 Cholesky solve", 128);
}

TEST_CASE("cusparse") {
  check_library("cusparse", "a 128-row tridiagonal solve", 256);
}

TEST_CASE("nvjpeg") {
  check_library("nvjpeg", "the decoding of a 64x64 JPEG", 4096);
  CHECK_RESULT(verdict("nvjpeg", {"-DSTANDIN_IDLE"}, {"-DSTANDIN_FREE_MIB=200"}), "skipped");
  CHECK_RESULT(verdict("nvjpeg", {"-DSTANDIN_START=5"}), "skipped");
  CHECK_RESULT(verdict("nvjpeg", {"-DSTANDIN_START=7"}), "failed");
  CHECK_RESULT(verdict("nvjpeg", {"-DnvjpegCreateSimple=absent"}), "skipped");
}

TEST_CASE("libjpeg reads the runner's JPEG without a warning, and gets the expected pixels") {
  SKIP_UNLESS(is_file("/usr/include/jpeglib.h"), "libjpeg's header is not installed");
  CHECK_RESULT(verdict("nvjpeg", {"-DSTANDIN_LIBJPEG", "-ljpeg"}), "passed");
}

TEST_CASE("nvrtc") {
  check_compiler("nvrtc");
}

TEST_CASE("nvJitLink") {
  check_compiler("nvJitLink");
  CHECK_GOLDEN("compiled for sm_70", verdict("nvJitLink", {"-DSTANDIN_OLD"}));
}

TEST_CASE("ptxas") {
  check_compiler("ptxas");
}

TEST_CASE("a compiled kernel that goes wrong on the GPU fails") {
  CHECK_GOLDEN("compiled kernel: one wrong element", verdict("ptxas", {}, {"-DSTANDIN_WRONG"}));
  CHECK(verdict("ptxas", {}, {"-DSTANDIN_IDLE"}) ==
        "failed the compiled kernel reported success but wrote no result");
  CHECK_GOLDEN("compiled kernel: an error", verdict("ptxas", {}, {"-DSTANDIN_ERROR"}));
}

TEST_CASE("a compiler gets the newest architecture that both it and the GPU know") {
  Strings ada{"-DSTANDIN_CAPABILITY=89"}, hopper{"-DSTANDIN_CAPABILITY=90"};
  CHECK_GOLDEN("compiled for sm_86", verdict("ptxas", {}, ada));
  CHECK_GOLDEN("compiled for compute_80", verdict("nvrtc", {}, hopper));
  CHECK_GOLDEN("compiled for compute_70",
               verdict("nvrtc", {"-DSTANDIN_OLD", "-DSTANDIN_NEWEST=70"}, ada));
  CHECK_GOLDEN("compiled only: no GPU", verdict("ptxas", {"-DSTANDIN_NEWEST=70"}, no_gpu));
  CHECK(verdict("ptxas", {}, hopper) ==
        "too-old compiled a kernel for sm_75 but ran nothing on a GPU: this release cannot compile "
        "for CPU stand-in (sm_90)");
}

TEST_CASE("a Jetson's cubin is made only for that Jetson") {
  std::string family = GENERATE("ptxas", "nvrtc", "nvJitLink");
  auto with = [&](int newest, int gpu) {
    return verdict(family, {cat("-DSTANDIN_NEWEST=", newest)}, {cat("-DSTANDIN_CAPABILITY=", gpu)});
  };
  CHECK_GOLDEN("compiled for sm_70", with(72, 75));
  CHECK_GOLDEN("compiled for sm_86", with(88, 89));
  CHECK_GOLDEN("compiled for sm_100", with(101, 103));
  CHECK_GOLDEN("compiled for sm_87", with(88, 87));
  if (family == "nvrtc")
    CHECK_GOLDEN("compiled for compute_80", with(86, 87));
  else
    CHECK_RESULT(with(86, 87), "too-old");
}

TEST_CASE("a compiler's real complaint is not hidden by an architecture that it lacks") {
  CHECK(verdict("nvrtc", {"-DSTANDIN_NEWEST=70", "-DSTANDIN_ERROR"}, no_gpu) ==
        "failed nvrtcCompileProgram returned 6: the stand-in refuses");
}

TEST_CASE("PTX without the kernel fails") {
  CHECK(verdict("nvrtc", {"-DSTANDIN_OLD", "-DSTANDIN_WRONG"}, no_gpu) ==
        "failed the output for compute_75 is not PTX that holds the kernel");
}

TEST_CASE("what the driver cannot do is not held against the target") {
  CHECK(verdict("cudart", {}, {"-DSTANDIN_NO_JIT"}) ==
        "skipped the driver cannot compile PTX: cuModuleLoadData returned 221");
  CHECK_GOLDEN("compiled only: no JIT", verdict("nvrtc", {"-DSTANDIN_OLD"}, {"-DSTANDIN_NO_JIT"}));
  CHECK_GOLDEN("compiled only: a busy GPU", verdict("ptxas", {}, {"-DSTANDIN_BUSY"}));
  CHECK_GOLDEN("compiled only: no cuLaunchKernel",
               verdict("ptxas", {}, {"-DcuLaunchKernel=absent"}));
}

TEST_CASE("a ptxas that is missing, crashes or writes rubbish fails") {
  Sandbox box;
  auto script = [&](const std::string& body) {
    return verdict_of(box, "ptxas", box.write("script", "#!/bin/sh\n" + body, 0755), no_gpu);
  };
  CHECK(verdict_of(box, "ptxas", box / "absent") ==
        cat("failed cannot run ", box / "absent", ": No such file or directory"));
  CHECK(script("kill -SEGV $$") == cat("failed ", box / "script", " died of signal 11"));
  std::string ptxas = shell_quote(standin(box, "ptxas"));
  for (const std::string& body :
       {cat("true"), cat("cp /bin/sh \"$4\""), cat(ptxas, " \"$@\" && truncate -s 100 \"$4\""),
        cat(ptxas, " \"$@\" && truncate -s -1 \"$4\"")})
    CHECK(script(body) == "failed the output for sm_75 is not a cubin that holds the kernel");
}

TEST_CASE("ptxas leaves no files and survives a bad TMPDIR") {
  Sandbox box;
  std::string cuda = standin(box, "cuda"), folder = dir_name(box / "tmp/file");
  std::string ptxas = box.write(
      "noting", cat("#!/bin/sh\necho \"$2\" >input\nexec ", standin(box, "ptxas"), " \"$@\""),
      0755);
  CHECK_RESULT(smoke(box, {"--load", cuda, "ptxas", ptxas}, {{"TMPDIR", folder}}), "passed");
  CHECK_CONTAINS(read_file(box / "input", 4096).value_or(""), folder + "/");
  CHECK(list_folder(folder).empty());
  CHECK_RESULT(smoke(box, {"--load", cuda, "ptxas", ptxas}, {{"TMPDIR", box / "absent"}}),
               "passed");
}

TEST_CASE("real NVRTC compiles") {
  check_real_compiler("nvrtc");
}

TEST_CASE("real nvJitLink links") {
  check_real_compiler("nvJitLink");
}

TEST_CASE("real ptxas assembles") {
  check_real_compiler("ptxas");
}

TEST_CASE("the expected Sobol points are those of real cuRAND's host generator") {
  std::string curand = toolkit_file("curand");
  SKIP_UNLESS(!curand.empty(), "the toolkit has no curand");
  Sandbox box;
  std::string on_host = box.library("libhost.so", R"(
    int curandCreateGeneratorHost(void**, int);
    int curandCreateGenerator(void** handle, int type) {
      return curandCreateGeneratorHost(handle, type);
    })",
                                    {curand});
  CHECK(smoke(box, {"--load", curand, "--load", standin(box, "cuda"), "curand", on_host}) ==
        "passed a Sobol generator ran on CPU stand-in and all 1024 values matched");
}

TEST_CASE("the fatbin has the headers that NVIDIA's tool writes") {
  std::string tool = toolkit_file("fatbinary");
  SKIP_UNLESS(!tool.empty(), "the toolkit has no fatbinary");
  Sandbox box;
  std::string version = box.run({tool, "--version"}).out;
  SKIP_UNLESS(contains(version, "release 12.9") || contains(version, "release 13."),
              "other releases may pad the header differently");
  constexpr size_t headers = 96, outer_size = 8, inner_size = 24;
  CHECK_RESULT(verdict_of(box, "cudart", standin(box, "cudart")), "passed");
  std::string ours = read_file(box / "registered.fatbin", 1 << 20).value();
  box.write("smoke.ptx", &ours.at(headers));
  Run made = box.run({tool, "--create=theirs.fatbin", "-64", "--compress=false",
                      "--image3=kind=ptx,sm=30,file=smoke.ptx"});
  INFO(made.err);
  REQUIRE(made.status == 0);
  std::string theirs = read_file(box / "theirs.fatbin", 1 << 20).value();

  // The tool strips white space, so the two sizes are compared by what they count.
  for (std::string* fatbin : {&ours, &theirs}) {
    uint64_t outer = 0, inner = 0;
    fatbin->copy(reinterpret_cast<char*>(&outer), 8, outer_size);
    fatbin->copy(reinterpret_cast<char*>(&inner), 8, inner_size);
    CHECK(outer == fatbin->size() - 16);
    CHECK(inner == fatbin->size() - headers);
    CHECK(inner % 8 == 0);
    CHECK(fatbin->back() == '\0');
    fatbin->replace(outer_size, 8, 8, '\0').replace(inner_size, 8, 8, '\0').resize(headers);
  }
  CHECK(printable(ours) == printable(theirs));
}
