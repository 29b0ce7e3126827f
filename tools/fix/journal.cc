// The way back from a change of packages needs no network and no package manager. Before the
// change, each file of the old packages gets a second name in the journal. Managers remove a file
// before they write it, so that name keeps the old content. The files of all other packages get one
// too until the change is over, since a new package may overwrite any of them. To go back, the
// files of the new packages are removed, and the old ones get their names again. Both steps can be
// repeated, so a run that was killed is finished by the next. docs/fix.md has the format.
#include "base/json.h"
#include "fix/changes.h"
#include "inventory/demands.h"

#include <filesystem>
#include <set>

namespace cudashim::fix {
namespace {

namespace fs = std::filesystem;

constexpr long journal_format = 1;

std::string below(const std::string& prefix, const std::string& path) {
  return fs::path(path).lexically_normal().lexically_relative(prefix);
}

// Below `prefix`. A record may name any path, and those outside are left alone.
Strings all_files_of(const Package& package, const std::string& prefix) {
  std::string record = package.is_conda() ? package.record : package.record + "/RECORD";
  std::string text = text_in(record, longest_record);
  Listed listed =
      package.is_conda() ? parse_conda_record(text, true).listed : parse_record(text, true);
  std::set<std::string> files{below(prefix, record)};
  for (const Listed::File& file : listed.files)
    files.insert(below(prefix, absolute_path(file.path, package.root)));
  for (const std::string& name : package.is_conda() ? Strings{} : list_folder(package.record))
    files.insert(below(prefix, cat(package.record, '/', name)));
  std::erase_if(files, [&prefix](const std::string& path) {
    return path.empty() || path.starts_with("..") ||
           fs::is_directory(fs::symlink_status(cat(prefix, '/', path)));
  });
  return {files.begin(), files.end()};
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::create_directories(to.parent_path());
  fs::remove(to);
  fs::create_hard_link(from, to, error);
  if (error)
    fs::copy(from, to, fs::copy_options::copy_symlinks);
}

// Its record goes last, so that the next run still finds the rest. A folder that is left with
// nothing but compiled files would pass for the package.
void remove_files_of(const Package& package, const std::string& prefix,
                     const std::set<std::string>& kept) {
  Strings files = all_files_of(package, prefix);
  std::erase_if(files, [&kept](const std::string& path) { return kept.contains(path); });
  ranges::stable_partition(files, [](const std::string& path) {
    return !path.ends_with("-info/RECORD") && !path.starts_with("conda-meta/");
  });
  std::set<std::string, std::greater<>> folders;
  for (const std::string& file : files) {
    fs::remove(cat(prefix, '/', file));
    for (std::string folder = dir_name(file); folder != "."; folder = dir_name(folder))
      folders.insert(cat(prefix, '/', folder));
  }
  for (const std::string& folder : folders)
    if (Strings left = list_folder(folder); (left.empty() || left == Strings{"__pycache__"}) &&
                                            !same_file(folder, package.root) &&
                                            !fs::is_symlink(folder))
      remove_tree(folder);
}

PackageList installed_in(const std::string& root, bool is_conda) {
  return is_conda ? Packages().conda_packages_in(root) : Packages().wheels_in(root);
}

// It throws Failure for whatever std::filesystem throws.
template <typename Work>
auto or_fail(const Work& work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    throw Failure(phrase("{} cannot be changed: {}",
                         error.path2().empty() ? error.path1().native() : error.path2().native(),
                         error.code().message()));
  }
}

} // namespace

std::vector<Journal::Record> Journal::records() const {
  std::vector<Record> all;
  for (const std::string& path :
       prefix_.empty() ? Strings{} : expand_pattern(folder(), "?*/record.json")) {
    if (!parse_number(base_name(dir_name(path))))
      continue;
    Fields fields = fields_in(text_in(path, 1 << 20));
    Record record{dir_name(path), is_file(dir_name(path) + "/finished")};
    const Strings &names = fields["steps.name"], &from = fields["steps.from"],
                  &to = fields["steps.to"];
    for (size_t at = 0; at < std::min({names.size(), from.size(), to.size()}); ++at)
      record.steps.push_back(
          cat(names[at], ' ', to[at], " -> ", from[at].empty() ? "removed" : from[at]));
    all.insert(all.begin(), record);
  }
  return all;
}

Journal::Record Journal::begin(const PackageChange& change, const Strings& others) const {
  std::string draft = folder() + "/draft", root = real_path(change.root);
  std::vector<Record> earlier = records();
  long number = earlier.empty() ? 1 : parse_number(base_name(earlier[0].folder)).value_or(0) + 1;
  Record record{phrase("{}/{:04}", folder(), number), false};
  remove_tree(draft);
  try {
    or_fail([&] {
      PackageList installed = installed_in(root, change.manager.is_conda());
      std::vector<JsonObject> steps;
      for (const PackageChange::Step& step : change.steps) {
        steps.emplace_back(JsonObject({{"name", step.name}, {"from", step.from}, {"to", step.to}}));
        const Package* old = installed_as(step.name, change.manager.is_conda(), installed);
        for (const std::string& file : old ? all_files_of(*old, prefix_) : Strings{})
          if (fs::exists(fs::symlink_status(cat(prefix_, '/', file))))
            link_or_copy(cat(prefix_, '/', file), cat(draft, "/files/", file));
      }
      for (const Package& package : installed) {
        std::error_code ignored; // To copy them all would take too much room.
        for (const std::string& file :
             ranges::count(change.steps, package.name, &PackageChange::Step::name)
                 ? Strings{}
                 : all_files_of(package, prefix_))
          if (make_folders(dir_name(cat(draft, "/shared/", file)), 0755))
            fs::create_hard_link(cat(prefix_, '/', file), cat(draft, "/shared/", file), ignored);
        stop_if_interrupted();
      }
      Strings kept;
      for (const std::string& path : others) {
        if (std::optional<std::string> text = read_file(path, longest_record)) {
          write_or_fail(cat(draft, "/others/", kept.size()), *text);
          kept.push_back(below(prefix_, real_path(path)));
        }
      }
      write_or_fail(draft + "/record.json",
                    JsonObject()
                            .add("format", journal_format)
                            .add("kind", change.manager.is_conda() ? "conda" : "wheels")
                            .add("root", below(prefix_, root))
                            .add("steps", steps)
                            .add("others", kept)
                            .text(2) +
                        '\n');
      remove_tree(record.folder);
      fs::rename(draft, record.folder);
    });
  } catch (const Failure&) {
    remove_tree(earlier.empty() ? folder() : draft);
    throw;
  }
  return record;
}

void Journal::note_others(const Record& record) const {
  Strings digests;
  Fields fields = fields_in(text_in(record.folder + "/record.json", 1 << 20));
  for (const std::string& path : fields["others"])
    digests.push_back(digest(text_in(cat(prefix_, '/', path), longest_record)));
  write_or_fail(record.folder + "/digests", join(digests, "\n"));
}

// Of the other packages' files, only those that the new packages have too are kept.
void Journal::finish(const Record& record) const {
  Contents it = read(record);
  or_fail([&] {
    for (const Package& package : it.changed)
      for (const std::string& file : all_files_of(package, prefix_))
        if (fs::exists(fs::symlink_status(cat(record.folder, "/shared/", file))))
          link_or_copy(cat(record.folder, "/shared/", file), cat(record.folder, "/files/", file));
  });
  remove_tree(record.folder + "/shared");
  write_or_fail(record.folder + "/finished", "");
}

Journal::Contents Journal::read(const Record& record) const {
  Contents it{fields_in(text_in(record.folder + "/record.json", 1 << 20))};
  const Strings& names = it.fields["steps.name"];
  if (first_of(it.fields, "format") != cat(journal_format) ||
      names.size() != it.fields["steps.to"].size() ||
      names.size() != it.fields["steps.from"].size())
    throw Failure(
        phrase("{}/record.json is damaged, or a later cudashim has written it", record.folder));
  it.is_conda = first_of(it.fields, "kind") == "conda";
  it.root = real_path(cat(prefix_, '/', first_of(it.fields, "root")));
  for (const Package& package : installed_in(it.root, it.is_conda))
    (has(names, package.name) ? it.changed : it.unchanged).push_back(package);
  return it;
}

// Returns the indexes of the other files that are as the change has left them.
std::vector<size_t> Journal::check(const Record& record, Contents& it) const {
  auto refuse = [&record](const std::string& what) {
    throw Failure(phrase("{} has changed since, so nothing is taken back; the old files are in {}, "
                         "and if you delete that folder, the change is forgotten",
                         what, record.folder));
  };
  const Strings &names = it.fields["steps.name"], &from = it.fields["steps.from"],
                &to = it.fields["steps.to"], &others = it.fields["others"];
  for (size_t at = 0; at < names.size(); ++at)
    if (const Package* now = installed_as(names[at], it.is_conda, it.changed);
        now ? now->version != to[at] && now->version != from[at]
            : record.is_finished && !from[at].empty())
      refuse(names[at]);
  Strings digests = split(text_in(record.folder + "/digests", 4096), '\n');
  std::vector<size_t> ours;
  for (size_t at = 0; at < others.size(); ++at) {
    std::string now = text_in(cat(prefix_, '/', others[at]), longest_record);
    if (at < digests.size() && digests[at] == digest(now))
      ours.push_back(at);
    // conda's history only tells of the past, but a project's files hold the user's work.
    else if (!it.is_conda && now != text_in(cat(record.folder, "/others/", at), longest_record))
      refuse(real_path(cat(prefix_, '/', others[at])));
  }
  return ours;
}

void Journal::take_back(const Record& record) const {
  Contents it = read(record);
  std::vector<size_t> ours = check(record, it);
  // A package that was added stays if another has come to need it.
  Packages packages;
  std::erase_if(it.changed, [&](const Package& package) {
    const Strings& names = it.fields["steps.name"];
    bool stays =
        record.is_finished &&
        it.fields["steps.from"][ranges::find(names, package.name) - names.begin()].empty() &&
        !demands_on(package.name, it.is_conda, it.unchanged, packages).empty();
    if (stays)
      it.unchanged.push_back(package);
    return stays;
  });
  or_fail([&] {
    fs::remove(record.folder + "/finished");
    std::set<std::string> kept;
    for (const Package& package : it.unchanged)
      for (const std::string& file : all_files_of(package, prefix_))
        kept.insert(file);
    for (const Package& package : it.changed) {
      for (const std::string& file : all_files_of(package, prefix_))
        if (fs::exists(fs::symlink_status(cat(record.folder, "/shared/", file))))
          link_or_copy(cat(record.folder, "/shared/", file), cat(prefix_, '/', file));
      remove_files_of(package, prefix_, kept);
    }
    std::string files = record.folder + "/files";
    for (const fs::directory_entry& file : is_folder(files)
                                               ? fs::recursive_directory_iterator(files)
                                               : fs::recursive_directory_iterator()) {
      fs::path path = prefix_ / file.path().lexically_relative(files);
      if (!fs::is_directory(file.symlink_status()))
        link_or_copy(file.path(), path);
      // pip puts a folder aside under such a name, and leaves it there if it is killed.
      else if (!it.is_conda && path.parent_path() == it.root)
        remove_tree(cat(it.root, "/~", path.filename().native().substr(1)));
    }
    for (size_t at : ours)
      write_or_fail(cat(prefix_, '/', it.fields["others"][at]),
                    text_in(cat(record.folder, "/others/", at), longest_record));
    fs::remove(record.folder + "/record.json");
  });
  remove_tree(records().empty() ? folder() : record.folder);
}

} // namespace cudashim::fix
