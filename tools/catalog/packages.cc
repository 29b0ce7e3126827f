#include "catalog/packages.h"

#include "catalog/releases.h"

#include <map>

namespace cudashim {
namespace {

constexpr Release first_numbered_wheel{11, 7}, last_of_11{11, 8};
// From here on, NVIDIA's system packages have the names that conda's have.
constexpr int first_split_in_systems = 11;
// From this major of its own, a library's system package also names the CUDA major.
constexpr int first_named_for_cuda = 9;

Wheels wheels_of(int cuda) {
  return cuda_release({cuda, Release::any}).wheels;
}

// The folder that holds a wheel's lib and bin.
std::string wheel_root(std::string wheel, bool is_toolkit, int cuda) {
  if (is_toolkit && wheels_of(cuda) == Wheels::one_folder)
    return cat("nvidia/cu", cuda);
  ranges::replace(wheel, '-', '_');
  return wheel.starts_with("nvidia_") ? wheel.replace(wheel.find('_'), 1, "/") : wheel;
}

} // namespace

bool has_package_for_soname(const Family& family) {
  return family.versioning != Versioning::own || family.is(trait::soname_numbers);
}

bool is_wheel_of(const Family& family, const std::string& wheel) {
  return !family.wheel.empty() && (wheel == family.wheel || matches(family.wheel + "-cu??", wheel));
}

const Family* family_of_wheel(const std::string& wheel) {
  auto found =
      ranges::find_if(families(), [&wheel](const Family& one) { return is_wheel_of(one, wheel); });
  return found == families().end() ? nullptr : &*found;
}

std::string soname_of_last(const std::string& stem, const Span& toolkits) {
  Release last = cuda_release(toolkits.last).release;
  return soname_in(stem, {last, last});
}

bool has_build_for(const Family& family, const std::string& soname, int cuda) {
  int major = parse_span(suffix_of(soname)).first.major;
  return ranges::none_of(family.oldest_wheels,
                         [&](const auto& row) { return cuda >= row.first && major < row.second; });
}

std::string wheel_requirement(const Family& family, const std::string& soname, int cuda) {
  bool own = family.versioning == Versioning::own;
  if (!has_package_for_soname(family)) {
    const WheelEndings& endings =
        other_stem_of(soname) == family.stems[0] ? family.successor.wheels : family.wheels;
    auto row = ranges::find(endings, cuda, &WheelEndings::value_type::first);
    return row == endings.end() ? "" : family.wheel + row->second;
  }
  bool has_suffix = own || wheels_of(cuda) == Wheels::suffixed;
  int major = parse_span(suffix_of(soname)).first.major;
  if (family.wheel.empty() || wheels_of(cuda) == Wheels::none ||
      !has_build_for(family, soname, cuda))
    return "";
  std::string pin = own || !has_suffix ? cat("==", major, ".*") : "";
  // The last wheel of a major does not have a soname that ended before it.
  if (Release last = releases_of(soname).last;
      !own && last < (cuda == last_of_11.major ? last_of_11 : Release{cuda, Release::any})) {
    if (!family.is(trait::minor_wheels) || last < first_numbered_wheel)
      return "";
    pin = cat("==", last.major, '.', last.minor, ".*");
  }
  return cat(family.wheel, has_suffix ? cat("-cu", cuda) : "", pin);
}

std::string wheel_requirement(const Tool& tool, int cuda) {
  if (tool.wheel.empty() || cuda < tool.first_wheel)
    return "";
  return wheels_of(cuda) == Wheels::suffixed ? cat(tool.wheel, "-cu", cuda) : tool.wheel;
}

std::string wheel_folder(const Family& family, int cuda) {
  // Only the toolkit's own wheels have lost their suffix.
  bool is_toolkit = family.versioning == Versioning::toolkit ||
                    wheel_requirement(family, family.successor.soname, cuda) == family.wheel;
  return family.wheel_folder.empty() ? wheel_root(family.wheel, is_toolkit, cuda) + "/lib"
                                     : family.wheel_folder;
}

std::string wheel_folder(const Tool& tool, int cuda) {
  return wheel_root(tool.wheel, true, cuda) + "/bin";
}

std::string twin_wheel(const std::string& wheel) {
  size_t at = wheel.rfind("-cu");
  int cuda = at == std::string::npos ? 0 : parse_number(wheel.substr(at + 3)).value_or(0);
  return cuda ? cat(wheel.substr(0, at), "-cu", last_minor(cuda) ? cuda + 1 : cuda - 1) : "";
}

Strings conda_requirements(const Family& family, const Span& releases, int cuda) {
  if (family.conda_package.empty())
    return {};
  // Without a CUDA, conda takes the build for the newest.
  if (family.versioning == Versioning::own) {
    Strings names{
        cat(family.conda_package, releases.known() ? cat('=', releases.first.major) : "")};
    if (Conda kind = cuda_release({cuda, Release::any}).conda; kind != Conda::none)
      names.push_back(cat(kind == Conda::split ? "cuda-version=" : "cudatoolkit=", cuda));
    return names;
  }
  if (!cuda || cuda_release(releases.last).conda == Conda::none)
    return {};
  std::string version =
      cat(cuda, releases.last.minor == Release::any ? "" : cat('.', releases.last.minor));
  if (cuda_release({cuda, Release::any}).conda == Conda::split)
    return {family.conda_package, "cuda-version=" + version};
  return {"cudatoolkit=" + version};
}

Strings conda_requirements(const std::string& package, int cuda) {
  return cuda_release({cuda, Release::any}).conda == Conda::split
             ? Strings{package, cat("cuda-version=", cuda)}
             : Strings{};
}

bool repository_has(const std::string& distribution, const Span& toolkits) {
  constexpr std::pair<std::string_view, Release> oldest[] = {
      {"ubuntu 18.04", {10, 0}}, {"ubuntu 20.04", {11, 0}}, {"ubuntu 22.04", {11, 7}},
      {"ubuntu 24.04", {12, 5}}, {"debian 11", {11, 5}},    {"debian 12", {12, 3}},
      {"debian 13", {13, 0}},    {"r* 8*", {10, 1}},        {"r* 9*", {11, 7}}}; // rhel and rocky
  return ranges::none_of(oldest, [&](const auto& row) {
    return matches(row.first, distribution) && toolkits.last < row.second;
  });
}

std::string system_package(const Family& family, const Span& releases, int cuda, bool for_apt) {
  // The older packages have their CUDA only in the version: 8.9.7.29-1+cuda11.8.
  if (int major = releases.first.major; !family.system_package.empty())
    return major >= first_named_for_cuda
               ? (cuda ? cat(family.system_package, major, "-cuda-", cuda) : "")
           : cuda ? cat(family.system_package, major, for_apt ? "=*+cuda" : "-*.cuda", cuda, ".?")
                  : cat(family.system_package, major);
  if (family.versioning != Versioning::toolkit || !cuda)
    return "";
  bool is_split = cuda >= first_split_in_systems;
  int minor = releases.last.minor;
  if (minor == Release::any)
    minor = is_split ? last_minor(cuda).value_or(releases.first.minor) : releases.first.minor;
  return cat(is_split ? family.conda_package : "cuda-libraries", '-', cuda, '-', minor);
}

const CudaBuild* cuda_build_of(const std::string& framework) {
  // CUDA 12 runs on more drivers and GPUs than 13 does.
  static constexpr CudaBuild table[] = {
      {"torch", "torch", true},
      {"tensorflow", "tensorflow[and-cuda]", true, true, "2.14"},
      {"jaxlib", "jax-cuda12-plugin[with-cuda]", false, true, "0.4.30", "jax"},
      {"onnxruntime", "onnxruntime-gpu", true, false}};
  const CudaBuild* row = ranges::find(table, framework, &CudaBuild::framework);
  return row == std::end(table) ? nullptr : row;
}

std::string system_library_package(const std::string& soname, bool for_apt) {
  // clang-format off
  static const std::map<std::string, std::string> debian{
      {"libnuma.so.1", "libnuma1"}, {"libgomp.so.1", "libgomp1"}, {"libatomic.so.1", "libatomic1"},
      {"libgfortran.so.5", "libgfortran5"}, {"libopenblas.so.0", "libopenblas0"}, {"libz.so.1", "zlib1g"},
      {"libibverbs.so.1", "libibverbs1"}, {"librdmacm.so.1", "librdmacm1"}, {"libsndfile.so.1", "libsndfile1"},
      {"libGL.so.1", "libgl1"}, {"libEGL.so.1", "libegl1"}, {"libOpenGL.so.0", "libopengl0"},
      {"libglib-2.0.so.0", "libglib2.0-0"}, {"libgthread-2.0.so.0", "libglib2.0-0"}, {"libX11.so.6", "libx11-6"},
      {"libXext.so.6", "libxext6"}, {"libXrender.so.1", "libxrender1"}, {"libSM.so.6", "libsm6"}, {"libxcb.so.1", "libxcb1"}};
  // clang-format on
  auto found = debian.find(soname);
  // dnf takes a soname for the package that provides it.
  return found == debian.end() ? "" : for_apt ? found->second : soname + "()(64bit)";
}

} // namespace cudashim
