// An entry is built in drafts/ and renamed into entries/, and takes the same way out. So a job sees
// all of it or nothing. Only the holder of the lock changes anything. docs/fix.md has the formats.
#include "fix/store.h"

#include "base/json.h"
#include "cache/cache.h"
#include "catalog/families.h"
#include "inventory/packages.h"

#include <filesystem>
#include <sys/statvfs.h>
#include <unistd.h>

namespace cudashim::fix {
namespace {

namespace fs = std::filesystem;

constexpr long store_format = 1;
constexpr const char* entry_file = "/cudashim-entry.json";

Entry read_entry(const std::string& root) {
  Fields fields = fields_in(text_in(root + entry_file, 16 << 20));
  Entry entry{root, fields["packages"], parse_number(first_of(fields, "bytes")).value_or(0),
              why_not_private(root)};
  const Strings &files = fields["libraries.path"], &sizes = fields["libraries.bytes"];
  long format = parse_number(first_of(fields, "format")).value_or(0);
  entry.is_of_later_release = format > store_format;
  if (format != store_format)
    entry.problem =
        entry.is_of_later_release ? "a later cudashim has made it" : "its record is damaged";
  for (size_t at = 0; at < std::min(files.size(), sizes.size()) && entry.problem.empty(); ++at) {
    std::string path = cat(root, '/', files[at]);
    std::error_code error;
    entry.problem = cat(fs::file_size(path, error)) != sizes[at] || error
                        ? phrase("{} is gone or has changed", files[at])
                        : why_not_private(dir_name(path));
  }
  return entry;
}

// Also takes away others' right to write, which a package may have given them.
std::string record_of(const std::string& root) {
  std::vector<JsonObject> libraries;
  long bytes = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(root)) {
    if (file.is_symlink())
      continue;
    fs::permissions(file, fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove);
    long size = file.is_regular_file() ? static_cast<long>(file.file_size()) : 0;
    bytes += size;
    if (size && (family_of(file.path().native()) || tool_of(file.path().native())))
      libraries.push_back(
          JsonObject({{"path", file.path().lexically_relative(root)}}).add("bytes", size));
  }
  Packages packages;
  Strings titles;
  for (const PackageList* list : {&packages.wheels_in(root), &packages.conda_packages_in(root)})
    for (const Package& package : *list)
      titles.push_back(package.title());
  if (libraries.empty())
    throw Failure(phrase("{} has no CUDA library or tool",
                         titles.empty() ? "the download" : join(titles, ", ")));
  return JsonObject()
             .add("format", store_format)
             .add("packages", titles)
             .add("bytes", bytes)
             .add("libraries", libraries)
             .text(2) +
         '\n';
}

void rename_or_fail(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0)
    throw Failure(phrase("{} cannot be moved to {}: {}", from, to, error_text(errno)));
}

bool names_entry(const std::string& rules_file, const Entry& entry) {
  return contains(text_in(rules_file, 16 << 20), cat("/entries/", base_name(entry.root), '/'));
}

} // namespace

Store::Store(const Settings& settings, const Environment& environment) : folder_(settings.store) {
  std::string data = value_of(environment, "XDG_DATA_HOME"), home = value_of(environment, "HOME");
  if (folder_.empty() && (data.starts_with('/') || home.starts_with('/')))
    folder_ = cat(data.starts_with('/') ? data : home + "/.local/share", "/cudashim/store");
  // With links resolved, nobody can point the path elsewhere later.
  std::error_code error;
  if (fs::path real = folder_.empty() ? "" : fs::weakly_canonical(folder_, error); !error)
    folder_ = real.native().ends_with('/') ? real.parent_path() : real;
}

std::string Store::problem() const {
  if (folder_.empty())
    return "HOME is not set; name a folder for the store in CUDASHIM_STORE";
  std::string why, existing = folder_;
  while (!is_folder(existing))
    existing = dir_name(existing);
  for (const std::string& path : {folder_, folder_ + "/entries"})
    why = why.empty() && is_folder(path) ? why_not_private(path) : why;
  if (std::string open = open_folder_above(existing + "/new"); why.empty() && !open.empty())
    why = "anyone can write to " + open;
  if (struct statvfs mount; statvfs(existing.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC))
    why = "it is on a noexec mount";
  return why.empty()
             ? ""
             : phrase("the store {} cannot be used: {}; name another folder in CUDASHIM_STORE",
                      folder_, why);
}

std::vector<Entry> Store::entries() const {
  std::vector<Entry> all;
  for (const std::string& root :
       problem().empty() ? expand_pattern(folder_, "entries/*") : Strings{})
    all.push_back(read_entry(root));
  return all;
}

Strings Store::roots() const {
  Strings sound;
  for (const Entry& entry : entries())
    if (entry.problem.empty())
      sound.push_back(entry.root);
  return sound;
}

Strings Store::users_of(const Entry& entry) const {
  Strings users;
  for (const std::string& path : expand_pattern(folder_, "users/*.json")) {
    Fields fields = fields_in(text_in(path, 1 << 20));
    std::string file = first_of(fields, "rules"), host = first_of(fields, "host");
    // A file that is not here may be on a disk of the other host.
    if (is_file(file) ? names_entry(file, entry)
                      : host != host_name() && has(fields["entries"], base_name(entry.root)))
      users.push_back(is_file(file) ? file : cat(host, ':', file));
  }
  return users;
}

std::string Store::rules_file_for(const std::string& program) const {
  return cat(folder_, "/rules/", base_name(program), '-', digest(program).substr(0, 8), ".rules");
}

void Store::open() {
  if (lock_)
    return;
  if (std::string why = problem(); !why.empty())
    throw Failure(why);
  if (!make_folders(folder_ + "/entries", 0755))
    throw Failure(phrase("the store {} cannot be made: {}; name another folder in CUDASHIM_STORE",
                         folder_, error_text(errno)));
  lock_ = lock(folder_ + "/lock");
  // Where there are no locks, another host may be at work on a draft of its own.
  for (const std::string& draft : expand_pattern(folder_, "drafts/*"))
    if (std::error_code error; base_name(draft) == host_name() ||
                               fs::last_write_time(draft, error) <
                                   fs::file_time_type::clock::now() - std::chrono::hours(24))
      remove_tree(draft);
}

void Store::add(const std::string& name,
                const std::function<void(const std::string&, const std::string&)>& install) {
  open();
  std::string root = cat(folder_, "/entries/", name), draft = cat(folder_, "/drafts/", host_name());
  if (Entry old = read_entry(root); old.problem.empty() || old.is_of_later_release)
    return;
  try {
    if (!make_folders(draft + "/scratch", 0755))
      throw Failure(phrase("{} cannot be made: {}", draft, error_text(errno)));
    install(draft + "/new", draft + "/scratch");
    write_or_fail(draft + "/new" + entry_file, record_of(draft + "/new"));
    stop_if_interrupted();
    if (is_folder(root))
      rename_or_fail(root, draft + "/old");
    rename_or_fail(draft + "/new", root);
  } catch (const std::runtime_error& error) {
    remove_tree(draft);
    throw Failure(error.what());
  }
  remove_tree(draft);
}

void Store::remove(const Entry& entry) {
  open();
  std::string draft = cat(folder_, "/drafts/", host_name());
  make_folders(dir_name(draft), 0755);
  // A full disk may have no room even for that folder.
  if (rename(entry.root.c_str(), draft.c_str()) != 0)
    remove_or_fail(entry.root + entry_file);
  remove_or_fail(entry.root);
  remove_or_fail(draft);
}

void Store::note_user(const std::string& rules_file) {
  Strings names;
  for (const Entry& entry : entries())
    if (names_entry(rules_file, entry))
      names.push_back(base_name(entry.root));
  std::string note = cat(folder_, "/users/", digest(host_name() + rules_file), ".json");
  if (names.empty())
    return remove_tree(note);
  write_or_fail(note, JsonObject()
                              .add("format", store_format)
                              .add("host", host_name())
                              .add("rules", rules_file)
                              .add("entries", names)
                              .text(2) +
                          '\n');
}

} // namespace cudashim::fix
