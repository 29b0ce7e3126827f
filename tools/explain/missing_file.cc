// The file is where it belongs, but cannot be used; or it was there, and is gone.
#include "base/files.h"
#include "catalog/packages.h"
#include "explain/explain.h"
#include "explain/missing_causes.h"

#include <unistd.h>

namespace cudashim::missing {
namespace {

Fixes replace_damaged(const elf::File& file, const Case& it) {
  if (std::optional<OwnedFile> owner = it.inventory.packages().owner_of(file.path))
    return {reinstall(owner->package, it.inventory)};
  bool is_path = contains(it.missing.name, "/");
  const Library* sound = is_path ? nullptr : it.same_soname();
  if (is_path && is_folder(file.path))
    return {"give the program the path of the library in it"};
  if (!sound)
    return it.family && it.family->versioning == Versioning::driver && !it.first_usable()
               ? absent_driver(it.missing.name, it.map, it.inventory).fixes
               : Fixes{reinstall_advice};
  if (is_on_loaders_path(*sound, it.map, it.missing.requester) && is_file(file.path) &&
      access(dir_name(file.path).c_str(), W_OK) == 0)
    return {{action::Remove{file.path}}};
  return {is_on_rpath(file.path, it.map) || base_name(sound->path()) != sound->soname
              ? preload(sound->path())
              : put_first("LD_LIBRARY_PATH", dir_name(sound->path()))};
}

// As libc.so and libm.so are.
bool is_linker_script(const elf::File& file) {
  std::string text = text_in(file.path, 4096);
  std::erase(text, ' ');
  return file.path.ends_with(".so") && (contains(text, "GROUP(") || contains(text, "INPUT("));
}

} // namespace

std::optional<Cause> bad_file(const Case& it) {
  if (it.missing.search.rejected.empty())
    return contains(it.missing.name, "/") ? dangling_folder(it.missing.name) : std::nullopt;
  const elf::File& file = it.missing.search.rejected.back();
  const Library* sound = it.same_soname();
  if (file.state == elf::State::not_elf && is_linker_script(file))
    return Cause(CauseId::damaged_file,
                 {"{linker_script} is a script for the linker, not a library", file.path},
                 {"have the program open " +
                  (it.first_usable() ? it.first_usable()->soname : "the name with a version")});
  if (file.state == elf::State::damaged || file.state == elf::State::not_elf)
    return Cause(CauseId::damaged_file,
                 Message("the loader stops at {file}, but {problem}", file.path, file.problem)
                     .add(sound ? Message("{better} is whole", sound->path()) : ""),
                 replace_damaged(file, it));
  // A whole file has a problem only if it was loaded, and lacked something.
  for (const Library& copy : it.installed)
    if (!sound && file.ok() && !file.problem.empty() && copy.excluded.empty() &&
        has_name(copy, it.missing.name))
      sound = &copy;
  if (file.ok() && !file.problem.empty())
    return Cause(
        CauseId::shadowed,
        Message("{}, but {problem}", found_first(file.path, it.map), file.problem)
            .add(sound ? Message("{better} has it", sound->path()) : ""),
        {sound ? way_to(sound->path(), file.path, it.map) : leave_behind(file.path, it.map)});
  if (file.ok())
    return Cause(CauseId::other_version,
                 {"{file} is really {soname}, and must be removed; a link or copy cannot change "
                  "the version of its symbols",
                  file.path, file.soname},
                 it.how_to_install());
  if (sound)
    return std::nullopt; // The loader passed over it, and would have taken a good one.
  if (file.state == elf::State::wrong_architecture)
    return wrong_architecture(file);
  if (file.state == elf::State::unreadable)
    return Cause(CauseId::unreadable, {"{file} cannot be read: {problem}", file.path, file.problem},
                 {{action::ChangeMode{"a+r", file.path}}});
  return dangling_link(file.path, replace_damaged(file, it));
}

std::optional<Cause> removed_from_package(const Case& it) {
  Strings likely = likely_owners(it.missing.name);
  likely.push_back(likely_owners(it.chain.front())[0]);
  std::vector<OwnedFile> gone = it.inventory.packages().files_named(
      base_name(it.missing.name), it.inventory.own_packages(), likely);
  std::erase_if(gone, [](const OwnedFile& file) { return is_file(file.path); });
  if (gone.empty())
    return std::nullopt;
  Message why("{owner} installed it as {removed}, which is gone", gone[0].package.requirement(),
              gone[0].path);
  if (gone.size() > 1 && gone[1].path == gone[0].path)
    why.add({"{other_owner} owns the same file, so keep only one of them",
             gone[1].package.requirement()});
  // Uninstalling a wheel takes its record with it, so the other owner is known only by its name.
  else if (std::string twin = twin_wheel(gone[0].package.name); !twin.empty())
    why.add(
        {"this happens when a wheel with the same files, such as {twin}, is uninstalled", twin});
  return Cause(CauseId::removed_file, why, {reinstall(gone[0].package, it.inventory)});
}

} // namespace cudashim::missing
