// Packages that do not match, and fixes that must not break another package.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

struct Wheels : Stage {
  std::string interpreter = python();
  Wheels() {
    environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
    write("venv/pyvenv.cfg", "home = /nowhere/bin\n");
  }

  void wheel(const std::string& name_and_version, const Strings& files,
             const Strings& requirements = {}) const {
    std::string metadata = "Metadata-Version: 2.1\r\n";
    for (const std::string& requirement : requirements)
      metadata += cat("Requires-Dist: ", requirement, "\r\n");
    write(cat(packages, name_and_version, ".dist-info/METADATA"), metadata);
    write(cat(packages, name_and_version, ".dist-info/RECORD"),
          join(files, ",sha256=x,1\n") + ",,\n");
  }
  // A package `base` 2.16.0, with a function in the namespace c10.
  std::string base() const {
    wheel("base-2.16.0+cu130", {"base/libbase.so"});
    return compile(packages + "base/libbase.so", "int _ZN3c105ErrorC2Ev(void) { return 0; }",
                   {"-shared", "-fPIC", "-Wl,-soname,libbase.so"});
  }
  Run import(Strings steps, const Environment& extra = {}) const {
    steps.insert(steps.begin(), interpreter);
    return observed(steps, extra);
  }
};

TEST_CASE("a package for another release of what it links to is the cause, and not CUDA") {
  Wheels site;
  std::string base = site.base();
  std::string addon =
      site.consumer(packages + "addon/ext.so", "libcudart.so.11.0", {"cudaFree"}, {base});
  site.install("cuda/libcudart.so.12", returning(0, {"cudaFree"}));
  site.wheel("addon-0.25.0", {"addon/ext.so"}, {"numpy", "base (==2.10.0)"});
  std::string command = site.interpreter + " -m pip install --upgrade addon 'base==2.16.0'";
  expect(site.import({base, addon}), "load-failed", "other-package",
         {{"details.other_package", "base"},
          {"details.required", "==2.10.0"},
          {"details.installed_version", "2.16.0+cu130"},
          {"fixes.0.command", command},
          {"fixes.1.kind", "advice"},
          {"fixes.2.command",
           cat(built("bin/cudashim"), " fix --python ", site.interpreter, " --packages")},
          {"fixes.3", ""}});
  Run doctor = site.cudashim({"doctor", "--json", "--python", site.interpreter});
  CHECK(doctor.status == 1);
  CHECK_CONTAINS(parse_document(doctor.out)["findings"], command);

  SECTION("unless the requirement is met") {
    site.wheel("addon-0.25.0", {"addon/ext.so"}, {"base>=2.10"});
  }
  SECTION("or is about a package that it does not link to") {
    site.wheel("numpy-2.0", {"numpy/core.so"});
    site.wheel("addon-0.25.0", {"addon/ext.so"}, {"numpy<2"});
  }
  expect(site.import({base, addon}), "load-failed", "other-version");
  CHECK_LACKS(site.cudashim({"doctor", "--json", "--python", site.interpreter}).out,
              "other-package");
}

TEST_CASE("an undefined C++ symbol names the package that has its namespace") {
  Wheels site;
  std::string base = site.base();
  std::string addon = site.library(
      packages + "ext.so",
      "int _ZNK3c105Error4whatEv(void); int f(void) { return _ZNK3c105Error4whatEv(); }", {base});
  site.wheel("flash_attn-2.7.3", {"ext.so"}, {"base"});
  expect(site.import({base, addon}), "load-failed", "undefined-symbol",
         {{"details.other_package", "base"}, {"details.symbol", "c10::Error::what() const"}});
  site.wheel("flash_attn-2.7.3", {"ext.so"}, {"base~=2.1.0"});
  expect(site.import({base, addon}), "load-failed", "other-package",
         {{"details.required", "~=2.1.0"}});
}

TEST_CASE("a wheel that would replace another package's library goes beside the environment") {
  Wheels site;
  std::string installed = GENERATE("nvidia_cudnn_cu12-9.1.0.70", "nvidia_cudnn_cu13-9.19.0.56");
  site.wheel(installed, {"nvidia/cudnn/lib/libcudnn.so.9"});
  site.library(packages + "nvidia/cudnn/lib/libcudnn.so.9", "int nine;");
  site.search(site / packages);
  std::string runtime = site.library("cuda/libcudart.so.12", "int runtime;");
  std::string engine =
      site.late_consumer(packages + "engine/ext.so", "libcudnn_ops_infer.so.8", {"cudnnCreate"});
  Strings job{site.interpreter, runtime, engine, "+answer"};
  // This pip fails unless it is given a folder of its own.
  site.write("venv/bin/pip",
             cat("#!/bin/sh\n[ \"$2 $4\" = '--target nvidia-cudnn-cu12==8.*' ] && "
                 "install -Dt \"$3/nvidia/cudnn/lib\" ",
                 site.library("wheel/libcudnn_ops_infer.so.8", returning(8, {"cudnnCreate"}))),
             0755);
  site.environment["PATH"] = site / "venv/bin:/usr/bin:/bin";
  Record record = expect(site.observed(job), "load-failed", "other-version");
  CHECK(record["details.others"].starts_with("cuDNN 9."));
  CHECK(record["fixes.0.command"].starts_with(built("bin/cudashim") + " fix "));
  CHECK(site.after(record["fixes.1.command"], job) == "8\n");
}

TEST_CASE("libraries that are missing for one reason are one finding in text, with one command") {
  Wheels site;
  std::string user = site.consumer(packages + "fw/ext.so", "libcublas.so.11", {"cublasSgemm_v2"},
                                   {site.absent("libcudart.so.11.0", {"cudaFree"}),
                                    site.absent("libnvrtc.so.11.2", {"nvrtcVersion"})});
  Records records = site.import({user}).all("load-failed");
  REQUIRE(records.size() == 3);
  for (const Record& record : records)
    CHECK_FIELDS(record, {{"root", "libcudart.so.11.0"}, {"fixes", records[0]["fixes"]}});
  CHECK_GOLDEN("screen: three libraries, one cause", site.preloaded({site.interpreter, user}).err);

  // Each has a folder of its own, and one export names them all.
  site.install("a/libcublas.so.11", returning(11, {"cublasSgemm_v2"}));
  site.install("b/libcudart.so.11.0", returning(0, {"cudaFree"}));
  site.install("c/libnvrtc.so.11.2", returning(0, {"nvrtcVersion"}));
  CHECK(site.after_fix(site.import({user}).all("load-failed").at(0),
                       {site.interpreter, user, "+answer"}) == "11\n");
}

TEST_CASE("what only another of a package's builds needs is a probe, unless it is CUDA's") {
  Wheels site;
  std::string tag = GENERATE("", ".cpython-311"),
              codec = site.library("lib/libcodec.so.7", "int codec;");
  std::string newer = site.consumer(cat(packages, "video/core8", tag, ".so"), "libnppc.so.11",
                                    {"nppGet"}, {site.absent("libcodec.so.8", {"f"})});
  CHECK(site.import({newer}).all("load-failed").size() == 2);
  site.library(cat(packages, "video/core7", tag, ".so"), "int core;",
               {codec, runpath(site / "lib")});
  Records failures = site.import({newer}).all("load-failed");
  CHECK(failures.size() == (tag.empty() ? 1 : 2)); // Python tries no other name for an extension.
  CHECK(failures.back()["name"] == "libnppc.so.11");
}

TEST_CASE(
    "a package's mismatch is not blamed for what it cannot cause, and its fix changes no other") {
  Wheels site;
  std::string base = site.base();
  site.wheel("addon-1.0", {"addon/ext.so"}, {"base==2.10.0"});
  expect(site.import(
             {base, site.consumer(packages + "addon/ext.so", "libsound.so.77", {"f"}, {base})}),
         "load-failed", "not-installed");
  Strings steps{
      base, site.consumer(packages + "addon/ext.so", "libcudart.so.11.0", {"cudaFree"}, {base})};
  site.write("venv/pyvenv.cfg", "home = /nowhere/bin\nuv = 0.9.0\n");
  expect(site.import(steps), "load-failed", "other-package",
         {{"fixes.0.command", cat("uv pip install -p ", site.interpreter,
                                  " --upgrade-package addon addon 'base==2.16.0'")}});
  site.wheel("addon-1.0", {"addon/ext.so"}, {"base==2.16.0+cu128"});
  expect(site.import(steps), "load-failed", "other-package",
         {{"fixes.0.kind", "advice"}, {"fixes.1", ""}});
}

TEST_CASE("doctor sees that a bundled cuDNN lacks its parts") {
  Wheels site;
  skip_if_installed("libcudnn_ops_infer.so.8");
  site.write(packages + "ctranslate2/version.py", "");
  std::string cudnn = site.library(packages + "ctranslate2.libs/libcudnn-463fd6d5.so.8.9.7",
                                   "const char* part = \"libcudnn_ops_infer.so.8\";");
  site.library(packages + "ctranslate2.libs/libctranslate2.so.4", "int core;",
               {cudnn, site.absent("libcudart.so.11.0", {"cudaFree"})});
  auto findings = [&] {
    return parse_document(
        site.cudashim({"doctor", "--json", "--python", site.interpreter}).out)["findings"];
  };
  CHECK_CONTAINS(findings(), "libcudnn_ops_infer.so.8");
  site.install("cudnn/libcudnn_ops_infer.so.8", "int part;");
  CHECK_LACKS(findings(), "libcudnn_ops_infer.so.8");
}

TEST_CASE("a common system library has an install command") {
  SKIP_UNLESS(is_file("/usr/bin/apt"), "no apt");
  Stage stage;
  Record record = expect(stage.load({stage.consumer("ext.so", "librdmacm.so.1", {"f"})}),
                         "load-failed", "not-installed");
  CHECK(record["fixes.0.command"].ends_with("apt install librdmacm1"));
}

TEST_CASE("a library is found under a hashed file name, or with a soname that is no file's") {
  Stage stage;
  stage.install("bundle/libcublas-2dc4bf68.so.10.2", returning(10, {"cublasSgemm_v2"}),
                {"-Wl,-soname,libcublas.so.10"});
  CHECK(stage
            .load({stage.consumer("ext.so", "libcublas.so.10", {"cublasSgemm_v2"}), "+answer"},
                  exact())
            .out == "10\n");

  std::string part = "libnvinfer_builder_resource.so.8.4.2";
  stage.install("trt/" + part, returning(8, {"build"}), {"-Wl,-soname,do_not_link"});
  Strings steps{stage.late_consumer("trt/libnvinfer.so.8", part, {"build"}), "+answer"};
  CHECK(stage.after_fix(expect(stage.load(steps), "load-failed", "not-on-path", {{"name", part}}),
                        stage.opening(steps)) == "8\n");
  CHECK(stage.load(steps, exact()).out == "8\n");
}

TEST_CASE("a folder that is a dangling link is named") {
  Stage stage;
  std::string link = stage.link("gone/cuda-11", "cuda");
  std::map<std::string, std::string> details{{"details.file", link},
                                             {"details.link_target", "gone/cuda-11"}};
  expect(stage.load({link + "/lib64/libcufft.so.9.1"}), "load-failed", "dangling-link", details);
  expect(stage.under_run({link + "/bin/nvcc"}), "launch-failed", "dangling-link", details);
}

TEST_CASE("Triton's own assembler is replaced through its variable") {
  Stage stage;
  auto assembler = [&](const std::string& path, const std::string& release) {
    return stage.program(path, cat("const char* text = \"Cuda compilation tools, release ", release,
                                   ", V\"; int main(void) { return 255; }"));
  };
  std::string own = assembler(packages + "triton/backends/nvidia/bin/ptxas-blackwell", "12.9"),
              newer = assembler("cuda/bin/ptxas", "13.0");
  stage.search(stage / "cuda");
  expect(stage.observed({"/bin/sh", "-c", own + "; true"}), "launch-failed", "old-tool",
         {{"fixes.0.command", "export TRITON_PTXAS_BLACKWELL_PATH=" + newer}});
}

} // namespace
} // namespace cudashim::test
