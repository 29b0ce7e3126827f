// `cudashim why` and `doctor` against the real loader and real frameworks.
#include "tests/commands/real_loader.h"
#include "tests/real/real.h"

#include <filesystem>

using namespace cudashim;
using namespace cudashim::test;

namespace {

void compare_all_below(const std::string& folder) {
  namespace fs = std::filesystem;
  Strings files;
  for (const auto& entry : fs::recursive_directory_iterator(
           real_path(folder), fs::directory_options::skip_permission_denied))
    if (!entry.is_symlink() && entry.is_regular_file() &&
        (contains(entry.path().filename().native(), ".so") || is_executable(entry.path())))
      files.push_back(entry.path());
  Tally tally = compare_with_loader(Sandbox(), files);
  WARN(folder << ": " << tally.paths << " names of " << tally.files << " files compared");
  CHECK(tally.files > 0);
}

} // namespace

TEST_CASE("why agrees with the loader on all of the system", "[loader]") {
  for (const char* folder : {"/usr/lib", "/usr/bin", "/usr/sbin"})
    compare_all_below(folder);
}

TEST_CASE("why agrees with the loader on every file of the frameworks", "[loader]") {
  for (const char* name : {"frameworks", "frameworks-cuda12", "torch-1.6", "tf-1.8", "tf-2.9"})
    compare_all_below(real(name));
}

TEST_CASE("why names the files that Python really maps for a framework", "[loader]") {
  Sandbox box;
  const std::pair<const char*, const char*> cases[] = {
      {"frameworks", "torch/lib/libtorch_cuda.so"},
      {"frameworks-cuda12", "ctranslate2/_ext.*.so"},
      {"tf-2.9", "tensorflow/libtensorflow_framework.so.2"}};
  for (auto [prefix, pattern] : cases) {
    std::string file =
        expand_pattern(real(prefix), cat("lib/python3.1?/site-packages/", pattern)).at(0);
    Run run = box.run(
        {real(cat(prefix, "/bin/python")), "-c",
         "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())",
         file});
    INFO(file << ": " << run.err);
    REQUIRE(run.status == 0);
    Resolved resolved = resolved_by_why(box, {file});
    CHECK(resolved.size() > 5);
    for (const std::string& path : resolved)
      CHECK((is_file(path) && contains(run.out, real_path(path) + '\n')));
  }
}

TEST_CASE("doctor tells what the real frameworks were built for", "[loader]") {
  Sandbox box;
  auto doctor = [&box](const char* prefix) {
    return parse_document(box.cudashim({"doctor", "--json", "--python", real(prefix)}).out);
  };
  Record json = doctor("frameworks");
  Run torch =
      box.run({real("frameworks/bin/python"), "-c", "import torch; print(torch.version.cuda)"});
  CHECK(json["frameworks.0.cuda"] == trim(torch.out));
  for (int index = 0; index < 5; ++index) {
    INFO(json[cat("frameworks.", index)]);
    CHECK(json[cat("frameworks.", index, ".cuda")].starts_with("13."));
    // ONNX Runtime depends on what the machine has.
    if (json[cat("frameworks.", index, ".name")] != "ONNX Runtime")
      CHECK(json[cat("frameworks.", index, ".satisfied")] == "true");
  }
  json = doctor("frameworks-cuda12");
  CHECK(json["frameworks.0.cuda"] == "12.x");
  CHECK(json["frameworks.0.satisfied"] == "true");
  CHECK(json["frameworks.1.cuda"] == "12.x");
  CHECK(doctor("torch-1.6")["frameworks.0.missing"] == "libcudart.so.10.1");
  CHECK_CONTAINS(doctor("tf-1.8")["frameworks.0.missing"], "libcublas.so.9.0");
  CHECK(doctor("tf-2.9")["frameworks.0.for_cuda"] == "false");
}
