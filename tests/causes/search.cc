// Where libraries are looked for, what is passed over, and how long it may take.
#include "tests/causes/stage.h"

#include <sys/stat.h>

namespace cudashim::test {
namespace {

const std::string wanted = "libcublas.so.9.1";

TEST_CASE("every layout is searched") {
  Stage stage;
  skip_if_installed(wanted);
  std::string python = stage.python();
  std::string library = stage.absent(wanted, {"cublasCreate_v2"});
  struct Row {
    std::string folder, variable, value, mark;
  };
  const Row rows[] = {
      {packages + "nvidia/cublas/lib"},
      {packages + "nvidia/cu13/lib"},
      {packages + "torch/lib"},
      {packages + "ctranslate2.libs"},
      {packages + "tensorrt_libs"},
      {"home/.local/lib/python3.11/site-packages/nvidia/cublas/lib"},
      {"base/lib"},
      {"a/nvidia/cublas/lib", "PYTHONPATH", "a"},
      {"wheels/cublas/lib", "CUDASHIM_SEARCH", "wheels"},
      {"b/lib64", "CUDA_HOME", "b"},
      {"c/targets/x86_64-linux/lib", "CUDA_PATH", "c"},
      {"d/extras/CUPTI/lib64", "EBROOTCUDA", "d"},
      {"e/lib", "CUDNN_PATH", "e"},
      {"f/lib64", "PATH", "f/bin", "f/bin/nvcc"},
      {"g/math_libs/12.4/lib64", "NVHPC_ROOT", "g"},
      {"h/opt/spack/linux/gcc-12/cuda-9.1-abc/lib64", "SPACK_ROOT", "h"},
      {"apps/cuda/9.1/lib64", "CUDA_HOME", "apps/cuda/12.4"},
      {"i/envs/other/lib", "CONDA_PREFIX", "i/envs/own", "i/envs/own/conda-meta/history"},
      {"j/envs/other/lib", "CONDA_PREFIX", "j", "j/conda-meta/history"},
      {"home/.conda/envs/other/lib"}};
  for (const Row& row : rows) {
    INFO(row.folder);
    std::string copy = stage.copy(library, cat(row.folder, '/', wanted));
    if (!row.mark.empty())
      stage.write(row.mark, "");
    Environment extra =
        row.variable.empty() ? Environment{} : Environment{{row.variable, stage / row.value}};
    expect(stage.observed({python, wanted}, extra), "load-failed", "not-on-path",
           {{"details.file", copy}});
    remove_tree(copy);
  }
}

TEST_CASE("the neighbourhood of the library that asked is searched, before other environments") {
  Stage stage;
  std::string python = stage.python();
  std::string user = stage.consumer("sdk/lib/libuser.so", wanted, {"cublasCreate_v2"});
  stage.library("home/.conda/envs/other/lib/" + wanted, returning(2, {"cublasCreate_v2"}));
  CHECK(stage.observed({python, user, "+answer"}, exact()).out == "2\n");
  stage.library("sdk/lib64/" + wanted, returning(1, {"cublasCreate_v2"}));
  CHECK(stage.observed({python, user, "+answer"}, exact()).out == "1\n");
}

TEST_CASE("a script's virtual environment is the one in its #! line") {
  Stage stage;
  skip_if_installed(wanted);
  std::string script = stage.write("project/train", "#!" + stage.python() + '\n', 0755);
  stage.library(packages + "nvidia/cublas/lib/" + wanted, returning(1, {"answer"}));
  CHECK(stage.observed({script, wanted, "+answer"}, exact()).out.ends_with("\n1\n"));
}

TEST_CASE("nothing is picked from a folder that anyone can write to, unless it is named") {
  Stage stage;
  skip_if_installed(wanted);
  Strings job{stage.python(), wanted, "+answer"};
  stage.library("shared/cuda/lib/" + wanted, returning(1, {"answer"}));
  stage.environment["CUDA_HOME"] = stage / "shared/cuda";
  auto [folder, mode, is_taken] =
      GENERATE(table<std::string, int, bool>({{"shared/cuda/lib", 0777, false},
                                              {"shared/cuda/lib", 01777, false},
                                              {"shared", 0777, false},
                                              {"shared", 01777, true},
                                              {"shared/cuda/lib", 0775, true}}));
  chmod((stage / folder).c_str(), mode);
  Run run = stage.observed(job, exact());
  CHECK((run.out == "1\n") == is_taken);
  if (!is_taken)
    CHECK_GOLDEN("anyone can write to " + folder,
                 words_of(expect(run, "load-failed", "not-on-path")));
  stage.search(stage / "shared/cuda");
  CHECK(stage.observed(job, exact()).out == "1\n");
}

TEST_CASE("the current folder explains a failure, and supplies nothing") {
  Stage stage;
  std::string user = stage.consumer("app/libuser.so", wanted, {"cublasSgemm_v2"});
  stage.library("libcublas.so.9.2", returning(92, {"cublasSgemm_v2"}));
  Run run = stage.load({user},
                       with(library_path(GENERATE(".", ":/nowhere")), "CUDASHIM_REDIRECT", "auto"));
  Record record = expect(run, "load-failed", "other-version");
  CHECK(record["details.others"] == cat("CUDA 9.2 (", record["installed"], ")"));
  CHECK(run.all("redirect").empty());
}

TEST_CASE("loops and odd entries do not stop the search") {
  Stage stage;
  skip_if_installed(wanted);
  stage.link("lib", "odd/lib");
  stage.link(".", "odd/lib64");
  stage.link(wanted, "odd/" + wanted);
  mkfifo((stage / "odd/libcublas.so.9.2").c_str(), 0600);
  stage.search(stage / "odd");
  expect(stage.load({wanted}), "load-failed", "not-installed");
  std::string there = stage.install("cuda/" + wanted, "int blas;");
  expect(stage.load({wanted}), "load-failed", "not-on-path", {{"details.file", there}});
}

// A FUSE mount whose server never answers hangs every call, as a dead network mount does.
TEST_CASE("a mount that never answers is left behind, and named") {
  Stage stage;
  skip_if_installed(wanted);
  std::string dead = dir_name(stage / "dead/x");
  stage.and_then(
      "exec 7<>/dev/fuse; mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 none dead");
  for (const char* folder : {"/a", "/b", "/c", "/d", "/e"})
    stage.search(dead + folder);
  stage.install("cuda/" + wanted, returning(1, {"answer"}));
  // The wait is longer than the shim bears a silent helper.
  Run run =
      stage.load({wanted, "+answer"},
                 exact({{"CUDASHIM_SEARCH_TIMEOUT", "10"}, {"CUDASHIM_HELPER_TIMEOUT", "2"}}));
  CHECK(run.out == "1\n");
  std::string note = expect(run, "load-failed", "not-on-path")["note"];
  CHECK_CONTAINS(note, "CUDASHIM_SEARCH_TIMEOUT");
  CHECK_CONTAINS(note, dead);
}

TEST_CASE("a wheel's extra that only another conda environment has is a probe") {
  Stage stage;
  std::string python = stage.python();
  std::string wheel = stage.library(packages + "fw/libfw.so", R"(#include <dlfcn.h>
    int extra(void) { return !!dlopen("libmpi.so.77", RTLD_NOW); })",
                                    {"-ldl"});
  stage.write("home/.conda/envs/other/conda-meta/history", "");
  stage.library("home/.conda/envs/other/lib/libmpi.so.77", "int mpi;");
  CHECK(stage.observed({python, wheel, "+extra"}).log.empty());
  expect(stage.observed({python, "libmpi.so.77"}), "load-failed", "not-on-path",
         {{"details.file", stage / "home/.conda/envs/other/lib/libmpi.so.77"}});
  stage.library("venv/lib/libmpi.so.77", "int mpi;");
  expect(stage.observed({python, wheel, "+extra"}), "load-failed", "not-on-path",
         {{"details.file", stage / "venv/lib/libmpi.so.77"}});
}

} // namespace
} // namespace cudashim::test
