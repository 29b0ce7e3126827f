#include "explain/install_advice.h"

#include "base/files.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

constexpr int first_with_wheels = 11;
constexpr int first_split_in_conda = 12;
constexpr int first_without_wheel_suffix = 13;

bool runs_in_conda(const Strings& chain) {
  std::string packages = packages_folder_of(chain.front());
  return is_folder(dir_name(dir_name(chain.back())) + "/conda-meta") ||
         (!packages.empty() && is_folder(packages + "/../../../conda-meta"));
}

// Even inside conda, a framework that came with NVIDIA's wheels looks for more of them.
bool takes_wheels(const Strings& chain) {
  std::string packages = packages_folder_of(chain.front());
  if (runs_in_conda(chain))
    return !packages.empty() && is_folder(packages + "/nvidia");
  return !packages.empty() || base_name(chain.back()).starts_with("python");
}

bool has_modules(const Environment& environment) {
  return environment.contains("MODULEPATH");
}

// "sudo apt install", or "" on a system with another package manager.
std::string system_installer() {
  const char* manager = is_file("/usr/bin/apt") ? "apt" : is_file("/usr/bin/dnf") ? "dnf" : nullptr;
  return manager ? cat(in_container() ? "" : "sudo ", manager, " install ") : "";
}

std::string conda_requirement(const Family& family, const Span& releases, int cuda) {
  if (family.versioning == Versioning::own)
    return cat(family.conda_package, releases.known() ? cat('=', releases.first.major) : "");
  if (cuda >= first_split_in_conda)
    return cat(family.conda_package, " cuda-version=", cuda);
  return cat("cudatoolkit=", cuda,
             releases.last.minor == Release::any ? "" : cat('.', releases.last.minor));
}

std::string wheel_requirement(const Family& family, const std::string& soname, int cuda) {
  bool own = family.versioning == Versioning::own;
  bool has_suffix = own || cuda < first_without_wheel_suffix;
  std::string pin =
      own || !has_suffix ? cat("==", parse_span(suffix_of(soname)).first.major, ".*") : "";
  return shell_quote(cat(family.wheel, has_suffix ? cat("-cu", cuda) : "", pin));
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

std::string library_command(const Family& family, const std::string& soname, const Span& releases,
                            int cuda, const Strings& chain, const Environment& environment) {
  bool own = family.versioning == Versioning::own;
  // The packages of the others are not numbered as their sonames are.
  if (own && !has({"cudnn", "nccl", "cutensor", "tensorrt"}, family.id))
    return "";
  if (takes_wheels(chain) && cuda >= first_with_wheels)
    return "pip install " + wheel_requirement(family, soname, cuda);
  if (runs_in_conda(chain) && (cuda || own) && !family.conda_package.empty())
    return "conda install -c conda-forge " + conda_requirement(family, releases, cuda);
  if (has_modules(environment))
    return cat("load one that this lists: module avail ", own ? family.id : "cuda");
  std::string package = system_package(family, releases, cuda);
  if (package.empty() || system_installer().empty())
    return "";
  return cat(in_container() ? "use an nvidia/cuda image of that release, or " : "",
             "from NVIDIA's repository: ", system_installer(), package);
}

} // namespace

std::string how_to_install_library(const std::string& soname, const Span& toolkits,
                                   const Strings& chain, const Environment& environment) {
  const Family* family = family_of(soname);
  if (!family)
    return cat("install the package that has ", base_name(soname),
               ", or add its folder to LD_LIBRARY_PATH");
  Span releases = releases_of(soname);
  if (!releases.known())
    return "install " + family->title;
  if (family->versioning == Versioning::toolkit)
    releases = releases.narrowed(toolkits);
  // A soname that spans majors does not tell which package is meant.
  int cuda = toolkits.first.major == toolkits.last.major ? toolkits.first.major : 0;
  std::string command = library_command(*family, soname, releases, cuda, chain, environment);
  return cat("install ", describe_release(*family, releases),
             command.empty() ? "" : cat(" (", command, ")"));
}

std::string how_to_install_tool(const Tool& tool, const Strings& chain, Inventory& inventory,
                                const std::string& conda_package) {
  int cuda = 0;
  for (const Library& runtime : inventory.versions_of("libcudart.so"))
    cuda = cuda || !runtime.barred.empty() ? cuda : runtime.toolkits.first.major;
  if (takes_wheels(chain) && !tool.wheel.empty() && (!cuda || cuda >= first_with_wheels))
    return cat("pip install ", tool.wheel,
               cuda >= first_without_wheel_suffix ? "" : cat("-cu", cuda ? cuda : 12));
  if (runs_in_conda(chain))
    return cat("conda install -c conda-forge ",
               conda_package.empty() ? tool.conda_package : conda_package);
  if (has_modules(inventory.environment()))
    return "module load cuda";
  return cat(in_container() ? "use an nvidia/cuda devel image, or " : "",
             "install the CUDA Toolkit, and add its bin folder to PATH");
}

std::string how_to_install_compiler(const Strings& chain) {
  if (runs_in_conda(chain))
    return "conda install -c conda-forge gcc";
  return system_installer().empty() ? "install gcc" : system_installer() + "gcc";
}

} // namespace cudashim
