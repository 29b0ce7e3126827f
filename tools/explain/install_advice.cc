// A job that takes wheels gets a wheel, if one has the file. Otherwise the order is conda, then a
// cluster's modules, then an image or the system's package manager.
#include "explain/install_advice.h"

#include "base/files.h"
#include "catalog/packages.h"
#include "inventory/machine.h"
#include "inventory/programs.h"
#include "inventory/requirements.h"

namespace cudashim {
namespace {

// Nothing on a system with another package manager.
std::optional<action::Install> system_install(const std::string& package) {
  for (const char* manager : {"apt", "dnf"})
    if (!package.empty() && is_file(cat("/usr/bin/", manager)))
      return {{.manager = manager, .requirements = {package}, .with_sudo = !in_container()}};
  return std::nullopt;
}

} // namespace

Fix put_on_path(const std::string& program) {
  return put_first("PATH", dir_name(program));
}

Installer::Installer(const Strings& chain, Inventory& inventory)
    : inventory_(inventory),
      python_(python_of_job(chain.front(), inventory.surroundings().programs)) {
  const std::string& packages = requester_packages_ = packages_folder_of(chain.front());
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
  bool made_by_uv =
      !is_file(bin + "/pip") && contains(text_in(bin + "/../pyvenv.cfg", 4096), "\nuv =");
  return {made_by_uv ? "uv" : "pip", python_, requirements};
}

// The installed package that `wheel` would replace or overwrite, if that takes a library away from
// another package. Otherwise "".
std::string Installer::harmed_by(const std::string& wheel, const Family& family, int cuda) const {
  std::string site = site_packages().empty() ? requester_packages_ : site_packages();
  Packages& packages = inventory_.packages();
  const PackageList& installed = packages.wheels_in(site);
  Requirement wanted = *parse_requirement(wheel);
  for (const Package& package : installed) {
    if (!package.name.starts_with(family.wheel) ||
        (package.name == wanted.name && wanted.allows(package.version)))
      continue;
    auto is_required = [&](const Package& other) {
      return ranges::count(packages.requirements_of(other), package.name, &Requirement::name) > 0;
    };
    // A wheel for another CUDA major has the same files if the family numbers its own releases.
    auto is_in_the_way = [folder = cat(package.root, '/', wheel_folder(family, cuda))](
                             const std::string& path) { return dir_name(path) == folder; };
    if (package.name == wanted.name
            ? family.versioning == Versioning::own || ranges::any_of(installed, is_required)
            : family.versioning == Versioning::own &&
                  ranges::any_of(packages.libraries_of(package), is_in_the_way))
      return cat(package.name, ' ', package.version);
  }
  return "";
}

Fix Installer::beside(const std::string& wheel, const Family& family, int cuda,
                      const std::string& harmed) const {
  std::string home = value_of(inventory_.environment(), "HOME"), name = wheel;
  std::erase_if(name, [](char c) { return c == '*'; });
  if (size_t sign = name.find("=="); sign != std::string::npos)
    name.replace(sign, 2, "-");
  action::Install install = pip({wheel});
  install.target =
      cat(home.starts_with('/') ? home + "/.local/lib" : absolute_path("cuda-libraries"), '/',
          name.substr(0, name.find_last_not_of('.') + 1));
  return Fix(install, phrase("goes beside the environment, to keep {}", harmed))
      .then(put_first("LD_LIBRARY_PATH", cat(install.target, '/', wheel_folder(family, cuda))));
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
  install.channel = package.is_conda() ? inventory.packages().channel_of(package) : "";
  install.again = true;
  return {install};
}

Fixes Installer::library(const loader::Missing& missing, const Span& toolkits) const {
  const Family* family = family_of(missing.name);
  if (std::optional<action::Install> install =
          system_install(system_library_package(missing.name, is_file("/usr/bin/apt"))))
    return {{*install}};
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
  if (!has_package_for_soname(*family))
    return {"install " + wanted};
  if (std::string wheel = wheel_requirement(*family, missing.name, cuda);
      takes_wheels_ && !wheel.empty()) {
    std::string site = site_packages(), folder = cat(site, '/', wheel_folder(*family, cuda));
    if (std::string harmed = harmed_by(wheel, *family, cuda); !harmed.empty())
      return {beside(wheel, *family, cuda, harmed)};
    Fix fix(pip({wheel}));
    bool will_be_found =
        site.empty() || contains(missing.name, "/") || missing.search.includes(folder);
    return {will_be_found ? fix : fix.then(put_first("LD_LIBRARY_PATH", folder))};
  }
  if (Strings names = conda_requirements(*family, releases, cuda);
      !conda_prefix_.empty() && !names.empty())
    return {{conda_install(conda_prefix_, names, inventory_.environment())}};
  if (inventory_.environment().contains("MODULEPATH"))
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
  for (const OwnedFile& file : inventory_.packages().files_named(
           tool.name, inventory_.packages().conda_packages_in(conda_prefix_), {tool.conda_package}))
    if (conda_package.empty() && !is_file(file.path))
      return {reinstall(file, inventory_)};
  int cuda = 0;
  for (const Library& runtime : inventory_.versions_of("libcudart.so"))
    cuda = cuda || !runtime.excluded.empty() ? cuda : runtime.toolkits.first.major;
  cuda = cuda ? cuda : usual_cuda;
  if (std::string wheel = wheel_requirement(tool, cuda); takes_wheels_ && !wheel.empty()) {
    Fix fix(pip({wheel}));
    std::string site = site_packages();
    return {use && !site.empty()
                ? fix.then(use(cat(site, '/', wheel_folder(tool, cuda), '/', tool.name)))
                : fix};
  }
  if (!conda_prefix_.empty())
    return {
        {conda_install(conda_prefix_, {conda_package.empty() ? tool.conda_package : conda_package},
                       inventory_.environment())}};
  if (inventory_.environment().contains("MODULEPATH"))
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
