// How to get a library or tool that is not installed. A job that takes wheels gets a wheel, if one
// has the file. Otherwise the order is conda, then a cluster's modules, then an image or the
// system's package manager, and last a folder of the user's own.
#include "base/files.h"
#include "catalog/gpu_builds.h"
#include "catalog/packages.h"
#include "explain/installer.h"
#include "inventory/machine.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

// Nothing on a system with another package manager.
std::optional<action::Install> system_install(const std::string& package) {
  for (const char* manager : {"apt", "dnf"})
    if (!package.empty() && is_file(cat("/usr/bin/", manager)))
      return {{.manager = manager, .requirements = {package}, .with_sudo = !in_container()}};
  return std::nullopt;
}

// "ubuntu 22.04".
std::string distribution() {
  std::string text = text_in("/etc/os-release", 4096);
  std::erase(text, '"');
  Environment facts = parse_environment(split(text, '\n'));
  return cat(value_of(facts, "ID"), ' ', value_of(facts, "VERSION_ID"));
}

// conda's "cudnn=8" as a requirement.
Requirement as_requirement(std::string text) {
  if (size_t sign = text.find_first_of("<>="); sign != std::string::npos)
    text.insert(sign, " ");
  return parse_conda_requirement(text).value_or(Requirement{});
}

} // namespace

std::string last_release_for_gpu(const Family& family) {
  constexpr int volta = 70;
  std::string last = newest_for_gpu(family, volta);
  return !last.empty() && has_gpu_before_turing() ? last : "";
}

// The CUDA major of the environment's frameworks, or else of its libraries. 0 if they do not tell.
int Installer::cuda_of_environment() const {
  int cuda = 0;
  for (const Package& package : inventory_.own_packages()) {
    int major = framework_of(package) ? cuda_of(package, inventory_.packages()).first.major : 0;
    if (major && cuda && major != cuda)
      return 0;
    cuda = std::max(cuda, major);
  }
  for (const char* stem : {"libcudart.so", "libcublas.so"})
    for (const Library& library : inventory_.versions_of(stem))
      cuda = cuda || !library.excluded.empty() ? cuda : library.toolkits.first.major;
  return cuda;
}

// conda would solve a clash by changing or removing other packages. Returns the installed one that
// is in the way, or "".
std::string Installer::harmed_in_conda(const Strings& requirements) const {
  const PackageList& installed = inventory_.packages().conda_packages_in(conda_prefix_);
  for (const std::string& text : requirements) {
    Requirement wanted = as_requirement(text);
    for (const std::string& name :
         {wanted.name, std::string(wanted.name == "cudatoolkit"    ? "cuda-version"
                                   : wanted.name == "cuda-version" ? "cudatoolkit"
                                                                   : "")})
      if (const Package* other = installed_as(name, true, installed);
          other && !wanted.allows(other->version))
        return other->title();
  }
  return "";
}

Fix Installer::conda_beside(const Strings& requirements, const std::string& why) const {
  std::string name = join(requirements, "-");
  ranges::replace(name, '=', '-');
  action::Install install =
      conda_install(side_folder(name), requirements, inventory_.environment());
  install.verb = action::Install::Verb::create;
  return Fix(install, why).then(put_first("LD_LIBRARY_PATH", side_folder(name) + "/lib"));
}

// A soname that spans majors does not tell which package is meant.
int Installer::cuda_for(const std::string& soname, const Span& toolkits) const {
  if (toolkits.known() && toolkits.first.major == toolkits.last.major)
    return toolkits.first.major;
  int usual = cuda_of_environment();
  return usual && toolkits.overlaps(parse_span(cat(usual))) &&
                 has_build_for(*family_of(soname), soname, usual)
             ? usual
             : 0;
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
  bool own = family->versioning == Versioning::own;
  releases = own ? releases : releases.narrowed(toolkits);
  int cuda = cuda_for(missing.name, toolkits);
  if (suffix_of(missing.name).empty())
    return {"install " + family->title};
  if (std::optional<Fix> fix = wheel_for(missing, *family, cuda))
    return {*fix};
  std::string wanted = releases.known() ? describe_release(*family, releases) : family->title;
  Strings names = has_package_for_soname(*family) && releases.known()
                      ? conda_requirements(*family, releases, cuda)
                      : Strings{};
  if (std::string last = last_release_for_gpu(*family);
      !names.empty() && releases.overlaps(parse_span(last)) && !last.empty())
    names[0] = cat(family->conda_package, '=', last);
  if (!conda_prefix_.empty() && !names.empty()) {
    std::string harmed = harmed_in_conda(names);
    return {harmed.empty()
                ? Fix(conda_install(conda_prefix_, names, inventory_.environment()))
                : conda_beside(names, phrase("goes beside the environment, to keep {}", harmed))};
  }
  Fixes fixes;
  bool has_modules = inventory_.environment().contains("MODULEPATH");
  std::optional<action::Install> install =
      system_install(system_package(*family, releases, cuda, is_file("/usr/bin/apt")));
  bool is_in_repository = install && repository_has(distribution(), own ? toolkits : releases);
  if (has_modules)
    fixes.emplace_back(action::Run{{"module", "avail", own ? family->id : "cuda"}},
                       phrase("then load {} from that list", wanted));
  else if (install && in_container())
    fixes.emplace_back(phrase("use an nvidia/cuda image with {}", wanted));
  if (is_in_repository && !has_modules) {
    fixes.emplace_back(*install, phrase("{}, from NVIDIA's repository", wanted));
    return fixes;
  }
  if (std::optional<Requirement> wheel =
          parse_requirement(wheel_requirement(*family, missing.name, cuda)))
    fixes.push_back(wheels_beside({*wheel}, *family, cuda, "needs no root"));
  else if (!names.empty())
    fixes.push_back(conda_beside(names, "needs no root"));
  return fixes.empty() ? Fixes{"install " + wanted} : fixes;
}

Fixes Installer::newer_library(const std::string& path, const std::string& least) const {
  const Family* family = family_of(path);
  std::optional<OwnedFile> owner = inventory_.packages().owner_of(path);
  if (!family || family->versioning == Versioning::driver)
    return {};
  // The system's copy stands in for one that the job's own environment should have.
  if (int cuda = toolkits_of(path).first.major; !owner && !least.empty() && cuda) {
    std::string versions = cat(">=", least, ",<", cuda + 1);
    const loader::Search nowhere;
    if (std::optional<Requirement> wheel =
            parse_requirement(wheel_requirement(*family, base_name(path), cuda));
        wheel && takes_wheels_)
      return {wheels({{wheel->name, versions}}, *family, cuda, &nowhere)};
    if (!conda_prefix_.empty())
      return {{conda_install(conda_prefix_, {family->conda_package + versions},
                             inventory_.environment())}};
  }
  if (!owner)
    return {};
  const Package& package = owner->package;
  std::string major = split(package.version + '.', '.')[0];
  Requirement wanted{package.name, cat(least.empty() ? ">" + package.version : ">=" + least, ",<",
                                       parse_number(major).value_or(Release::any) + 1)};
  if (package.is_conda())
    return {{conda_install(package.root, {wanted.text()}, inventory_.environment())}};
  int cuda = cuda_of(package, inventory_.packages()).narrowed(toolkits_of(path)).first.major;
  if (!is_wheel_of(*family, package.name))
    return {};
  return {wheels({wanted}, *family, cuda ? cuda : inventory_.library_at(path).toolkits.first.major,
                 nullptr)};
}

Fixes Installer::tool(const Tool& tool, WayToUse use, const std::string& conda_package) const {
  Packages& packages = inventory_.packages();
  for (const OwnedFile& file : packages.files_named(
           tool.name, packages.conda_packages_in(conda_prefix_), {tool.conda_package}))
    if (conda_package.empty() && !is_file(file.path))
      return {reinstall(file.package, inventory_)};
  int cuda = cuda_of_environment();
  cuda = cuda ? cuda : usual_cuda;
  Strings names =
      conda_requirements(conda_package.empty() ? tool.conda_package : conda_package, cuda);
  bool conda_has_it = !conda_prefix_.empty() && !names.empty() && harmed_in_conda(names).empty();
  std::string wheel = wheel_requirement(tool, cuda);
  if (conda_has_it && (!takes_wheels_ || wheel.empty()))
    return {{conda_install(conda_prefix_, names, inventory_.environment())}};
  if (!wheel.empty() && (takes_wheels_ || !requester_packages_.empty())) {
    Fix fix(pip({wheel}));
    std::string site = site_packages();
    return {use && !site.empty()
                ? fix.then(use(cat(site, '/', wheel_folder(tool, cuda), '/', tool.name)))
                : fix};
  }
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
