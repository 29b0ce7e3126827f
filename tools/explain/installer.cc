#include "explain/installer.h"

#include "base/files.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

// The nearest of `folder` and those above it that has `file`, or "".
std::string folder_with(const std::string& file, std::string folder) {
  while (folder.size() > 1 && !is_file(cat(folder, '/', file)))
    folder = dir_name(folder);
  return folder.size() > 1 ? folder : "";
}

// pixi keeps its environments in PROJECT/.pixi/envs.
std::string pixi_manifest(const std::string& prefix) {
  std::string own = dir_name(dir_name(prefix));
  for (const char* name : {"/pixi.toml", "/pyproject.toml"})
    if (base_name(own) == ".pixi" && is_file(dir_name(own) + name))
      return dir_name(own) + name;
  return "";
}

} // namespace

Fix put_on_path(const std::string& program) {
  return put_first("PATH", dir_name(program));
}

Installer::Installer(const Strings& chain, Inventory& inventory)
    : inventory_(inventory), chain_(chain),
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

Installer Installer::of(const Package& package, Inventory& inventory) {
  Installer installer({package.root + (package.is_conda() ? "/bin/" : "/")}, inventory);
  if (package.is_conda())
    installer.conda_prefix_ = package.root;
  return installer;
}

// Where pip will put a wheel: with the requester, or else into the environment. "" if neither
// tells.
std::string Installer::site_packages() const {
  std::string prefix = dir_name(dir_name(python_));
  bool is_environment = prefix.starts_with('/') &&
                        (is_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta"));
  Strings folders = is_environment ? packages_folders_below(prefix) : Strings{};
  bool is_users = is_users_packages_folder(requester_packages_);
  return is_users ? requester_packages_ : folders.empty() ? "" : folders[0];
}

action::Install Installer::plain_pip(const Strings& requirements) const {
  std::string bin = dir_name(python_), prefix = dir_name(bin);
  action::Install install{"pip", python_, requirements};
  if (python_.empty() || same_file(dir_name(find_on_path("pip", inventory_.environment())), bin))
    install.environment.clear();
  else if (!is_file(bin + "/pip") && contains(text_in(prefix + "/pyvenv.cfg", 4096), "\nuv ="))
    install.manager = "uv";
  if (is_file(prefix + "/pyvenv.cfg") || requester_packages_.empty())
    return install;
  if (is_users_packages_folder(requester_packages_))
    install.options.emplace_back("--user");
  // The requester came in this way too, unless it is the distribution's own.
  if (!python_.empty() && !requester_packages_.starts_with("/usr/lib") &&
      !expand_pattern(dir_name(dir_name(real_path(python_))), "lib/python3*/EXTERNALLY-MANAGED")
           .empty())
    install.options.emplace_back("--break-system-packages");
  return install;
}

action::Install Installer::pip(const Strings& requirements) const {
  std::string prefix = dir_name(dir_name(python_)), above = dir_name(prefix);
  auto in_project = [&requirements](const char* manager, const std::string& project) {
    return action::Install{.manager = manager, .requirements = requirements, .project = project};
  };
  if (std::string manifest = pixi_manifest(prefix); !manifest.empty()) {
    action::Install install = in_project("pixi", manifest);
    install.options = {"--pypi"};
    return install;
  }
  if (!is_file(prefix + "/pyvenv.cfg"))
    return plain_pip(requirements);
  for (const char* manager : {"uv", "poetry"})
    if (base_name(prefix) == ".venv" && is_file(cat(above, '/', manager, ".lock")))
      return in_project(manager, above);
  // Poetry's environments are usually in its cache, and then nothing leads back to the project.
  std::string project =
      contains(prefix, "/pypoetry/virtualenvs/") ? folder_with("poetry.lock", real_path(".")) : "";
  return project.empty() ? plain_pip(requirements) : in_project("poetry", project);
}

action::Install Installer::change(const Package& package, const Strings& requirements) const {
  bool is_condas =
      package.is_conda() || (!conda_prefix_.empty() && origin_of(package).installer == "conda");
  return is_condas ? conda_install(conda_prefix_, requirements, inventory_.environment())
                   : pip(requirements);
}

Fix Installer::uninstall(const Package& wheel) const {
  action::Install removal = plain_pip({wheel.name});
  removal.verb = action::Install::Verb::uninstall;
  std::erase(removal.options, "--user");
  return {removal};
}

Fix Installer::replace(const Package& wheel, const std::string& requirement) const {
  action::Install again = plain_pip({requirement});
  again.again = true;
  Fix fix(pip({requirement}));
  // pip knows a package only by its name, so one that is required must seem to stay.
  if (!inventory_.demands_on(wheel).empty())
    return fix;
  if (!std::get<action::Install>(fix.actions[0]).project.empty())
    fix.text = phrase("then take {} out of the project", wheel.name);
  return fix.then(uninstall(wheel)).then(Fix(again));
}

PackageList Installer::askers() const {
  PackageList found;
  for (const std::string& path : chain_)
    if (auto owner =
            packages_folder_of(path).empty() ? std::nullopt : inventory_.packages().owner_of(path);
        owner && ranges::count(found, owner->package.name, &Package::name) == 0)
      found.push_back(owner->package);
  if (!found.empty())
    return found;
  // A framework may open its libraries through ctypes, before it has loaded any file of its own.
  ranges::copy_if(inventory_.own_packages(), std::back_inserter(found), framework_of);
  auto is_idle = [this](const Package& it) {
    return !has_loaded(it, inventory_.surroundings().libraries);
  };
  if (!ranges::all_of(found, is_idle))
    std::erase_if(found, is_idle);
  return found;
}

action::Install conda_install(const std::string& prefix, const Strings& requirements,
                              const Environment& environment) {
  if (std::string manifest = pixi_manifest(prefix); !manifest.empty())
    return {.manager = "pixi", .requirements = requirements, .project = manifest};
  std::string manager = "conda";
  for (const char* other : {"mamba", "micromamba"})
    if (!environment.contains("CONDA_EXE") && find_on_path(manager, environment).empty() &&
        (base_name(value_of(environment, "MAMBA_EXE")) == other ||
         !find_on_path(other, environment).empty()))
      manager = other;
  bool is_active = same_file(value_of(environment, "CONDA_PREFIX"), prefix);
  return {manager, is_active ? "" : prefix, requirements, "conda-forge"};
}

Fix reinstall(const Package& package, Inventory& inventory) {
  std::string prefix = package.is_conda() ? package.root : prefix_of_packages(package.root);
  if (std::string manifest = pixi_manifest(prefix); !manifest.empty())
    return {action::Run{
        {"pixi", "reinstall", "--manifest-path", manifest, "-e", base_name(prefix), package.name}}};
  action::Install install =
      package.is_conda()
          ? conda_install(package.root, {package.requirement()}, inventory.environment())
          : Installer::of(package, inventory).plain_pip({package.requirement()});
  if (package.is_conda())
    install.channel = inventory.packages().channel_of(package);
  install.again = true;
  return {install, !package.is_conda() && contains(package.version, "+")
                       ? "add the index that you took it from"
                       : ""};
}

std::optional<Fix> rebuild(const Package& wheel, Inventory& inventory) {
  Origin origin = origin_of(wheel);
  // An egg does not tell where its source is.
  if (!wheel.record.ends_with(".dist-info") || !origin.is_built_here)
    return std::nullopt;
  action::Install install =
      Installer::of(wheel, inventory)
          .plain_pip({origin.source.empty() ? wheel.requirement() : origin.source});
  install.again = true;
  // With isolation, it would be built against a fresh download. The cache has the old build.
  append(install.options, {"--no-build-isolation", "--no-cache-dir"});
  // The index may also have a ready wheel, which would be the same file again.
  if (origin.source.empty())
    append(install.options, {"--no-binary", wheel.name});
  if (origin.is_editable)
    install.options.emplace_back("-e");
  return Fix(install, origin.source.starts_with("file:")
                          ? "compiles it again; first delete its old build folder"
                          : "builds it again, for what is installed now");
}

} // namespace cudashim
