// A job that takes wheels gets a wheel, if one has the file. Otherwise the order is conda, then a
// cluster's modules, then an image or the system's package manager.
#include "explain/install_advice.h"

#include "base/files.h"
#include "inventory/machine.h"
#include "inventory/programs.h"
#include "inventory/python.h"

#include <filesystem>

namespace cudashim {
namespace {

constexpr int first_with_wheels = 11;
constexpr int first_split_in_conda = 12;
constexpr int first_without_wheel_suffix = 13;
constexpr Release first_in_conda_forge{9, 2};
constexpr Release first_numbered_wheel{11, 7};

// Below site-packages: the folder that holds a wheel's lib and bin.
std::string wheel_folder(const std::string& wheel, bool is_toolkit, int cuda) {
  if (is_toolkit && cuda >= first_without_wheel_suffix)
    return cat("nvidia/cu", cuda);
  std::string folder = wheel;
  ranges::replace(folder, '-', '_');
  return folder.starts_with("nvidia_") ? folder.replace(folder.find('_'), 1, "/") : folder;
}

bool has_modules(const Environment& environment) {
  return environment.contains("MODULEPATH");
}

// Nothing on a system with another package manager.
std::optional<action::Install> system_install(const std::string& package) {
  for (const char* manager : {"apt", "dnf"})
    if (!package.empty() && is_file(cat("/usr/bin/", manager)))
      return {{.manager = manager, .requirements = {package}, .with_sudo = !in_container()}};
  return std::nullopt;
}

std::string conda_requirement(const Family& family, const Span& releases, int cuda) {
  if (family.versioning == Versioning::own)
    return cat(family.conda_package, releases.known() ? cat('=', releases.first.major) : "");
  return cat(
      cuda >= first_split_in_conda ? family.conda_package + " cuda-version=" : "cudatoolkit=", cuda,
      releases.last.minor == Release::any ? "" : cat('.', releases.last.minor));
}

// "" if no wheel on PyPI has that soname.
std::string wheel_requirement(const Family& family, const std::string& soname, int cuda) {
  bool own = family.versioning == Versioning::own;
  bool has_suffix = own || cuda < first_without_wheel_suffix;
  int major = parse_span(suffix_of(soname)).first.major;
  if ((family.id == "cudnn" && major < (cuda >= 13 ? 9 : 8)) ||
      (family.id == "tensorrt" && major < 10))
    return "";
  std::string pin = own || !has_suffix ? cat("==", major, ".*") : "";
  // The last wheel of a major does not have a soname that ended before it.
  if (Release last = releases_of(soname).last;
      !own && last < Release{cuda, cuda == 11 ? 8 : Release::any}) {
    if (!has({"nvrtc", "cupti"}, family.id) || last < first_numbered_wheel)
      return "";
    pin = cat("==", last.major, '.', last.minor, ".*");
  }
  return cat(family.wheel, has_suffix ? cat("-cu", cuda) : "", pin);
}

bool is_among_places(const std::string& folder, const loader::Missing& missing) {
  return ranges::any_of(missing.search.places, [&](const loader::Place& place) {
    return std::filesystem::path(place.folder + "/").lexically_normal() == folder + "/";
  });
}

// The name in NVIDIA's repositories for Linux distributions, or "".
std::string system_package(const Family& family, const Span& releases, int cuda) {
  if (family.id == "cudnn")
    return releases.first.major < 9 ? cat("libcudnn", releases.first.major)
           : cuda                   ? cat("libcudnn", releases.first.major, "-cuda-", cuda)
                                    : "";
  if (family.versioning != Versioning::toolkit || !cuda)
    return "";
  int last_minor = cuda == 11 ? 8 : cuda == 12 ? 9 : releases.first.minor;
  return cat(cuda >= 11 ? family.conda_package : "cuda-libraries", '-', cuda, '-',
             releases.last.minor == Release::any ? last_minor : releases.last.minor);
}

} // namespace

Fix put_on_path(const std::string& program) {
  return put_first("PATH", dir_name(program));
}

Installer::Installer(const Strings& chain, Inventory& inventory)
    : inventory_(inventory),
      python_(python_of_job(chain.front(), inventory.surroundings().programs)) {
  std::string packages = packages_folder_of(chain.front());
  // A virtual environment's packages are pip's, whatever its base is.
  if (python_.empty() || !is_file(dir_name(dir_name(python_)) + "/pyvenv.cfg"))
    for (const std::string& file : {chain.back(), dir_name(packages)})
      if (std::string prefix = dir_name(dir_name(file));
          file != "." && is_folder(prefix + "/conda-meta"))
        conda_prefix_ = prefix;
  // Even inside conda, a framework that came with NVIDIA's wheels looks for more of them.
  takes_wheels_ = conda_prefix_.empty()
                      ? !packages.empty() || base_name(chain.back()).starts_with("python")
                      : !packages.empty() && is_folder(packages + "/nvidia");
}

// Where pip will put a wheel. "" outside an environment, where that depends on who may write where.
std::string Installer::site_packages() const {
  std::string prefix = dir_name(dir_name(python_));
  bool is_environment = prefix.starts_with('/') &&
                        (is_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta"));
  Strings folders = is_environment ? packages_folders_below(prefix) : Strings{};
  return folders.empty() ? "" : folders[0];
}

action::Install Installer::pip(const Strings& requirements) const {
  std::string bin = dir_name(python_);
  if (python_.empty() || same_file(dir_name(find_on_path("pip", inventory_.environment())), bin))
    return {"pip", "", requirements};
  bool made_by_uv = !is_file(bin + "/pip") &&
                    contains(read_file(bin + "/../pyvenv.cfg", 4096).value_or(""), "\nuv =");
  return {made_by_uv ? "uv" : "pip", python_, requirements};
}

action::Install conda_install(const std::string& prefix, const Strings& requirements,
                              const Environment& environment) {
  std::string manager = "conda";
  for (const char* other : {"mamba", "micromamba"})
    if (!environment.contains("CONDA_EXE") && find_on_path(manager, environment).empty() &&
        (base_name(value_of(environment, "MAMBA_EXE")) == other ||
         !find_on_path(other, environment).empty()))
      manager = other;
  bool is_active = same_file(value_of(environment, "CONDA_PREFIX"), prefix);
  return {manager, is_active ? "" : prefix, requirements, "conda-forge"};
}

Fix reinstall(const OwnedFile& file, Inventory& inventory) {
  const Package& package = file.package;
  action::Install install =
      package.is_conda()
          ? conda_install(package.root, {package.requirement()}, inventory.environment())
          : Installer({file.path}, inventory).pip({package.requirement()});
  install.channel = file.channel;
  install.again = true;
  return {install};
}

Fixes Installer::library(const loader::Missing& missing, const Span& toolkits) const {
  const Family* family = family_of(missing.name);
  if (!family)
    return {phrase("install the package that has {}, or add its folder to LD_LIBRARY_PATH",
                   base_name(missing.name))};
  Span releases = releases_of(missing.name);
  if (!releases.known())
    return {"install " + family->title};
  bool own = family->versioning == Versioning::own;
  releases = own ? releases : releases.narrowed(toolkits);
  // A soname that spans majors does not tell which package is meant.
  int cuda = toolkits.first.major == toolkits.last.major ? toolkits.first.major : 0;
  std::string wanted = describe_release(*family, releases);
  // The packages of the others are not numbered as their sonames are.
  if (own && !has({"cudnn", "nccl", "cutensor", "tensorrt"}, family->id))
    return {"install " + wanted};
  if (std::string wheel = wheel_requirement(*family, missing.name, cuda);
      takes_wheels_ && cuda >= first_with_wheels && !wheel.empty()) {
    std::string site = site_packages();
    std::string folder =
        cat(site, '/',
            family->id == "tensorrt" ? "tensorrt_libs"
                                     : wheel_folder(family->wheel, !own, cuda) + "/lib");
    Fix fix(pip({wheel}));
    bool will_be_found =
        site.empty() || contains(missing.name, "/") || is_among_places(folder, missing);
    return {will_be_found ? fix : fix.then(put_first("LD_LIBRARY_PATH", folder))};
  }
  if (!conda_prefix_.empty() && !family->conda_package.empty() &&
      (own || (cuda && releases.last >= first_in_conda_forge)))
    return {{conda_install(conda_prefix_, split(conda_requirement(*family, releases, cuda), ' '),
                           inventory_.environment())}};
  if (has_modules(inventory_.environment()))
    return {{action::Run{{"module", "avail", own ? family->id : "cuda"}},
             phrase("then load {} from that list", wanted)}};
  std::optional<action::Install> install = system_install(system_package(*family, releases, cuda));
  if (!install)
    return {"install " + wanted};
  Fixes fixes{{*install, phrase("{}, from NVIDIA's repository", wanted)}};
  if (in_container())
    fixes.insert(fixes.begin(), phrase("use an nvidia/cuda image with {}", wanted));
  return fixes;
}

Fixes Installer::tool(const Tool& tool, WayToUse use, const std::string& conda_package) const {
  for (const OwnedFile& file :
       files_named(tool.name, conda_packages_in(conda_prefix_), {tool.conda_package}))
    if (conda_package.empty() && !is_file(file.path))
      return {reinstall(file, inventory_)};
  int cuda = 0;
  for (const Library& runtime : inventory_.versions_of("libcudart.so"))
    cuda = cuda || !runtime.excluded.empty() ? cuda : runtime.toolkits.first.major;
  cuda = cuda ? cuda : 12;
  // Before CUDA 13, ptxas is the only program in the wheel.
  int first = tool.name == "ptxas" ? first_with_wheels : first_without_wheel_suffix;
  if (takes_wheels_ && !tool.wheel.empty() && cuda >= first) {
    Fix fix(pip({cat(tool.wheel, cuda >= first_without_wheel_suffix ? "" : cat("-cu", cuda))}));
    std::string site = site_packages();
    return {use && !site.empty() ? fix.then(use(cat(site, '/', wheel_folder(tool.wheel, true, cuda),
                                                    "/bin/", tool.name)))
                                 : fix};
  }
  if (!conda_prefix_.empty())
    return {
        {conda_install(conda_prefix_, {conda_package.empty() ? tool.conda_package : conda_package},
                       inventory_.environment())}};
  if (has_modules(inventory_.environment()))
    return {{action::Run{{"module", "load", "cuda"}}}};
  Fixes fixes{"install the CUDA Toolkit, and add its bin folder to PATH"};
  if (in_container())
    fixes.insert(fixes.begin(), "use an nvidia/cuda devel image");
  return fixes;
}

Fix Installer::compiler() const {
  std::optional<action::Install> install =
      conda_prefix_.empty() ? system_install("gcc")
                            : conda_install(conda_prefix_, {"gcc"}, inventory_.environment());
  return install ? Fix(*install) : Fix("install gcc");
}

} // namespace cudashim
