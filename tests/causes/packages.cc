// Which wheel or conda package asked, or owns a file.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings sgemm{"cublasSgemm_v2"};

TEST_CASE("a finding names the wheel that asked, whatever its folder is called") {
  Stage stage;
  auto [folder, distribution, name] = GENERATE(table<std::string, std::string, std::string>(
      {{"torch", "torch", "torch"}, {"cv2", "OpenCV_Python", "opencv-python"}}));
  std::string user = stage.consumer(cat(packages, folder, "/ext.so"), "libcublas.so.11", sgemm);
  stage.write(packages + "another-1.0.dist-info/RECORD", "another/ext.so,sha256=x,1\n");
  expect(stage.load({user}), "load-failed", "not-installed", {{"package", ""}});
  stage.write(cat(packages, distribution, "-2.5.1+cu118.dist-info/RECORD"),
              folder + "/ext.so,sha256=x,1\n");
  expect(stage.load({user}), "load-failed", "not-installed",
         {{"package.name", name}, {"package.version", "2.5.1+cu118"}});
}

TEST_CASE("a finding names the conda package that asked") {
  Stage stage;
  std::string user = stage.consumer("env/lib/libfaiss.so", "libcublas.so.11", sgemm);
  stage.write("env/conda-meta/libfaiss-gpu-1.7.4-h1_0.json", R"({"files": ["lib/libfaiss.so"]})");
  expect(stage.load({user}), "load-failed", "not-installed",
         {{"package.name", "libfaiss-gpu"}, {"package.version", "1.7.4"}});
}

// A conda environment that lacks a library, and whose record of that package holds `json`.
Run without_cublas(Stage& stage, const std::string& json) {
  stage.environment["PATH"] = stage / "bin";
  stage.write("venv/conda-meta/libcublas-11.1-h1_0.json", json);
  return stage.load({stage.consumer(packages + "fw/ext.so", "libcublas.so.11", sgemm)});
}

TEST_CASE("conda's record is read as JSON, whatever its escapes and layout") {
  Stage stage;
  std::string json = GENERATE(
      R"({"channel":"nvidi\u0061","files":["lib\/libcublas\u002eso.11"]})",
      "\r\n{\t\"files\"\n:\n[\n\"a\" ,\n\"lib/libcublas.so.11\"\n]\n,\"channel\"\n:\n\"nvidia\"}",
      R"({"about": "a 5\" disk, \"channel\": \"x\" \\", "channel": "nvidia",
          "link": {"channel": "inner", "files": ["other/libcublas.so.11"]},
          "files": ["lib/libcublas.so.11"], "size": 1e3, "noarch": null})");
  CAPTURE(json);
  expect(
      without_cublas(stage, json), "load-failed", "removed-file",
      {{"details.removed", stage / "venv/lib/libcublas.so.11"},
       {"fixes.0.command", cat("conda install -p ", stage / "venv", " -c nvidia --force-reinstall ",
                               shell_quote("libcublas=11.1=h1_0"))}});
}

TEST_CASE("a damaged record of conda's owns nothing") {
  Stage stage;
  std::string json = GENERATE(as<std::string>(), "", R"({"files": ["lib/libcublas.so.11)",
                              R"(["lib/libcublas.so.11"])", R"({"files": 7, "channel": []})",
                              "\xff\xfe lib/libcublas.so.11", std::string(100000, '['));
  CAPTURE(json.substr(0, 50));
  expect(without_cublas(stage, json), "load-failed", "not-installed",
         {{"details.owner", ""}, {"fixes.0.kind", "install"}});
}

} // namespace
} // namespace cudashim::test
