// A real virtual environment whose package misses cuDNN 8, and a folder of tiny wheels that has it.
#pragma once

#include "tests/causes/python_site.h"

namespace cudashim::test {

struct FixSite : PythonSite {
  FixSite() {
    make_venv();
    store = *this / "home/.local/share/cudashim/store";
  }

  // `wheel` holds one library, whose `function` returns `value`.
  std::string publish_library(const std::string& wheel, const std::string& version,
                              const std::string& path, const std::string& function, int value) {
    std::string library = part("nvidia/" + path, returning(value, {function}));
    publish(wheel, version);
    return library;
  }
  // As NVIDIA's index has them. cuDNN's answer is 8, and that of cuBLAS is 12.
  void publish_nvidia() {
    part("nvidia/cudnn/lib/libcudnn.so.8", returning(8, {"cudnnCreate"}) + opened_by_cudnn);
    publish("nvidia-cudnn-cu12", "8.9.7.29");
    publish_library("nvidia-cudnn-cu12", "9.1.0.70", "cudnn/lib/libcudnn.so.9", "cudnnCreate", 9);
    part("nvidia/cublas/lib/libcublasLt.so.12", returning(12, {"cublasLtCreate"}));
    publish_library("nvidia-cublas-cu12", "12.9.1.4", "cublas/lib/libcublas.so.12",
                    "cublasCreate_v2", 12);
    publish_library("nvidia-cuda-nvrtc-cu12", "12.9.86", "cuda_nvrtc/lib/libnvrtc.so.12",
                    "nvrtcVersion", 12);
  }
  // Installs a package that prints what `function` of `soname` returns.
  void add_package(const std::string& name, const std::string& soname, const std::string& function,
                   const Strings& requirements = {}, Strings flags = {}) {
    flags.push_back(absent(soname, {function}));
    extension(name, calling(function), flags);
    publish(name, "1.0", requirements);
    unpack(name + "-1.0");
  }
  // What pip would do with that wheel, in a tenth of its time.
  void unpack(const std::string& id) const {
    REQUIRE(run({base, "-m", "zipfile", "-e", cat(root, "/index/", id, "-py3-none-any.whl"), site})
                .status == 0);
  }
  void break_speech() {
    publish_nvidia();
    add_package("speech", "libcudnn.so.8", "cudnnCreate");
  }

  Run fix(Strings words = {"--yes"}, const Environment& extra = {}) const {
    words.insert(words.begin(), {built("bin/cudashim"), "fix"});
    Run result = run(on_machine(words), extra);
    UNSCOPED_INFO(result.out << result.err);
    return result;
  }
  Record plan(Strings words = {}) const {
    return parse_document(fix(append(words, {"--dry-run", "--json"})).out);
  }
  // As in a fresh shell.
  Run plain(const Strings& command) const {
    return run(command, {{"CUDASHIM_SEARCH", unset}, {"CUDASHIM_VERIFY", unset}});
  }
  std::string answer_of(const std::string& packages_in_order) const {
    return plain(importing(packages_in_order)).out;
  }
  // Each file and folder, with a checksum.
  std::string listing(const std::string& folder = "venv") const {
    return run({"/bin/sh", "-c",
                R"(cd "$0" 2>/dev/null || exit; find . | sort; find . -type f -exec cksum {} + | sort)",
                *this / folder})
        .out;
  }
  Strings entries() const { return list_folder(store + "/entries"); }

  std::string store, opened_by_cudnn; // The second is C code.
};

} // namespace cudashim::test
