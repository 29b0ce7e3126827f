// A linker that misses a CUDA library, and a compiler that misses a header.
#include "tests/causes/build_stage.h"

namespace cudashim::test {
namespace {

TEST_CASE("a link names lib64, and the toolkit has lib with no name without a version") {
  BuildStage stage;
  stage.without_local_cuda();
  skip_if_installed("libcufft.so");
  auto [compiler, linker] = GENERATE(table<std::string, std::string>(
      {{"gcc", "bfd"}, {"gcc", "gold"}, {"gcc", "lld"}, {"gcc", "mold"}, {"clang", "lld"}}));
  if (!is_file("/usr/bin/" + compiler) || !is_file("/usr/bin/ld." + linker))
    return;
  CAPTURE(compiler, linker);
  std::string library = stage.library("my cuda/lib/libcufft.so.12", "int fft;");
  Strings job =
      stage.job(cat(compiler, " -fuse-ld=", linker, " empty.c '-Lmy cuda/lib64' -lcufft"));
  Run run = stage.built(job);
  Record record = expect(run, "launch-failed", "missing-dev-link",
                         {{"name", "libcufft.so"},
                          {"details.file", library},
                          {"details.absent_folder", stage / "my cuda/lib64"}});
  CHECK(run.one("summary")["problems"] == "libcufft.so");
  if (linker == "bfd" || linker == "gold")
    CHECK(record["requester"].ends_with(linker));
  CHECK(stage.cures(record, job));
  CHECK(stage.built(job, {{"LIBRARY_PATH", dir_name(library)}}).log.empty());
}

TEST_CASE("a link misses the driver's stub and a static library, named in a response file") {
  BuildStage stage;
  stage.without_local_cuda();
  skip_if_installed("libcuda.so");
  std::string stub = stage.library("cuda/lib/stubs/libcuda.so", "int stub;");
  stage.write("cuda/lib/libcudart_static.a", "!<arch>\n");
  stage.write("link.rsp", "empty.c \"-Lcuda/lib64\"\n-lcuda -l cudart_static\n");
  Strings job = stage.job("gcc @link.rsp");
  Record record =
      expect(stage.built(job), "launch-failed", "not-on-path", {{"details.file", stub}});
  CHECK_GOLDEN("a link that misses two libraries", cat(record["headline"], '\n', words_of(record)));
  CHECK(stage.cures(record, job));
}

TEST_CASE("a link is judged by the files that it had, though the build then deletes them") {
  BuildStage stage;
  stage.without_local_cuda();
  stage.library("overlay/lib/libcufft.so", "int fft;");
  stage.write("broken.c", "int absent(); int main() { return absent(); }\n");
  CHECK(stage.problems(stage.job("gcc broken.c -Loverlay/lib -lcufft; rm -r overlay; false"))
            .empty());
}

TEST_CASE("a link after -Bstatic is not served by a shared library") {
  BuildStage stage;
  stage.without_local_cuda();
  stage.library("cuda/lib/libcufft.so", "int fft;");
  expect(stage.built(stage.job("gcc empty.c -Lcuda/lib -Wl,-Bstatic -lcufft -Wl,-Bdynamic")),
         "launch-failed", "not-installed", {{"name", "libcufft.a"}});
}

TEST_CASE("a link takes another install's library only if it is for the build's CUDA major") {
  BuildStage stage;
  stage.without_local_cuda();
  skip_if_installed("libcublas.so");
  stage.tool("cuda/bin/nvcc", "12.4");
  stage.library("cuda/lib/libcudart.so.12", "int runtime;");
  stage.library("eleven/lib/libcublas.so.11", "int blas;");
  stage.search(stage / "eleven");
  Strings job = stage.job("gcc empty.c -Lcuda/lib -lcublas");
  expect(stage.built(job), "launch-failed", "other-version", {{"details.release", "12.x"}});
  std::string right = stage.library("twelve/lib/libcublas.so.12", "int blas;");
  stage.search(stage / "twelve");
  CHECK(stage.cures(
      expect(stage.built(job), "launch-failed", "missing-dev-link", {{"details.file", right}}),
      job));
}

TEST_CASE("a link that fails as a configure test is no problem unless the job fails") {
  BuildStage stage;
  stage.without_local_cuda();
  skip_if_installed("libnccl.so");
  skip_if_installed("libcufft.so");
  std::string test = "gcc empty.c -o conftest -lnccl; ";
  CHECK(stage.built(stage.job(test + "true")).log.empty());
  CHECK(!stage.built(stage.job(test + "false")).one("launch-failed")["matters"].empty());
  CHECK(stage.problems(stage.job(test + "gcc empty.c -lcufft")) == "libcufft.so");
  CHECK(stage.problems(stage.job("gcc empty.c -lnothing-of-cuda")).empty());
}

TEST_CASE("a link with a response file that includes itself costs only that diagnosis") {
  BuildStage stage;
  stage.without_local_cuda();
  stage.write("loop.rsp", "@loop.rsp -lcufft '");
  Run run = stage.built(stage.job("ld @loop.rsp"));
  CHECK(run.all("error").empty());
  CHECK(run.one("summary")["problems"].empty());
}

TEST_CASE("a header that another header includes is in a wheel") {
  BuildStage stage;
  stage.without_local_cuda();
  SKIP_UNLESS(!is_file("/usr/include/cusparse.h"), "the system has cusparse.h");
  stage.write("torch/context.h",
              "#ifndef CONTEXT_H\n#define CONTEXT_H\n#include <cusparse.h>\n#endif\n");
  stage.write("torch/all.h", "#if !defined(STABLE_ONLY)\n#pragma once\n#include "
                             "\"context.h\"\n#else\n#error no\n#endif\n");
  stage.write("op.c", "#include <stdio.h>\n#include <all.h>\n");
  Strings job = stage.job("gcc -c -Itorch op.c");
  expect(stage.built(job), "launch-failed", "not-installed", {{"name", "cusparse.h"}});
  std::string header = stage.write(packages + "nvidia/cusparse/include/cusparse.h", "");
  stage.library(packages + "nvidia/cusparse/lib/libcusparse.so.12", "int sparse;");
  stage.search(stage / packages);
  CHECK(stage.cures(
      expect(stage.built(job), "launch-failed", "not-on-path", {{"details.file", header}}), job));
}

TEST_CASE("a header that is found, conditional or in a comment is not blamed for a syntax error") {
  BuildStage stage;
  stage.without_local_cuda();
  stage.write("cuda/cuda_runtime.h", "");
  stage.write("op.c", "#include <cuda_runtime.h>\n#ifdef USE_NCCL\n#include <nccl.h>\n#endif\n"
                      "/*\n#include <cudnn.h>\n*/\nsyntax error\n");
  CHECK(stage.problems(stage.job("gcc -c -isystem cuda op.c")).empty());
  CHECK(stage.problems(stage.job("gcc -c op.c"), {{"CPATH", stage / "cuda"}}).empty());
}

TEST_CASE("a header of the system's Python is not installed") {
  BuildStage stage;
  stage.without_local_cuda();
  stage.write("main.c", "#include <Python.h>\n");
  Record record = expect(stage.built(stage.job("gcc -c main.c -I/usr/include/python3.99")),
                         "launch-failed", "not-installed",
                         {{"name", "Python.h"}, {"details.folder", "/usr/include/python3.99"}});
  if (is_file("/usr/bin/apt"))
    CHECK(record["fixes.0.command"].ends_with("apt install python3.99-dev"));
}

} // namespace
} // namespace cudashim::test
