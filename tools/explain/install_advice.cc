#include "explain/install_advice.h"

#include "base/files.h"
#include "explain/conda_owner.h"
#include "explain/finding.h"
#include "explain/launch.h"
#include "inventory/machine.h"

#include <filesystem>

namespace cudashim {
namespace {

constexpr int first_with_wheels = 11;
constexpr int first_split_in_conda = 12;
constexpr int first_without_wheel_suffix = 13;
constexpr Release first_in_conda_forge{9, 2};
constexpr Release first_numbered_wheel{11, 7};

// The interpreter whose environment is to get a wheel, or "".
std::string python_of(const Strings& chain, const Inventory& inventory) {
  if (std::string owner = python_owning(chain.front()); !owner.empty())
    return owner;
  for (const std::string& program : inventory.surroundings().programs) {
    if (base_name(program).starts_with("python"))
      return program;
    if (is_file(dir_name(dir_name(program)) + "/pyvenv.cfg"))
      return dir_name(program) + "/python";
  }
  return "";
}

// Where pip will put a wheel. "" outside an environment, where that depends on who may write where.
std::string packages_for_wheels(const Strings& chain, const Inventory& inventory) {
  std::string prefix = dir_name(dir_name(python_of(chain, inventory)));
  bool is_environment = prefix.starts_with('/') &&
                        (is_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta"));
  Strings folders = is_environment ? packages_folders_below(prefix) : Strings{};
  return folders.empty() ? "" : folders[0];
}

// Below site-packages: the folder that holds a wheel's lib and bin.
std::string wheel_folder(const std::string& wheel, bool is_toolkit, int cuda) {
  if (is_toolkit && cuda >= first_without_wheel_suffix)
    return cat("nvidia/cu", cuda);
  std::string folder = wheel;
  ranges::replace(folder, '-', '_');
  return folder.starts_with("nvidia_") ? folder.replace(folder.find('_'), 1, "/") : folder;
}

// Even inside conda, a framework that came with NVIDIA's wheels looks for more of them.
bool takes_wheels(const Strings& chain, const Inventory& inventory) {
  std::string packages = packages_folder_of(chain.front());
  if (!conda_prefix(chain, inventory).empty())
    return !packages.empty() && is_folder(packages + "/nvidia");
  return !packages.empty() || base_name(chain.back()).starts_with("python");
}

bool has_modules(const Environment& environment) {
  return environment.contains("MODULEPATH");
}

// "sudo apt install", or "" on a system with another package manager.
std::string system_installer() {
  const char* manager = is_file("/usr/bin/apt") ? "apt" : is_file("/usr/bin/dnf") ? "dnf" : nullptr;
  return manager ? phrase("{}{} install ", in_container() ? "" : "sudo ", manager) : "";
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
  return shell_quote(cat(family.wheel, has_suffix ? cat("-cu", cuda) : "", pin));
}

// What must follow pip, unless the requester looks into that wheel by itself.
std::string then_export_wheel(const Family& family, int cuda, const loader::Missing& missing,
                              const std::string& packages) {
  std::string folder =
      family.id == "tensorrt"
          ? "/tensorrt_libs"
          : cat('/', wheel_folder(family.wheel, family.versioning == Versioning::toolkit, cuda),
                "/lib");
  const auto& places = missing.search.places;
  bool is_searched = ranges::any_of(places, [&](const loader::Place& place) {
    return std::filesystem::path(place.folder + "/").lexically_normal() == packages + folder + "/";
  });
  return is_searched || packages.empty() || contains(missing.name, "/")
             ? ""
             : " && " + export_first("LD_LIBRARY_PATH", packages + folder);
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

std::string library_command(const Family& family, const loader::Missing& missing,
                            const Span& releases, int cuda, const Strings& chain,
                            const Inventory& inventory) {
  const Environment& environment = inventory.environment();
  bool own = family.versioning == Versioning::own;
  // The packages of the others are not numbered as their sonames are.
  if (own && !has({"cudnn", "nccl", "cutensor", "tensorrt"}, family.id))
    return "";
  if (std::string wheel = wheel_requirement(family, missing.name, cuda);
      takes_wheels(chain, inventory) && cuda >= first_with_wheels && !wheel.empty())
    return cat(pip_install(chain, inventory), ' ', wheel,
               then_export_wheel(family, cuda, missing, packages_for_wheels(chain, inventory)));
  if (std::string prefix = conda_prefix(chain, inventory);
      !prefix.empty() && !family.conda_package.empty() &&
      (own || (cuda && releases.last >= first_in_conda_forge)))
    return cat(conda_install(prefix, environment), ' ', conda_requirement(family, releases, cuda));
  if (has_modules(environment))
    return phrase("load one that this lists: module avail {}", own ? family.id : "cuda");
  std::string package = system_package(family, releases, cuda);
  if (package.empty() || system_installer().empty())
    return "";
  return phrase("{}from NVIDIA's repository: {}{}",
                in_container() ? "use an nvidia/cuda image of that release, or " : "",
                system_installer(), package);
}

} // namespace

std::string pip_install(const Strings& chain, const Inventory& inventory) {
  std::string python = python_of(chain, inventory), bin = dir_name(python);
  if (python.empty() || same_file(dir_name(find_on_path("pip", inventory.environment())), bin))
    return "pip install";
  bool is_uvs = !is_file(bin + "/pip") &&
                contains(read_file(bin + "/../pyvenv.cfg", 4096).value_or(""), "\nuv =");
  return is_uvs ? "uv pip install -p " + shell_quote(python)
                : shell_quote(python) + " -m pip install";
}

std::string conda_prefix(const Strings& chain, const Inventory& inventory) {
  std::string python = python_of(chain, inventory), packages = packages_folder_of(chain.front());
  // A virtual environment's packages are pip's, whatever its base is.
  if (!python.empty() && is_file(dir_name(dir_name(python)) + "/pyvenv.cfg"))
    return "";
  if (std::string prefix = dir_name(dir_name(dir_name(packages)));
      !packages.empty() && is_folder(prefix + "/conda-meta"))
    return prefix;
  std::string prefix = dir_name(dir_name(chain.back()));
  return is_folder(prefix + "/conda-meta") ? prefix : "";
}

std::string conda_install(const std::string& prefix, const Environment& environment,
                          const std::string& channel) {
  std::string manager = "conda";
  for (const char* other : {"mamba", "micromamba"})
    if (!environment.contains("CONDA_EXE") && find_on_path(manager, environment).empty() &&
        (base_name(value_of(environment, "MAMBA_EXE")) == other ||
         !find_on_path(other, environment).empty()))
      manager = other;
  bool is_active = same_file(value_of(environment, "CONDA_PREFIX"), prefix);
  return phrase("{} install{} -c {}", manager, is_active ? "" : " -p " + shell_quote(prefix),
                shell_quote(channel));
}

std::string how_to_install_library(const loader::Missing& missing, const Span& toolkits,
                                   const Strings& chain, const Inventory& inventory) {
  const std::string& soname = missing.name;
  const Family* family = family_of(soname);
  if (!family)
    return phrase("install the package that has {}, or add its folder to LD_LIBRARY_PATH",
                  base_name(soname));
  Span releases = releases_of(soname);
  if (!releases.known())
    return "install " + family->title;
  if (family->versioning == Versioning::toolkit)
    releases = releases.narrowed(toolkits);
  // A soname that spans majors does not tell which package is meant.
  int cuda = toolkits.first.major == toolkits.last.major ? toolkits.first.major : 0;
  std::string command = library_command(*family, missing, releases, cuda, chain, inventory);
  return phrase("install {}{}", describe_release(*family, releases),
                command.empty() ? "" : cat(" (", command, ")"));
}

std::string how_to_install_tool(const Tool& tool, const Strings& chain, Inventory& inventory,
                                WayToUse use, const std::string& conda_package) {
  if (auto owner =
          find_conda_owner(conda_prefix(chain, inventory), tool.name, {tool.conda_package});
      owner && conda_package.empty() && !ranges::all_of(owner->paths, is_file))
    return owner->reinstall(inventory.environment());
  int cuda = 0;
  for (const Library& runtime : inventory.versions_of("libcudart.so"))
    cuda = cuda || !runtime.excluded.empty() ? cuda : runtime.toolkits.first.major;
  cuda = cuda ? cuda : 12;
  // Before CUDA 13, ptxas is the only program in the wheel.
  int first = tool.name == "ptxas" ? first_with_wheels : first_without_wheel_suffix;
  if (takes_wheels(chain, inventory) && !tool.wheel.empty() && cuda >= first) {
    std::string packages = packages_for_wheels(chain, inventory);
    std::string path = cat(packages, '/', wheel_folder(tool.wheel, true, cuda), "/bin/", tool.name);
    return cat(pip_install(chain, inventory), ' ', tool.wheel,
               cuda >= first_without_wheel_suffix ? "" : cat("-cu", cuda),
               use && !packages.empty() ? " && " + use(path) : "");
  }
  if (std::string prefix = conda_prefix(chain, inventory); !prefix.empty())
    return cat(conda_install(prefix, inventory.environment()), ' ',
               conda_package.empty() ? tool.conda_package : conda_package);
  if (has_modules(inventory.environment()))
    return "module load cuda";
  return phrase("{}install the CUDA Toolkit, and add its bin folder to PATH",
                in_container() ? "use an nvidia/cuda devel image, or " : "");
}

std::string put_on_path(const std::string& program) {
  return export_first("PATH", dir_name(program));
}

std::string how_to_install_compiler(const Strings& chain, const Inventory& inventory) {
  if (std::string prefix = conda_prefix(chain, inventory); !prefix.empty())
    return conda_install(prefix, inventory.environment()) + " gcc";
  return system_installer().empty() ? "install gcc" : system_installer() + "gcc";
}

} // namespace cudashim
