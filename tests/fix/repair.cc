// What `cudashim fix` plans, and what the job does afterwards.
#include "tests/fix/site.h"

using namespace cudashim;
using namespace cudashim::test;

TEST_CASE_METHOD(FixSite, "one fix makes plain python work beside another cuDNN, and is undone") {
  opened_by_cudnn = "char* later = \"libcublasLt.so.12\";";
  break_speech();
  unpack("nvidia_cudnn_cu12-9.1.0.70");
  add_package("vision", "libcudnn.so.9", "cudnnCreate", {}, {beside("nvidia/cudnn/lib")});
  std::string before = listing();
  REQUIRE(answer_of("vision, speech") == "9\n");

  CHECK_GOLDEN("the plan", fix({"--dry-run", "--driver", "580"}).out,
               {{base_name(dir_name(site)), "python3"}});
  Run refused = fix({});
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "--yes"));
  CHECK(listing() == before);
  CHECK(!is_folder(store));

  REQUIRE(fix().status == 0);
  CHECK(answer_of("vision, speech") == "9\n8\n");
  CHECK(answer_of("speech, vision") == "8\n9\n");
  CHECK(!contains(plain(importing("speech")).err, "libcudnn"));
  CHECK(!contains(cudashim({"doctor"}).out, "libcudnn.so.8"));
  CHECK(contains(cudashim({"why", "--json", "libcudnn.so.8"}).out, "\"repaired\""));
  // What cuDNN opens later is there too, and nothing else.
  CHECK(!contains(cudashim({"store"}).out, "nvrtc"));
  CHECK(plain({interpreter, "-c",
               "import ctypes; print(ctypes.CDLL('libcublasLt.so.12').cublasLtCreate())"})
            .out == "12\n");

  std::string mended = listing();
  CHECK(parse_document(fix({"--yes", "--json"}).out)["result"] == "nothing-to-do");
  REQUIRE(cudashim({"cache", "clear"}).status == 0);
  CHECK(listing() == mended);
  CHECK(answer_of("speech") == "8\n");

  CHECK(fix({"--undo"}).status == 1);
  CHECK(fix({"--undo", "--yes"}).status == 0);
  CHECK(listing() == before);
  CHECK(contains(fix({"--undo", "--yes"}).out, "Nothing to undo"));
}

TEST_CASE_METHOD(FixSite, "a healthy environment has nothing to do") {
  std::string before = listing();
  Run run = fix();
  CHECK(run.status == 0);
  CHECK(run.out.starts_with("Nothing to do"));
  CHECK(listing() == before);
  CHECK(!is_folder(store));
}

TEST_CASE_METHOD(FixSite, "an installed copy comes first, then a download, then a redirect") {
  publish_nvidia();
  add_package("blas", "libcublas.so.12", "cublasCreate_v2");
  install("new/libcublas.so.13", returning(13, {"cublasCreate_v2"}));
  CHECK_FIELDS(plan(),
               {{"downloads.0.requirements", "nvidia-cublas-cu12"}, {"redirects.0.name", ""}});
  SECTION("installed") {
    install("old/libcublas.so.12", returning(120, {"cublasCreate_v2"}));
    CHECK(fix().status == 0);
    CHECK(answer_of("blas") == "120\n");
  }
  SECTION("redirected") {
    CHECK(plan({"--no-download"})["redirects.0.verdict"] == "compatible");
    CHECK(fix({"--yes", "--no-download"}).status == 0);
    CHECK(answer_of("blas") == "13\n");
  }
  CHECK(entries().empty());
}

TEST_CASE_METHOD(FixSite, "what no package has gets a sound redirect, or stays") {
  add_package("blas", "libcublas.so.9.0", "cublasCreate_v2");
  install("new/libcublas.so.13", returning(13, {"cublasCreate_v2"}));
  Run left = fix();
  CHECK(left.status == 1);
  CHECK(contains(left.out, "no ready-made wheel or conda-forge package"));
  install("near/libcublas.so.9.2", returning(92, {"cublasCreate_v2"}));
  CHECK(fix().status == 0);
  CHECK(answer_of("blas") == "92\n");
}

TEST_CASE_METHOD(FixSite, "a download never takes a soname from another package") {
  publish_library("nvidia-curand", "10.4.0.35", "cu13/lib/libcurand.so.10", "curandGenerate", 13);
  publish_library("nvidia-cuda-runtime", "13.0.96", "cu13/lib/libcudart.so.13", "cudaFree", 13);
  unpack("nvidia_curand-10.4.0.35");
  unpack("nvidia_cuda_runtime-13.0.96");
  add_package("newer", "libcurand.so.10", "curandGenerate", {},
              {absent("libcudart.so.13", {"cudaFree"}), beside("nvidia/cu13/lib")});
  add_package("older", "libcurand.so.10", "curandGenerate", {},
              {absent("libcudart.so.12", {"cudaFree"})});
  CHECK(plan()["downloads.0.manager"].empty());
  CHECK(fix().status == 0);
  CHECK(answer_of("older, newer") == "13\n13\n");
}

TEST_CASE_METHOD(FixSite, "packages for two CUDA majors each get their own cuDNN 8") {
  for (int major : {11, 12}) {
    std::string runtime = major == 11 ? "libcudart.so.11.0" : "libcudart.so.12";
    std::string root_of_copy = cat("cuda-", major, ".0/lib64/");
    install(root_of_copy + runtime, "");
    library(root_of_copy + "libcudnn.so.8", returning(major, {"cudnnCreate"}),
            {*this / (root_of_copy + runtime)});
    add_package(cat("for", major), "libcudnn.so.8", "cudnnCreate", {},
                {*this / (root_of_copy + runtime)});
  }
  CHECK(fix().status == 0);
  CHECK(answer_of("for11") == "11\n");
  CHECK(answer_of("for12") == "12\n");
}

TEST_CASE_METHOD(FixSite, "a repair outlasts a move of the environment and a bad variable") {
  publish_nvidia();
  unpack("nvidia_cublas_cu12-12.9.1.4");
  REQUIRE(fix({"--yes", "libcublas.so.12"}).status == 0);
  shell("mv venv moved");
  Strings job{*this / "moved/bin/python", "-c",
              "import ctypes; print(ctypes.CDLL('libcublas.so.12').cublasCreate_v2())"};
  CHECK(plain(job).out == "12\n");
  CHECK(run(job, {{"CUDASHIM_LOG", "loud"}}).out == "12\n");
}

TEST_CASE_METHOD(FixSite, "versions suit the package, the driver and the GPU") {
  add_package("speech", "libcudnn.so.9", "cudnnCreate",
              {"nvidia-cublas-cu12==12.1.3.1; extra == 'cuda'"},
              {absent("libcudart.so.12", {"cudaFree"})});
  CHECK(
      plan({"--gpu", "6.1", "--driver", "535"})["downloads.0.requirements"] ==
      "nvidia-cublas-cu12==12.1.3.1\nnvidia-cuda-nvrtc-cu12<=12.2.9999\nnvidia-cuda-runtime-cu12\n"
      "nvidia-cudnn-cu12==9.*,<=9.10.9999");
  for (const Strings& machine_of_job : {Strings{"--driver", "470"}, Strings{"--gpu", "3.7"}}) {
    Record hopeless = plan(machine_of_job);
    CHECK(hopeless["downloads.0.manager"].empty());
    CHECK(contains(fix({"--dry-run", machine_of_job[0], machine_of_job[1]}).out,
                   "is too old for CUDA 12"));
  }
}

TEST_CASE_METHOD(FixSite, "the command that a failure prints mends it") {
  publish_nvidia();
  Strings job{interpreter, "-c",
              "import ctypes; print(ctypes.CDLL('libcublas.so.12').cublasCreate_v2())"};
  Strings commands = of_fixes(observed(job).one("load-failed"), "command");
  REQUIRE(commands.back() == built("bin/cudashim") + " fix libcublas.so.12");
  shell(commands.back() + " --yes");
  CHECK(plain(job).out == "12\n");
  // No package shows this need, so only the rule can.
  remove_tree(store);
  CHECK(contains(plain(job).err, "`cudashim fix` has chosen that file"));
  CHECK(fix({"--yes"}, {{"PIP_PREFIX", root}, {"PIP_REQUIRE_HASHES", "1"}}).status == 0);
  CHECK(plain(job).out == "12\n");
}

TEST_CASE_METHOD(FixSite, "a log tells what failed, and nothing in it is installed or run") {
  break_speech();
  std::string log = observed(importing("speech")).log;
  for (const char* text : {"nvidia-cudnn-cu12", "pip install"})
    for (size_t at = 0; (at = log.find(text, at)) != std::string::npos;)
      log.replace(at, strlen(text), "touch planted");
  log +=
      R"({"event":"load-failed","level":"warn","name":"libcudnn.so.8 planted","program":"/bin/sh"})"
      "\n";
  // The log leads to the environment.
  environment["PATH"] = *this / "nothing";
  Run run = fix({"--yes", "--json", write("job.log", log)});
  CHECK(!contains(parse_document(run.out)["downloads.0.requirements"], "planted"));
  CHECK(!is_file(*this / "planted"));
  CHECK(answer_of("speech") == "8\n");

  Run no_log = fix({write("text.log", "ImportError: libcudnn.so.8\n")});
  CHECK(no_log.status == 2);
  CHECK(contains(no_log.err, "JSON log"));
}

TEST_CASE_METHOD(FixSite, "a tool that a job could not start is fetched") {
  write(cat("wheel", published, "/nvidia/cuda_nvcc/bin/ptxas"), "#!/bin/sh\necho assembled\n",
        0755);
  publish("nvidia-cuda-nvcc-cu12", "12.9.86");
  Strings job{interpreter, "-c", "import os; os.execvp('ptxas', ['ptxas'])"};
  CHECK(fix({"--yes", write("job.log", observed(job).log)}).status == 0);
  CHECK(run(job).out == "assembled\n");
}

TEST_CASE_METHOD(FixSite, "a program that is not Python gets a file of rules, and a line to use") {
  publish_nvidia();
  std::string solver =
      program("app/solver", "int cublasCreate_v2(); int main() { return cublasCreate_v2(); }",
              {absent("libcublas.so.12", {"cublasCreate_v2"})});
  std::string before = listing();
  std::string given = GENERATE(true, false) ? solver : write("job.log", under_run({solver}).log);
  Record done = parse_document(fix({"--yes", "--json", given}).out);
  CHECK(run({"/bin/sh", "-c", done["command"]}).status == 12);
  CHECK(listing() == before);
  CHECK(contains(fix({given}).out, done["command"]));
  CHECK(fix({"--undo", "--yes", given}).status == 0);
  CHECK(!is_file(done["rules_file"]));
}

TEST_CASE_METHOD(FixSite, "a download that does not help changes nothing") {
  add_package("blas", "libcublas.so.12", "cublasCreate_v2");
  publish_library("nvidia-cublas-cu12", "12.0.1.189", "cublas/lib/libcublas.so.12", "cublasOther",
                  1);
  std::string before = listing();
  Run run = fix();
  CHECK(run.status == 1);
  CHECK(contains(run.out, "it lacks cublasCreate_v2"));
  CHECK(listing() == before);
}

TEST_CASE_METHOD(FixSite, "a repair that the smoke gate refuses is taken back") {
  break_speech();
  std::string before = listing();
  Run run = fix({"--yes"}, {{"CUDASHIM_VERIFY", "require"}});
  CHECK(run.status == 1);
  CHECK(contains(run.err, "libcudnn.so.8 is refused"));
  CHECK(listing() == before);
}

TEST_CASE_METHOD(FixSite, "at a terminal, fix asks") {
  break_speech();
  auto answering = [&](const std::string& answer) {
    return run({interpreter, "-c", R"(import os, pty, subprocess, sys
user, terminal = pty.openpty()
os.write(user, sys.argv[1].encode())
sys.exit(subprocess.run(sys.argv[2:], stdin=terminal).returncode))",
                answer, built("bin/cudashim"), "fix"});
  };
  CHECK(answering("\n").status == 1);
  CHECK(entries().empty());
  Run agreed = answering("y\n");
  CHECK(contains(agreed.out, "licence"));
  CHECK(answer_of("speech") == "8\n");
}
