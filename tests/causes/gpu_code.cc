// Whether GPU code runs here: in `doctor`, under `cudashim run`, and for the target of a redirect.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

using Codes = std::vector<std::pair<int, int>>;

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  REQUIRE(contains(text, old));
  return text.replace(text.find(old), old.size(), with);
}

struct GpuStage : Stage {
  GpuStage() { environment["CUDASHIM_VERIFY"] = "auto"; }

  // A driver with GPUs of these capabilities. `start` is C code that cuInit runs.
  void gpus(const std::string& capabilities, const std::string& start = "") {
    environment["LD_LIBRARY_PATH"] =
        dir_name(library("driver/libcuda.so.1", cat("int all[] = {", capabilities, "};", R"(
      #include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      #define VISIBLE getenv("CUDA_VISIBLE_DEVICES")
      int cuInit(int flags) {)",
                                                    start, R"( return 0; }
      int cuDriverGetVersion(int* version) { *version = 12040; return 0; }
      int cuDeviceGetCount(int* count) { *count = VISIBLE ? 1 : sizeof all / sizeof *all; return 0; }
      int cuDeviceGet(int* id, int at) { *id = VISIBLE ? atoi(VISIBLE) : at; return 0; }
      int cuDeviceGetName(char* name, int size, int id) { *name = 'G'; return 0; }
      int cuDeviceGetAttribute(int* value, int what, int id) {
        *value = what == 75 ? all[id] / 10 : what == 76 ? all[id] % 10 : 0;
        return 0;
      })")));
  }

  // Opens the files, or runs those that begin with "!". Ends with `status`, or 99 if it has a
  // child.
  Strings job(int status, const Strings& files) {
    if (!is_file(*this / "job"))
      program("job", R"(#include <dlfcn.h>
          #include <stdlib.h>
          #include <sys/wait.h>
          int main(int argc, char** argv) {
            for (int at = 2; at < argc; ++at)
              if (*argv[at] == '!')
                system(argv[at] + 1);
              else
                dlopen(argv[at], RTLD_NOW);
            return waitpid(-1, 0, WNOHANG) == -1 ? atoi(argv[1]) : 99;
          })");
    Strings command{*this / "job", cat(status)};
    return append(command, files);
  }
  Run failing(const Strings& files, const Environment& extra = {}) {
    return under_run(job(1, files), extra);
  }
  // The collector may write after the job has ended, so this reads until stderr closes.
  Run to_the_end(const Strings& job_command) const {
    Strings command{built("bin/cudashim"), "run", "--log-format", "json", "--"};
    Run result = run(append(command, job_command));
    result.records = parse_records(result.err);
    return result;
  }

  std::string wheel(const std::string& name_and_version, const std::string& file,
                    const std::string& code, const std::string& metadata = "") const {
    std::string record = cat(packages, name_and_version, ".dist-info/");
    write(record + "RECORD", cat(text_in(*this / (record + "RECORD"), 4096), file, ",,\n"));
    write(record + "METADATA", metadata);
    return library(packages + file, code);
  }
  std::string torch(const std::string& version, const std::string& cuda, const std::string& code,
                    const std::string& metadata = "") const {
    write(packages + "torch/version.py", cat("cuda = '", cuda, "'\n"));
    return wheel("torch-" + version, "torch/lib/libtorch_cuda.so", code, metadata);
  }

  // The first finding of `doctor` with that name.
  Record examined(const std::string& name, const Strings& options) {
    std::string interpreter = *this / "venv/bin/python";
    if (!is_file(interpreter))
      python();
    environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
    write("venv/pyvenv.cfg", "home = /nowhere/bin\n");
    Strings command{"doctor", "--json", "--python", interpreter};
    Record json = parse_document(cudashim(append(command, options)).out), finding;
    for (int at = 0; finding.fields.empty() && !json[cat("findings.", at)].empty(); ++at)
      if (std::string start = cat("findings.", at, '.'); json[start + "name"] == name)
        for (const auto& [field, value] : json.fields)
          if (field.starts_with(start))
            finding.fields[field.substr(start.size())] = value;
    return finding;
  }
  Record on_gpu(const std::string& gpu) { return examined("libtorch_cuda.so", {"--gpu", gpu}); }
};

const Codes from_turing{{75, 0}, {80, 0}, {90, 0}};

TEST_CASE_METHOD(GpuStage, "GPU code: hidden code is unknown, and PTX alone is a note") {
  std::string unlinked = replaced(replaced(gpu_code({{90, 80}}), ".nv_fatbin", "__nv_relfatbin"),
                                  "code[]", "unlinked[]");
  torch("2.5.1", "12.4", gpu_code(from_turing) + unlinked);
  CHECK(on_gpu("8.6").fields.empty());
  CHECK_FIELDS(on_gpu("12.0"), {{"level", "info"}, {"cause", ""}, {"details.gpu", "120"}});
  CHECK_FIELDS(on_gpu("6.1"), {{"level", "warn"}, {"cause", "no-gpu-code"}});

  torch("2.5.1", "12.4", gpu_code({{80, 0}, {80, 80}}));
  CHECK_FIELDS(on_gpu("9.0"), {{"level", "info"}, {"details.architectures", "sm_80 compute_80"}});

  // As cuFFT: one small cubin, which the file does not hand to the runtime.
  std::string lone = R"(__attribute__((section(".nv_fatbin"), aligned(8))) const unsigned code[] =
      {0xba55ed50, 0x100001, 72, 0, 2, 64, 8, 0, 0, 0, 0, 52, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1};)";
  torch("2.5.1", "12.4", lone);
  CHECK(on_gpu("8.6").fields.empty());
  torch("2.5.1", "12.4", lone + R"(__attribute__((section(".nvFatBinSegment"))) int segment = 1;)");
  CHECK(on_gpu("8.6")["cause"] == "no-gpu-code");
}

TEST_CASE_METHOD(GpuStage, "GPU code: damaged headers cost only that file's verdict") {
  gpus("61");
  std::string bad = library("bad.so", replaced(gpu_code(from_turing), ", 2, 64,", ", 2, 7,"));
  Records found = failing({bad, library("new.so", gpu_code(from_turing))}).all("suspect");
  REQUIRE(found.size() == 2);
  CHECK_FIELDS(found[0], {{"name", "new.so"}, {"cause", "no-gpu-code"}, {"level", "warn"}});
  CHECK_FIELDS(found[1], {{"name", "bad.so"}, {"cause", "damaged-file"}, {"level", "info"}});
}

TEST_CASE_METHOD(GpuStage, "GPU code: Jetson runs no cubin of another GPU") {
  torch("2.5.1", "12.4", gpu_code({{53, 0}, {60, 0}, {80, 0}, {100, 0}}));
  auto on = [this](const char* gpu, const char* version) {
    return examined("libtorch_cuda.so", {"--gpu", gpu, "--driver", version});
  };
  for (const char* gpu : {"5.3", "6.1", "8.9", "10.3"})
    CHECK(on(gpu, "540").fields.empty());
  for (const char* gpu : {"6.2", "8.7", "10.1", "11.0"})
    CHECK(on(gpu, "540")["cause"] == "no-gpu-code");
  CHECK(on("8.7", "595")["level"] == "info");
  torch("2.5.1", "12.4", gpu_code({{101, 0}}));
  CHECK(on("11.0", "580").fields.empty());
}

TEST_CASE_METHOD(GpuStage, "GPU code: doctor judges for a driver that is not here") {
  torch("2.8.0", "12.8", gpu_code({{80, 0}, {80, 87}}));
  CHECK_FIELDS(examined("libtorch_cuda.so", {"--gpu", "9.0", "--driver", "535.104.05"}),
               {{"cause", "old-driver"}, {"details.driver_cuda", "12.2"}});
  CHECK(examined("libtorch_cuda.so", {"--gpu", "9.0", "--driver", "570"})["level"] == "info");
  gpus("90");
  CHECK(examined("libtorch_cuda.so", {})["details.driver_cuda"] == "12.4");
  CHECK(examined("libtorch_cuda.so", {"--driver", "570"})["level"] == "info");
  auto too_old = [this](const char* version) {
    return contains(
        cudashim({"doctor", "--json", "--python", *this / "venv", "--driver", version}).out,
        "\"built_for\"");
  };
  CHECK(too_old("470"));
  CHECK(!too_old("525"));
  for (const char* bad : {"12.4", "r535", "535.", "-535", "100", "9999", ""}) {
    Run refused = cudashim({"doctor", "--driver", bad});
    CHECK(refused.status == 2);
    CHECK_CONTAINS(refused.err, "--driver");
  }
}

#ifdef __x86_64__
TEST_CASE_METHOD(GpuStage, "GPU code: the PyTorch build that fits is named") {
  auto [version, gpu, advice] = GENERATE(table<std::string, std::string, std::string>(
      {{"2.8.0+cu128", "6.1", "cu126 build of torch 2.8 "},
       {"2.16.0", "6.1", "cu126 build of torch 2.6 to 2.14 "},
       {"2.7.1", "12.0", "cu128 build of torch 2.7 "},
       {"2.5.1", "12.0", "cu132 build of torch 2.12 or later "}}));
  torch(version, "12.4", gpu_code(from_turing));
  CHECK_CONTAINS(on_gpu(gpu)["fixes.0.text"], advice);
}
#endif

TEST_CASE_METHOD(GpuStage, "GPU code: a source build is told its setting") {
  gpus("86, 120");
  std::string plain = library("plain.so", gpu_code({{75, 0}}));
  CHECK_CONTAINS(failing({plain}).one("suspect")["fixes.0.text"],
                 "-DCMAKE_CUDA_ARCHITECTURES='86;120'");
  std::string extension =
      library("ext.so", gpu_code({{75, 0}}), {library("driver/libc10.so", "int c10;")});
  CHECK_CONTAINS(failing({extension}).one("suspect")["fixes.0.text"],
                 "TORCH_CUDA_ARCH_LIST='8.6;12.0'");
}

TEST_CASE_METHOD(GpuStage, "GPU code: each visible GPU of a mixed machine is judged") {
  gpus("86, 61");
  std::string code = library("new.so", gpu_code(from_turing));
  Record record =
      expect(failing({code}), "suspect", "no-gpu-code",
             {{"details.gpu", "61"}, {"fixes.0.command", "export CUDA_VISIBLE_DEVICES=0"}});
  Strings again{built("bin/cudashim"), "run", "--"};
  CHECK_CONTAINS(after_fix(record, append(again, job(1, {code}))), "saw no cause");
  CHECK(failing({code}, {{"CUDA_VISIBLE_DEVICES", "1"}}).one("suspect")["fixes.0.command"].empty());
}

TEST_CASE_METHOD(GpuStage,
                 "GPU code: cuDNN that has dropped the GPU is replaced by the last that has not") {
  gpus("70");
  std::string file = "nvidia/cudnn/lib/libcudnn_ops.so.9";
  std::string ops = wheel("nvidia_cudnn_cu12-9.29.0", file, gpu_code({{75, 0}, {120, 88}}));
  std::string earlier = library("index/libcudnn_ops.so.9", gpu_code({{50, 0}, {70, 0}}));
  environment["PATH"] = cat(*this / "bin", ":/usr/bin:/bin");
  write(
      "bin/pip",
      cat("#!/bin/sh\n[ \"$*\" = 'install nvidia-cudnn-cu12==9.10.*' ] && cp ", earlier, ' ', ops),
      0755);
  CHECK(failing({}).all("suspect").empty());
  Record record =
      expect(failing({ops}), "suspect", "no-gpu-code", {{"package.name", "nvidia-cudnn-cu12"}});

  SECTION("unless a package pins it") {
    torch("2.9.0", "12.8", "int t;", "Requires-Dist: nvidia-cudnn-cu12==9.29.0\n");
    CHECK(failing({ops}).one("suspect")["fixes.0.command"].empty());
  }
  SECTION("with one command") {
    Strings again{built("bin/cudashim"), "run", "--"};
    CHECK_CONTAINS(after_fix(record, append(again, job(1, {ops}))), "saw no cause");
  }
}

TEST_CASE_METHOD(GpuStage, "GPU code: NVIDIA's libraries go with the package that brought them") {
  gpus("61");
  Run run = failing({library("libcublas.so.13", gpu_code(from_turing)),
                     library("libcurand.so.10", gpu_code(from_turing)),
                     torch("2.9.0", "13.0", gpu_code(from_turing))});
  expect(run, "suspect", "no-gpu-code",
         {{"package.name", "torch"}, {"details.libraries", "cuBLAS, cuRAND"}});
}

TEST_CASE_METHOD(GpuStage, "GPU code: a library for other GPUs beside a sound one is no problem") {
  gpus("80");
  Strings files{"libcuda.so.1", wheel("vllm-0.11.0", "vllm/_C.so", gpu_code(from_turing)),
                wheel("vllm-0.11.0", "vllm/_hopper.so", gpu_code({{90, 0}})),
                library("libcusparseLt.so.0", gpu_code({{90, 0}}))};
  CHECK(to_the_end(job(0, files)).all("suspect").empty());
  Run failed = failing(files);
  CHECK(failed.all("suspect").size() == 2);
  CHECK(failed.one("summary")["problems"].empty());
}

TEST_CASE_METHOD(GpuStage, "GPU code: a job that succeeds is warned, if it has loaded the driver") {
  std::string asked = *this / "asked", code = library("new.so", gpu_code(from_turing));
  gpus("61", cat("fopen(\"", asked, "\", \"w\");"));
  CHECK(to_the_end(job(0, {code})).all("suspect").empty());
  CHECK(to_the_end(job(0, {"libcuda.so.1"})).all("suspect").empty());
  observed(job(0, {code, "libcuda.so.1"}));
  CHECK(!is_file(asked));

  // The command goes on until the checker has a result, as a real job would.
  std::string wait =
      R"(until ls "$CUDASHIM_SESSION"/gpu | grep -qx 'misfit-[0-9]*'; do sleep 0.05; done)";
  Strings command = job(0, {code, "libcuda.so.1"});
  SECTION("in its own process") {
    command.push_back("!" + wait);
  }
  SECTION("in a child") {
    command.insert(command.begin(), {"/bin/sh", "-c", "\"$@\" && " + wait, "-"});
  }
  Run run = to_the_end(command);
  CHECK(run.status == 0);
  CHECK_CONTAINS(expect(run, "suspect", "no-gpu-code", {{"details.gpu", "61"}})["note"], "warning");
  CHECK(run.one("summary")["problems"] == "new.so");
}

TEST_CASE_METHOD(GpuStage, "GPU code: a job that succeeds does not wait for a stuck driver") {
  gpus("61", "for (;;) pause();");
  environment["CUDASHIM_SMOKE_TIMEOUT"] = "86400";
  Run run = to_the_end(job(0, {library("new.so", gpu_code(from_turing)), "libcuda.so.1"}));
  CHECK((run.status == 0 && !run.timed_out));
  CHECK(run.all("suspect").empty());
}

TEST_CASE_METHOD(GpuStage, "GPU code: a redirect's target must have code for the GPU") {
  std::string part = install("cuda/lib/libcudnn_ops.so.9", gpu_code(from_turing));
  install("cuda/lib/libcudnn.so.9", returning(9, {"cudnnCreate"}));
  std::string user = consumer("app/user.so", "libcudnn.so.9", {"cudnnCreate"});
  auto check_on = [&](const std::string& capabilities) {
    gpus(capabilities);
    return parse_document(cudashim({"check", "libcudnn.so.9", "--json", "--for", user}).out);
  };
  CHECK_FIELDS(
      check_on("70"),
      {{"verdict", "unsafe"}, {"details.capability", "7.0"}, {"details.file", base_name(part)}});
  CHECK(check_on("86")["verdict"] == "exact");
  CHECK(check_on("70, 86")["verdict"] == "exact");
}

} // namespace
} // namespace cudashim::test
