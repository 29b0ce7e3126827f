#include "inventory/packages.h"

#include "base/files.h"
#include "catalog/families.h"
#include "inventory/layouts.h"

#include <filesystem>
#include <sys/stat.h>

namespace cudashim {
namespace {

// "3.11" for lib/python3.11/site-packages.
std::string python_of_folder(const std::string& site_packages) {
  std::string name = base_name(dir_name(site_packages));
  return name.starts_with("python3.") ? name.substr(name.find('3')) : "";
}

bool has_wheels_records(const Package& package) {
  return package.record.ends_with(".dist-info");
}

// `setup.py install` leaves no RECORD. It makes a folder NAME.egg that holds the whole package, or
// names the package's top folders. Extensions lie at most one folder below those.
Listed files_of_egg(const Package& egg) {
  bool holds_all = egg.record.ends_with(".egg");
  Strings tops = holds_all ? Strings{base_name(egg.record)}
                           : split(text_in(egg.record + "/top_level.txt", 4096), '\n');
  Listed listed;
  for (const std::string& top : tops)
    for (const char* below : {".*so", "/*.so", "/*/*.so"})
      for (const std::string& path :
           trim(top).empty() ? Strings{} : expand_pattern(egg.root, cat(trim(top), below)))
        listed.files.push_back({path.substr(egg.root.size() + 1)});
  return listed;
}

} // namespace

std::string Package::requirement() const {
  return is_conda() ? cat(name, '=', version, '=', build) : cat(name, "==", version);
}

bool is_as_recorded(const OwnedFile& file) {
  struct stat status;
  return stat(file.path.c_str(), &status) == 0 && status.st_size == file.size;
}

const PackageList& Packages::wheels_in(const std::string& site_packages) {
  auto [place, is_new] = wheels_.try_emplace(site_packages);
  for (const std::string& entry : is_new ? list_folder(site_packages) : Strings{}) {
    if (!entry.ends_with(".dist-info") && !entry.ends_with(".egg-info") && !entry.ends_with(".egg"))
      continue;
    // pip renames a package to ~ame while it removes it, and may be stopped then.
    if (Strings parts = split(entry.substr(0, entry.rfind('.')), '-');
        parts.size() >= 2 && !parts[1].empty() && isalnum(static_cast<unsigned char>(entry[0])))
      place->second.push_back(
          {wheel_name(parts[0]), parts[1], site_packages, cat(site_packages, '/', entry)});
  }
  return place->second;
}

const PackageList& Packages::conda_packages_in(const std::string& prefix) {
  auto [place, is_new] = conda_packages_.try_emplace(prefix);
  for (const std::string& entry :
       is_new && !prefix.empty() ? list_folder(prefix + "/conda-meta") : Strings{})
    // "name-version-build.json", where only the name can hold dashes.
    if (Strings parts = split(entry.substr(0, entry.rfind('.')), '-');
        entry.ends_with(".json") && parts.size() >= 3 && !parts[0].empty() && !parts.back().empty())
      place->second.push_back({join({parts.begin(), parts.end() - 2}, "-"), parts.end()[-2], prefix,
                               cat(prefix, "/conda-meta/", entry), parts.back()});
  return place->second;
}

Packages::Known& Packages::known(const Package& package) {
  Known& it = known_[package.record];
  if (package.is_conda() && !it.declared) {
    CondaRecord record = parse_conda_record(text_in(package.record, longest_record));
    it = {std::move(record.declared), std::move(record.listed), record.channel};
  }
  return it;
}

const std::vector<Requirement>& Packages::requirements_of(const Package& package) {
  std::optional<Declared>& declared = known(package).declared;
  if (!declared) {
    std::optional<std::string> text = read_file(package.record + "/METADATA", longest_metadata);
    declared = text ? parse_metadata(*text, python_of_folder(package.root))
                    : Declared{{}, errno == ENOENT || errno == ENOTDIR ? "" : error_text(errno)};
  }
  return declared->requirements;
}

const std::vector<Listed::File>& Packages::files_of(const Package& package) {
  std::optional<Listed>& listed = known(package).listed;
  if (!listed && !has_wheels_records(package))
    listed = files_of_egg(package);
  if (!listed) {
    // Linux distributions remove the RECORD of their own packages.
    std::optional<std::string> text = read_file(package.record + "/RECORD", longest_record);
    listed = text ? parse_record(*text) : Listed{{}, errno == ENOENT ? "" : error_text(errno)};
  }
  return listed->files;
}

const std::string& Packages::channel_of(const Package& conda_package) {
  return known(conda_package).channel;
}

Strings Packages::libraries_of(const Package& package) {
  Strings paths;
  for (const Listed::File& file : files_of(package))
    if (file.path.ends_with(".so") || !suffix_of(file.path).empty())
      paths.push_back(cat(package.root, '/', file.path));
  return paths;
}

Strings Packages::problems() const {
  Strings sentences;
  for (const auto& [record, it] : known_) {
    if (it.declared && !it.declared->problem.empty())
      sentences.push_back(phrase("{}{} is damaged, so its requirements may be missed: {}", record,
                                 it.channel.empty() ? "/METADATA" : "", it.declared->problem));
    if (it.listed && !it.listed->problem.empty())
      sentences.push_back(phrase("{}/RECORD is damaged, so its files may be missed: {}", record,
                                 it.listed->problem));
  }
  return sentences;
}

std::vector<OwnedFile> Packages::files_named(const std::string& file_name,
                                             const PackageList& packages, const Strings& likely) {
  std::vector<OwnedFile> files;
  std::string ending = '/' + file_name;
  for (const Package& package : packages) {
    auto begins = [&](const std::string& start) {
      return !start.empty() && package.name.starts_with(start);
    };
    if (!likely.empty() && ranges::none_of(likely, begins))
      continue;
    for (const Listed::File& file : files_of(package))
      if (file.path == file_name || file.path.ends_with(ending))
        files.push_back({package, cat(package.root, '/', file.path), file.size});
  }
  return files;
}

Strings likely_owners(const std::string& path) {
  std::string site = packages_folder_of(path), stem = stem_of(path);
  std::string inside = site.empty() ? "" : lower(path.substr(site.size() + 1));
  std::string folder = inside.substr(0, inside.find_first_of("/._-"));
  if (const Family* family = family_of(path))
    return {folder == "nvidia" ? "" : folder, family->wheel, family->conda_package, "cudatoolkit"};
  return {folder, stem, stem.starts_with("lib") ? stem.substr(3) : ""};
}

std::vector<OwnedFile> Packages::owners_among(const std::string& path, const PackageList& packages,
                                              const Strings& likely) {
  std::vector<OwnedFile> files = files_named(base_name(path), packages, likely);
  std::erase_if(files, [&path](const OwnedFile& file) {
    return !same_file(dir_name(file.path), dir_name(path));
  });
  if (files.size() > 1)
    ranges::stable_partition(files, is_as_recorded);
  return files;
}

std::vector<OwnedFile> Packages::wheels_with(const std::string& path) {
  std::string plain = std::filesystem::path(path).lexically_normal();
  return owners_among(plain, wheels_in(packages_folder_of(plain)), {});
}

std::optional<OwnedFile> Packages::find_owner(const std::string& path) {
  std::string plain = std::filesystem::path(path).lexically_normal();
  Strings likely = likely_owners(plain);
  std::vector<OwnedFile> files = owners_among(plain, wheels_in(packages_folder_of(plain)), likely);
  // A wheel's name need not be that of its folder, as opencv-python's is not cv2.
  if (files.empty() || (files[0].size >= 0 && is_file(path) && !is_as_recorded(files[0])))
    files = wheels_with(plain);
  for (std::string at = real_path(dir_name(path)); files.empty() && at.size() > 1;
       at = dir_name(at)) {
    const PackageList& all = conda_packages_in(at);
    files = owners_among(plain, all, likely);
    // To search a record's text is far quicker than to parse it.
    for (auto one = all.begin(); files.empty() && one != all.end(); ++one)
      if (known_.contains(one->record) ||
          contains(text_in(one->record, longest_record), base_name(plain) + '"'))
        files = owners_among(plain, {*one}, {});
  }
  return files.empty() ? std::nullopt : std::optional(files[0]);
}

std::optional<OwnedFile> Packages::owner_of(const std::string& path) {
  return owners_.contains(path) ? owners_[path] : owners_[path] = find_owner(path);
}

} // namespace cudashim
