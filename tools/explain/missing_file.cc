// The file is where it belongs, and is of no use; or it was there, and is gone.
#include "base/arch.h"
#include "base/files.h"
#include "explain/conda_owner.h"
#include "explain/driver.h"
#include "explain/install_advice.h"
#include "explain/missing.h"
#include "explain/origin.h"

#include <unistd.h>

namespace cudashim::missing {
namespace {

constexpr size_t longest_record = 16 << 20;

struct Owner {
  std::string requirement; // "nvidia-cudnn-cu12==9.1.0"
  std::string path;
};

// The installed wheels whose RECORD lists a file of that name. Only NVIDIA's, the requester's
// and the path's own are read, since all records together have megabytes.
std::vector<Owner> owners_in(const std::string& packages, const Case& it) {
  Strings prefixes;
  if (it.family && !it.family->wheel.empty())
    prefixes.push_back(it.family->wheel);
  for (const std::string& path : {it.chain.front(), it.missing.name}) {
    if (packages_folder_of(path) == packages) {
      std::string inside = path.substr(packages.size() + 1);
      prefixes.push_back(lower(inside.substr(0, inside.find_first_of("/._"))));
    }
  }
  std::vector<Owner> owners;
  std::string wanted = cat('/', base_name(it.missing.name), ',');
  for (const std::string& entry : it.inventory.listing(packages)) {
    if (!entry.ends_with(".dist-info"))
      continue;
    std::string name = lower(entry.substr(0, entry.find('-')));
    ranges::replace(name, '_', '-');
    if (name.size() >= entry.rfind('.') ||
        ranges::none_of(prefixes,
                        [&name](const std::string& prefix) { return name.starts_with(prefix); }))
      continue;
    std::string record =
        "\n" + read_file(cat(packages, '/', entry, "/RECORD"), longest_record).value_or("");
    size_t at = record.find(wanted);
    if (at == std::string::npos)
      continue;
    size_t start = record.rfind('\n', at) + 1;
    owners.push_back(
        {cat(name, "==", entry.substr(name.size() + 1, entry.rfind('.') - name.size() - 1)),
         cat(packages, '/', record.substr(start, at + wanted.size() - 1 - start))});
  }
  return owners;
}

// Uninstalling a wheel takes its record with it, so the other owner is known only by its name.
std::string likely_twin(const std::string& requirement) {
  size_t at = requirement.find("-cu1");
  if (at == std::string::npos || requirement.substr(at + 5, 2) != "==")
    return "another wheel that had the same file";
  return phrase("a twin with the same files, such as {}{},", requirement.substr(0, at),
                requirement[at + 4] == '2' ? "-cu13" : "-cu12");
}

std::string reinstall_wheel(const Owner& owner, const Case& it) {
  return phrase("{} --force-reinstall --no-deps {}",
                pip_install({owner.path, it.chain.back()}, it.inventory),
                shell_quote(owner.requirement));
}

// "" unless a wheel owns the file.
std::string reinstall_wheel_of(const elf::File& file, const Case& it) {
  std::string packages = packages_folder_of(file.path);
  for (const Owner& owner : packages.empty() ? std::vector<Owner>{} : owners_in(packages, it))
    if (same_file(dir_name(owner.path), dir_name(file.path)))
      return reinstall_wheel(owner, it);
  return "";
}

std::optional<CondaOwner> conda_owner_in(const std::string& prefix, const Case& it) {
  std::string stem = stem_of(it.missing.name);
  return find_conda_owner(prefix, base_name(it.missing.name),
                          it.family ? Strings{it.family->conda_package, "cudatoolkit"}
                                    : Strings{stem, stem.starts_with("lib") ? stem.substr(3) : ""});
}

// "" unless a conda package owns the file.
std::string reinstall_conda_package_of(const elf::File& file, const Case& it) {
  std::string prefix = real_path(dir_name(file.path));
  while (prefix.size() > 1 && !is_folder(prefix + "/conda-meta"))
    prefix = dir_name(prefix);
  if (std::optional<CondaOwner> owner = conda_owner_in(prefix, it))
    for (const std::string& path : owner->paths)
      if (same_file(dir_name(path), dir_name(file.path)))
        return owner->reinstall(it.inventory.environment());
  return "";
}

std::string replace_damaged(const elf::File& file, const Case& it) {
  if (std::string command = reinstall_wheel_of(file, it); !command.empty())
    return command;
  if (std::string command = reinstall_conda_package_of(file, it); !command.empty())
    return command;
  const Library* sound = contains(it.missing.name, "/") ? nullptr : it.same_soname();
  if (contains(it.missing.name, "/") && is_folder(file.path))
    return "give the program the path of the library in it";
  if (!sound)
    return it.family && it.family->versioning == Versioning::driver && !it.first_usable()
               ? absent_driver(it.missing.name, it.map, it.inventory).fix
               : "reinstall the package that owns it";
  if (is_on_loaders_path(*sound, it.map, it.missing.requester) && is_file(file.path) &&
      access(dir_name(file.path).c_str(), W_OK) == 0)
    return "rm " + shell_quote(file.path);
  return is_on_rpath(file.path, it.map) || base_name(sound->path()) != sound->soname
             ? export_preload(sound->path())
             : export_first("LD_LIBRARY_PATH", dir_name(sound->path()));
}

// As libc.so and libm.so are.
bool is_linker_script(const elf::File& file) {
  std::string text = read_file(file.path, 4096).value_or("");
  std::erase(text, ' ');
  return file.path.ends_with(".so") && (contains(text, "GROUP(") || contains(text, "INPUT("));
}

} // namespace

std::optional<Cause> bad_file(const Case& it) {
  if (it.missing.search.rejected.empty())
    return std::nullopt;
  const elf::File& file = it.missing.search.rejected.back();
  const Library* sound = it.same_soname();
  if (file.state == elf::State::not_elf && is_linker_script(file))
    return Cause{"damaged-file", file.path + " is a script for the linker, and no library",
                 phrase("have the program open {}",
                        it.first_usable() ? it.first_usable()->soname : "the name with a version")};
  switch (file.state) {
  case elf::State::damaged:
  case elf::State::not_elf:
    return Cause{"damaged-file",
                 phrase("{} ends the search, but {}{}", file.path, file.problem,
                        sound ? phrase("; {} is sound", sound->path()) : ""),
                 replace_damaged(file, it)};
  case elf::State::ok:
    // A sound file has a problem only if it was loaded, and found wanting.
    if (!file.problem.empty())
      return Cause{"shadowed",
                   phrase("{} is found first, but {}{}", describe_origin(file.path, it.map),
                          file.problem, sound ? phrase("; {} has it", sound->path()) : ""),
                   sound ? way_to(sound->path(), file.path, it.map)
                         : leave_behind(file.path, it.map)};
    return Cause{
        "other-version",
        phrase("{} is really {}, and a link or copy cannot change the version of its symbols",
               file.path, file.soname),
        phrase("remove it and {}", it.how_to_install())};
  default:
    break;
  }
  if (sound)
    return std::nullopt; // The loader passed over it, and would have taken a good one.
  if (file.state == elf::State::wrong_architecture)
    return Cause{"wrong-architecture", phrase("{} is there, but {}", file.path, file.problem),
                 phrase("install its {} build", arch::name)};
  if (file.state == elf::State::unreadable)
    return Cause{"unreadable", phrase("{} cannot be read: {}", file.path, file.problem),
                 "chmod a+r " + shell_quote(file.path)};
  return Cause{"dangling-link", file.path + " is a link to a file that is gone",
               replace_damaged(file, it)};
}

std::optional<Cause> removed_from_package(const Case& it) {
  // Another environment's records are no concern of this program.
  Strings folders;
  for (const std::string& path : it.inventory.surroundings().libraries)
    add_unique(folders, packages_folder_of(path));
  for (const std::string& program : it.inventory.surroundings().programs)
    if (is_file(dir_name(dir_name(program)) + "/pyvenv.cfg"))
      for (const std::string& folder : packages_folders_below(dir_name(dir_name(program))))
        add_unique(folders, folder);
  std::erase(folders, "");

  for (const std::string& packages : folders) {
    std::vector<Owner> owners = owners_in(packages, it);
    std::erase_if(owners, [](const Owner& owner) { return is_file(owner.path); });
    if (owners.empty())
      continue;
    std::string why =
        phrase("{} installed it as {}, which is gone; ", owners[0].requirement, owners[0].path);
    why += owners.size() > 1
               ? phrase("{} owns the same file, so keep only one of them", owners[1].requirement)
               : phrase("uninstalling {} does that", likely_twin(owners[0].requirement));
    return Cause{"removed-file", why, reinstall_wheel(owners[0], it)};
  }
  if (std::optional<CondaOwner> owner = conda_owner_in(conda_prefix(it.chain, it.inventory), it))
    for (const std::string& path : owner->paths)
      if (!is_file(path))
        return Cause{"removed-file",
                     phrase("{} installed it as {}, which is gone", owner->requirement, path),
                     owner->reinstall(it.inventory.environment())};
  return std::nullopt;
}

} // namespace cudashim::missing
