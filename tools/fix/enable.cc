// Python runs the lines of each .pth file in site-packages as it starts. Ours imports hook.py,
// which starts the interpreter again with LD_PRELOAD set. No package owns these files, so pip, uv
// and conda leave them alone. The .pth file is written last and removed first, so a Python that
// starts in between finds all or nothing.
#include "fix/enable.h"

#include "cache/cache.h"
#include "config/settings.h"
#include "elf/file.h"
#include "health/health.h"
#include "inventory/layouts.h"
#include "inventory/requirements.h"

#include <filesystem>
#include <unistd.h>

namespace cudashim {

extern const char* hook_text; // The build makes it from hook.py.

namespace fix {
namespace {

bool can_write(const std::string& folder) {
  return access(folder.c_str(), W_OK) == 0;
}

// Python reads the line in the locale's encoding, so it must be ASCII.
std::string as_python_bytes(const std::string& text) {
  std::string literal = "b'";
  for (unsigned char byte : text)
    literal += byte < ' ' || byte > '~' || byte == '\'' || byte == '\\'
                   ? phrase("\\x{:02x}", byte)
                   : std::string(1, static_cast<char>(byte));
  return literal + '\'';
}

// A child of an enabled Python has the shim already, and does not even import the hook.
std::string start_line(const Enabling& place) {
  return phrase("import os; os.environb.get(b'CUDASHIM_ENABLED') == {} and b'libcudashim.so' in "
                "os.environb.get(b'LD_PRELOAD', b'') or __import__('{}')\n",
                as_python_bytes(place.folder()), place.module());
}

std::string glibc_needed_by(const std::string& library) {
  std::string newest = "2";
  for (const elf::VersionNeed& need : elf::read(library).version_needs)
    if (matches("GLIBC_2.*", need.version) && is_older(newest, need.version.substr(6)))
      newest = need.version.substr(6);
  return newest;
}

// A cudashim that is installed in the environment moves with it.
std::string shim_for(const Enabling& place, const Environment& environment) {
  std::string shim = Cache(read_settings(environment, "").cache, environment).preloadable_shim();
  if (shim.empty())
    throw Failure(why_not_preloadable());
  return shim.starts_with(real_path(prefix_of_packages(place.site)) + '/') && !place.is_users
             ? std::filesystem::path(shim).lexically_relative(real_path(place.folder())).native()
             : shim;
}

Outcome run_python(const Python& python, const std::string& code, Environment environment) {
  std::erase_if(environment, [](const auto& entry) {
    return entry.first.starts_with("CUDASHIM_") || entry.first == "LD_PRELOAD";
  });
  return run_to_end({{python.path, "-c", code}, environment, std::chrono::seconds(120), "/"});
}

// "" if the interpreter starts under the shim.
std::string why_not_under_shim(const Python& python, const Environment& environment) {
  Outcome outcome = run_python(
      python, "print(b'/libcudashim.so' in open('/proc/self/maps', 'rb').read())", environment);
  if (outcome.status == 0 && outcome.out.ends_with("True\n"))
    return "";
  Strings said = split(trim(outcome.err), '\n');
  return outcome.status != 0
             ? cat("it does not start under the shim", said.empty() ? "" : ": " + said.back())
             : "it does not get the shim; that needs a dynamic Python 3.6 or later, glibc and "
               "/proc";
}

} // namespace

Enabling place_to_enable(const Python& python, const Environment& environment) {
  if (std::optional<Enabling> place = enabling_of(python))
    return *place;
  std::string prefix = dir_name(dir_name(python.path));
  bool is_virtual = is_file(prefix + "/pyvenv.cfg");
  prefix = is_virtual ? prefix : dir_name(dir_name(real_path(python.path)));
  auto own = ranges::find_if(python.packages, [&](const std::string& folder) {
    return real_path(folder).starts_with(real_path(prefix) + '/') &&
           packages_folder_of(folder + '/') == folder && !is_users_packages_folder(folder);
  });
  if (own == python.packages.end())
    throw Failure(phrase("{} has no site-packages folder to enable", python.path));
  if (can_write(*own) || is_virtual)
    return {*own, false};
  Outcome asked = run_python(python, "import site; print(site.ENABLE_USER_SITE and site.USER_SITE)",
                             environment);
  std::string users(trim(asked.out));
  return users.starts_with('/') ? Enabling(users, true) : Enabling(*own, false);
}

std::string why_read_only(const Enabling& place) {
  std::string folder = place.folder();
  while (!is_folder(folder))
    folder = dir_name(folder);
  return can_write(folder) && (!is_folder(place.site) || can_write(place.site))
             ? ""
             : phrase("{} cannot be written: {}", place.site, error_text(errno));
}

void enable(const Enabling& place, Environment settings, const Python& python,
            const Environment& environment) {
  SavedEnabling before(place);
  try {
    write_or_fail(place.folder() + "/__init__.py", hook_text);
    // Whoever can use the environment must be able to read the hook, whatever the umask is.
    std::error_code ignored;
    std::filesystem::permissions(place.folder(), std::filesystem::perms(0755), ignored);
    settings["format"] = Enabling::format;
    settings["shim"] = shim_for(place, environment);
    settings["glibc"] = glibc_needed_by(own_file("lib/libcudashim.so"));
    // Every Python of that version reads the user's folder.
    if (place.is_users)
      settings["prefix"] = dir_name(dir_name(real_path(python.path)));
    write_or_fail(place.settings_file(), join(environment_entries(settings), {"\0", 1}) + '\0');
    write_or_fail(place.start_file(), start_line(place));
    if (std::string why = why_not_under_shim(python, environment); !why.empty())
      throw Failure(phrase("{} cannot be enabled: {}", python.path, why));
  } catch (const Failure&) {
    before.restore();
    throw;
  }
}

void disable(const Enabling& place) {
  remove_or_fail(place.start_file());
  for (const std::string& name : list_folder(place.folder()))
    if (std::string path = cat(place.folder(), '/', name); path != place.pins_file())
      remove_or_fail(path);
  rmdir(place.folder().c_str());
}

SavedEnabling::SavedEnabling(const Enabling& place) : folder_(place.folder()) {
  for (const std::string& path :
       {place.start_file(), folder_ + "/__init__.py", place.settings_file(), place.pins_file()})
    files_.emplace_back(path, read_file(path, 16 << 20));
}

// What is new goes first, which also makes room on a full disk.
void SavedEnabling::restore() const {
  for (const auto& [path, content] : files_)
    if (!content)
      remove_tree(path);
  for (const auto& [path, content] : files_)
    if (content && read_file(path, 16 << 20) != content)
      write_or_fail(path, *content);
  remove_tree(folder_ + "/__pycache__");
  rmdir(folder_.c_str());
}

} // namespace fix
} // namespace cudashim
