// The ways in which programs reach CUDA, on real libraries of three majors. Each job runs on its
// own release, with no shim, and redirected to another release.
#include "tests/oracle/oracle.h"

#include "compat/routes.h"
#include "elf/file.h"
#include "elf/gpu_code.h"
#include "tests/real/real.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Api {
  std::string stem, macro;
  std::string major;  // C: the major of `library`, as it reports it.
  std::string python; // What a script does with `library`.
};

const Api apis[] = {
    {"libcudart", "CUDART", "(call(\"cudaRuntimeGetVersion\", &number), number / 1000)", R"(
properties = ctypes.create_string_buffer(b"Z" * 4096)
print(library.cudaGetDeviceProperties(properties, 0), properties[1100:4096] == b"Z" * 2996)
print(library.cudaGetDeviceCount(ctypes.byref(handle)), library.cudaDeviceSynchronize()))"},
    {"libnvrtc", "NVRTC", "(call(\"nvrtcVersion\", &number, &other), number)", R"(
print(library.nvrtcCreateProgram(ctypes.byref(handle), b"__global__ void k() {}", b"k.cu", 0, None, None))
print(library.nvrtcCompileProgram(handle, 0, None))
size = ctypes.c_size_t()
print(library.nvrtcGetPTXSize(handle, ctypes.byref(size)), size.value > 0))"},
    {"libcublasLt", "CUBLASLT", "(call(\"cublasLtGetProperty\", 0, &number), number)", R"(
print(library.cublasLtMatmulDescCreate(ctypes.byref(handle), 68, 0))
print(library.cublasLtMatmulDescDestroy(handle)))"},
};

struct Toolkit {
  Toolkit(int number, const Api& api)
      : major(number),
        site(expand_pattern(real(cat("oracle-", number)), "lib/*/site-packages").at(0)),
        folders(expand_pattern(site, "nvidia/*/lib")),
        library(expand_pattern(site, cat("nvidia/*/lib/", api.stem, ".so.1*")).at(0)),
        soname(base_name(library)) {}

  int major;
  std::string site;
  Strings folders;
  std::string library, soname;
};

// Jobs that are built for `own`. Some of them also know `other`.
struct Jobs : World {
  Jobs(const Api& of, int built_for, int offered)
      : api(of), own(built_for, of), other(offered, of) {}

  std::string work(const Toolkit& toolkit, const std::string& name, Strings flags = {}) const {
    for (const std::string& folder : expand_pattern(toolkit.site, "nvidia/*/include"))
      flags.push_back("-I" + folder);
    flags.insert(flags.end(), {"-c", "-D" + api.macro, "-DWORK=" + name});
    return compile(name + ".o", source("tests/real/fixtures/work.c"), flags);
  }

  Strings linked() const {
    return {program("bin/linked", "void own(void*); int main(void) { own(0); }",
                    {work(own, "own", {"-DLINKED"}), own.library})};
  }

  // Opens the first of `names` that it can. Where `is_other` holds, it uses the other release's
  // form of each call.
  Strings opening(const Strings& names, const std::string& is_other = "") const {
    Strings objects{work(own, "own"), "-w"};
    if (!is_other.empty())
      objects.push_back(work(other, "other"));
    std::string code = cat(R"(#include <dlfcn.h>
      #define call(name, ...) ((int (*)(void*, ...))dlsym(library, name))(__VA_ARGS__)
      void own(void*), other(void*) __attribute__((weak));
      const char* names[] = {")",
                           join(names, "\", \""), R"(", 0};
      int main(void) {
        void* library = 0;
        int tried = 0;
        while (!library && names[tried])
          library = dlopen(names[tried++], RTLD_NOW);
        if (!library)
          return 1;
        int is_other = ({ int number = 0, other; )",
                           is_other.empty() ? "0" : is_other, R"(; });
        (is_other ? other : own)(library);
      })");
    return {program("bin/" + digest(code), code, objects)};
  }

  Strings ctypes(const Strings& names) const {
    Strings command{real("oracle-12/bin/python"), "-c", R"(
import ctypes, sys
for name in sys.argv[1:]:
    try:
        library = ctypes.CDLL(name)
        break
    except OSError:
        pass
handle = ctypes.c_void_p())" + api.python};
    command.insert(command.end(), names.begin(), names.end());
    return command;
  }

  // C: whether the library has a function that tells the two releases apart. "" if there is none.
  std::string probe() const {
    for (auto [with, without] : {std::pair{&other, &own}, {&own, &other}}) {
      Exports lacking(without->library);
      for (const std::string& name : Exports(with->library).functions())
        if (!lacking.find(name) && family_of_function(name) && !contains(name, "_"))
          return cat(with == &own ? "!" : "!!", "dlsym(library, \"", name, "\")");
    }
    return "";
  }

  std::map<std::string, Strings> all() const {
    std::string bare = api.stem + ".so";
    // Without a driver, runtime 11 reports no version at all.
    std::string by_version = other.major > own.major ? cat(api.major, " >= ", other.major)
                                                     : cat(api.major, " < ", own.major);
    std::map<std::string, Strings> ways{{"linked", linked()},
                                        {"table", opening({own.soname})},
                                        {"ladder from the bare name", opening({bare, own.soname})},
                                        {"ctypes", ctypes({own.soname})},
                                        {"ctypes, from the bare name", ctypes({bare, own.soname})}};
    if (own.major == other.major)
      return ways;
    ways["version"] = opening({own.soname}, by_version);
    ways["ladder, by version"] = opening({own.soname, other.soname}, by_version);
    ways["ladder, by name"] = opening({own.soname, other.soname}, "tried == 2");
    if (std::string has_function = probe(); !has_function.empty())
      ways["probe"] = opening({own.soname}, has_function);
    return ways;
  }

  const Api& api;
  Toolkit own, other;
};

} // namespace

TEST_CASE("every way to reach CUDA ends as on its own release, or as with no shim", "[oracle]") {
  int built_for = GENERATE(11, 12, 13), offered = GENERATE(11, 12, 13);
  for (const Api& api : apis) {
    Jobs jobs(api, built_for, offered);
    Strings repaired, unchanged;
    for (const auto& [way, command] : jobs.all()) {
      INFO(jobs.own.soname << " on CUDA " << offered << ", " << way);
      Job job{command, jobs.own.folders, {jobs.other.site}};
      // The plain ways must be served upwards. To refuse them all would be sound too.
      bool must_repair =
          built_for == offered || (built_for < offered && api.stem == "libnvrtc" && way == "table");
      Run run = check_sound(jobs, job, must_repair ? Expect::repaired : Expect::either);
      (run.status == 0 ? repaired : unchanged).push_back(way);

      // With the driver, calls get further before they fail.
      job.environment["LD_LIBRARY_PATH"] = real("driver/cuda-compat");
      check_sound(jobs, job);
      // A job that works without the shim still works.
      job.environment["LD_LIBRARY_PATH"] = join(jobs.own.folders, ":");
      check_sound(jobs, job, Expect::repaired);
    }
    WARN(jobs.own.soname << " on " << offered << ": " << repaired.size() << " repaired"
                         << (unchanged.empty() ? "" : "; refused: ") << join(unchanged, "; "));
  }
}

TEST_CASE("the GPU code of real cuBLAS 13 is read as cuobjdump lists it", "[oracle]") {
  Strings found;
  for (const elf::GpuCode& code : elf::gpu_code_in(Toolkit(13, {"libcublas"}).library).codes)
    found.push_back(code.is_ptx ? cat("ptx", code.architecture, '/', code.ptx_version.major)
                                : cat(code.architecture));
  CHECK(join(found, " ") == "75 80 86 90 100 120 ptx120/9");
}
