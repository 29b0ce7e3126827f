// A model of the linker's search for -l. It runs on the linker's own arguments, in which gcc has
// already put LIBRARY_PATH and its own folders. lld and mold end without exit handlers, so for them
// it runs on those of collect2 or clang. A folder that may be searched counts as searched, so a
// library that the model misses is really missing.
#include "explain/builds.h"

#include "base/arch.h"
#include "base/files.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "shim/shared/build_steps.h"

#include <filesystem>

namespace cudashim {
namespace {

// "libcublas_static.a" belongs to cuBLAS.
const Family* family_for_link(const std::string& file) {
  std::string stem = file.substr(0, std::min(file.find('.'), file.find("_static")));
  return family_of(stem == "libcudadevrt" ? "libcudart.so" : stem + ".so");
}

// For each -l of CUDA's, the files that would serve.
std::vector<Strings> cuda_libraries_linked(const Strings& arguments) {
  std::vector<Strings> wanted;
  std::vector<bool> is_static{false};
  for (size_t at = 0; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    if (has({"-Bstatic", "-static", "--static", "-dn", "-non_shared"}, argument))
      is_static.back() = true;
    else if (has({"-Bdynamic", "-dy", "-call_shared"}, argument))
      is_static.back() = false;
    else if (argument == "--push-state")
      is_static.push_back(is_static.back());
    else if (argument == "--pop-state" && is_static.size() > 1)
      is_static.pop_back();
    if (!argument.starts_with("-l"))
      continue;
    std::string name =
        argument == "-l" && at + 1 < arguments.size() ? arguments[at + 1] : argument.substr(2);
    Strings files{cat("lib", name, ".so"), cat("lib", name, ".a")};
    if (name.starts_with(':'))
      files = {name.substr(1)};
    else if (is_static.back() || contains(name, "_static") || name == "cudadevrt")
      ranges::reverse(files);
    if (is_static.back())
      files.resize(1);
    if (family_for_link(files[0]) && ranges::count(wanted, files) == 0)
      wanted.push_back(files);
  }
  return wanted;
}

Strings linker_folders(const FailedStep& step, const Environment& environment) {
  Strings roots = option_values(step.arguments, {"--sysroot"}), folders;
  std::string root = roots.empty() || roots.back() == "/" ? "" : roots.back();
  for (const std::string& folder : option_values(step.arguments, {"-L", "--library-path"}))
    add_unique(folders, folder.starts_with('=') ? root + folder.substr(1) : step.file(folder));
  bool is_driver = build_step_of(base_name(step.path)) == BuildStep::compiler;
  for (const std::string& folder :
       split(is_driver ? value_of(environment, "LIBRARY_PATH") : "", ':'))
    add_unique(folders, step.file(folder));
  // Only GNU ld looks in /usr/local by itself.
  Strings prefixes{root, root + "/usr"}, chosen = option_values(step.arguments, {"-fuse-ld"});
  if ((chosen.empty() || chosen.back() == "bfd") && !step.path.ends_with("gold"))
    prefixes.push_back(root + "/usr/local");
  if (!step.path.starts_with("/usr/") && base_name(dir_name(step.path)) == "bin")
    prefixes.push_back(dir_name(dir_name(step.path)));
  for (const std::string& prefix : prefixes)
    for (const char* inner : {"/lib/" CUDASHIM_TRIPLET, "/lib64", "/lib"})
      add_unique(folders, prefix + inner);
  return folders;
}

// The linker passes over a file for another processor.
std::string linkable_in(const std::string& folder, const Strings& files) {
  for (const std::string& file : files)
    if (std::string path = cat(folder, '/', file);
        is_file(path) && elf::read(path).state != elf::State::wrong_architecture)
      return path;
  return "";
}

// The root of the toolkit that a folder such as ROOT/lib64/stubs is meant to lie in.
std::string root_behind(const std::string& folder) {
  std::string root = std::filesystem::path(folder + "/").lexically_normal().parent_path();
  while (has({"stubs", "lib", "lib64"}, base_name(root)))
    root = dir_name(root);
  return root;
}

// Where the toolkits that the build names really have their libraries.
Strings folders_meant(const Strings& searched, const Environment& environment) {
  Strings roots, folders;
  for (const std::string& folder : searched)
    if (std::string root = root_behind(folder); root != "/" && root != "/usr")
      add_unique(roots, root);
  if (std::string home = value_of(environment, "CUDA_HOME"); is_folder(home))
    add_unique(roots, absolute_path(home));
  for (const std::string& root : roots)
    for (const char* pattern : {"lib64", "lib", "targets/*/lib"})
      append(folders, expand_pattern(root, pattern));
  return folders;
}

// That of the nvcc or the runtime in the first toolkit that the build names.
Span major_of_build(const Strings& meant) {
  for (const std::string& folder : meant) {
    Span release = release_of_tool(dir_name(folder) + "/bin/nvcc");
    for (const std::string& runtime : expand_pattern(folder, "libcudart.so.*"))
      release = release.known() ? release : toolkits_of(runtime);
    if (release.known())
      return release.whole_majors();
  }
  return {};
}

// A folder such as /usr/lib must not be added to a build's search: with conda's compilers, the
// system's C library would then be linked too.
bool is_shared_with_system(const std::string& folder) {
  return is_file(folder + "/libc.so.6");
}

Cause needs_dev_link(const std::string& file, const std::string& library, const Strings& searched,
                     const std::string& variable, const Environment& environment) {
  std::string own = dir_name(library);
  bool keep_out = is_shared_with_system(own) && !has_file(searched, own);
  // Each folder gets its own place, so that two CUDA majors never share one.
  std::string folder =
      folder_for_links(keep_out ? "" : own, "cuda-links-" + digest(own).substr(0, 8), environment);
  folder = folder.empty() ? absolute_path("cuda-links") : folder;
  Fix fix(action::Link{library, cat(folder, '/', file), true, folder != own});
  return {CauseId::missing_dev_link,
          {"a link needs the name {wanted}, and there is only {file}", file, library},
          {has_file(searched, folder) ? fix : fix.then(put_first(variable, folder))}};
}

Cause outside_of_search(const std::string& path, const Strings& searched,
                        const std::string& variable, const Environment& environment) {
  std::string folder = dir_name(path);
  Cause cause(CauseId::not_on_path, {"{file} is in a folder that the build does not search", path},
              {put_first(variable, folder)});
  if (is_shared_with_system(folder))
    cause.fixes = needs_dev_link(base_name(path), path, searched, variable, environment).fixes;
  if (base_name(folder) == "stubs")
    cause.fixes[0].text = "a stub serves to link; keep it off LD_LIBRARY_PATH";
  return cause;
}

Fixes install_for_link(const std::string& file, const Family& family, const Span& major,
                       const Strings& chain, Inventory& inventory) {
  Installer installer(chain, inventory);
  std::string prefix = installer.conda_prefix().empty()
                           ? value_of(inventory.environment(), "CONDA_PREFIX")
                           : installer.conda_prefix();
  bool is_driver = family.versioning == Versioning::driver;
  if (is_driver && stem_of(file) != "libcuda")
    return {"install the CUDA Toolkit's development files, which have a stub of it"};
  if (prefix.empty() || (!is_driver && family.conda_package.empty()) || major.last.major < 12)
    return {is_driver ? "install the CUDA Toolkit's development files, which have a stub of it"
                      : phrase("install the development files of {}", family.title)};
  Strings packages{is_driver                              ? "cuda-driver-dev"
                   : family.versioning == Versioning::own ? family.conda_package
                   : file.ends_with(".a")                 ? family.conda_package + "-static"
                                                          : family.conda_package + "-dev"};
  if (major.known())
    packages.push_back(cat("cuda-version=", major.first.major));
  return {{conda_install(prefix, packages, inventory.environment())}};
}

// Such as the lib64 of a toolkit that has only lib. `file` is the library that the build should
// get.
Message absent_folder(const std::string& file, const Strings& searched) {
  std::string root = root_behind(dir_name(file));
  for (const std::string& folder :
       root.size() > 1 && !root.ends_with("/usr") ? searched : Strings{})
    if (root_behind(folder) == root && !is_folder(folder))
      return {"the build looks in {absent_folder}, which does not exist", folder};
  return {};
}

} // namespace

Cause absent_for_link(const Strings& files, const Strings& searched, const std::string& variable,
                      const Strings& chain, Inventory& inventory) {
  const Environment& environment = inventory.environment();
  const std::string& file = files[0];
  const Family& family = *family_for_link(file);
  bool is_driver = family.versioning == Versioning::driver;
  // Within a folder, the name itself is best. The stub of another library than the driver would
  // link as well, but the real one is needed anyway.
  auto look_in = [&](const Strings& folders) -> std::optional<Cause> {
    for (const std::string& folder : folders)
      for (const std::string& place :
           is_driver ? Strings{folder + "/stubs", folder} : Strings{folder})
        if (std::string path = linkable_in(place, files); !path.empty())
          return outside_of_search(path, searched, variable, environment);
    for (const std::string& folder : file.ends_with(".so") ? folders : Strings{})
      for (const std::string& path : expand_pattern(folder, file + ".*"))
        if (elf::read(path).ok())
          return needs_dev_link(file, path, searched, variable, environment);
    return std::nullopt;
  };
  Strings meant = folders_meant(searched, environment), others, other_majors;
  std::optional<Cause> cause = look_in(append(meant, searched));
  Span major = major_of_build(meant);
  if (!cause) {
    for (const Library& library : inventory.versions_of(family.stems[0] + ".so"))
      if (!is_driver && !library.toolkits.overlaps(major))
        other_majors.push_back(library.path());
      else if (library.file.ok() && !library.excluded_for_place)
        add_unique(others, dir_name(library.path()));
    // Stubs and static libraries lie beside the runtime or nvcc.
    for (const Install& install : inventory.installs())
      for (const std::string& folder : install.library_folders)
        if (why_place_is_excluded(cat(folder, '/', file), &install).empty() &&
            (is_driver || (file.ends_with(".a") && major_of_build({folder}).overlaps(major))))
          add_unique(others, folder);
    cause = look_in(others);
  }
  if (!cause)
    return {other_majors.empty() ? CauseId::not_installed : CauseId::other_version,
            other_majors.empty()
                ? Message("no copy of {wanted} was found", file)
                : Message("the build uses CUDA {release}, and {file} is for another major", major,
                          other_majors[0]),
            install_for_link(file, family, major, chain, inventory)};
  return *cause;
}

std::optional<Finding> explain_link(const FailedStep& given, Inventory& inventory) {
  FailedStep step = given;
  step.arguments.clear();
  for (const std::string& argument : given.arguments)
    append(step.arguments,
           argument.starts_with("-Wl,") ? split(argument.substr(4), ',') : Strings{argument});
  std::erase(step.arguments, "-Xlinker");
  // A linker script may add folders. Without a link, -l has no effect.
  bool is_driver = build_step_of(base_name(step.path)) == BuildStep::compiler;
  if (!option_values(step.arguments, {"-T", "--script"}).empty() ||
      (is_driver &&
       (has(step.arguments, "-c") || has(step.arguments, "-E") || has(step.arguments, "-S"))))
    return std::nullopt;
  Strings searched = linker_folders(step, inventory.environment()), names;
  std::vector<Cause> causes;
  for (const Strings& files : cuda_libraries_linked(step.arguments)) {
    if (ranges::any_of(searched, [&files](const std::string& folder) {
          return !linkable_in(folder, files).empty();
        }))
      continue;
    names.push_back(files[0]);
    causes.push_back(absent_for_link(files, searched, "LIBRARY_PATH", step.chain, inventory));
  }
  if (names.empty())
    return std::nullopt;
  Finding finding =
      step_finding(step, names[0], phrase("the linker cannot find {}", join_some(names, 4)),
                   all_of_these(causes));
  if (auto file = causes[0].why.details.find("file"); file != causes[0].why.details.end())
    finding.cause.why.add(absent_folder(file->second, searched));
  // gcc names its own folders several times, by long paths.
  for (const std::string& folder : searched)
    if (std::string real = real_path(folder); !real.empty())
      add_unique(finding.tried, real);
  return finding;
}

} // namespace cudashim
