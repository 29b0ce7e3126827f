#include "inventory/packages.h"

#include "base/files.h"
#include "base/json.h"
#include "catalog/families.h"
#include "inventory/layouts.h"

#include <filesystem>

namespace cudashim {
namespace {

constexpr size_t longest_record = 16 << 20;

// Each line of RECORD is "path,hash,size".
void add_wheel_files(const Package& wheel, const std::string& file_name,
                     std::vector<OwnedFile>& files) {
  std::string record = '\n' + text_in(wheel.record + "/RECORD", longest_record);
  for (size_t at = 0; (at = record.find(file_name + ',', at + 1)) != std::string::npos;) {
    size_t start = record.rfind('\n', at) + 1;
    Strings fields = split(trim(record.substr(start, record.find('\n', at) - start)), ',');
    if (start == at || record[at - 1] == '/')
      files.push_back(
          {wheel, cat(wheel.root, '/', fields[0]), "", parse_number(fields.back()).value_or(-1)});
  }
}

void add_conda_files(const Package& package, const std::string& file_name,
                     std::vector<OwnedFile>& files) {
  Strings paths;
  std::string channel = "conda-forge";
  read_json(text_in(package.record, longest_record),
            [&](std::string_view name, JsonType, std::string_view value) {
              if (name == "files" && base_name(value) == file_name)
                paths.push_back(cat(package.root, '/', value));
              // conda writes "<unknown>" for a package that came from a file.
              if (name == "channel" && !contains(value, "conda-forge") && !value.starts_with('<') &&
                  !value.empty())
                channel = value;
            });
  for (const std::string& path : paths)
    files.push_back({package, path, channel});
}

} // namespace

std::string Package::requirement() const {
  return is_conda() ? cat(name, '=', version, '=', build) : cat(name, "==", version);
}

std::string wheel_name(std::string name) {
  ranges::replace_if(
      name, [](char c) { return c == '_' || c == '.'; }, '-');
  return lower(name);
}

Strings libraries_of(const Package& wheel) {
  Strings paths;
  for (const std::string& line : split(text_in(wheel.record + "/RECORD", longest_record), '\n'))
    if (std::string path = line.substr(0, line.find(','));
        path.ends_with(".so") || contains(path, ".so."))
      paths.push_back(cat(wheel.root, '/', path));
  return paths;
}

const std::vector<Package>& wheels_in(const std::string& site_packages) {
  static std::map<std::string, std::vector<Package>> known;
  auto [place, is_new] = known.try_emplace(site_packages);
  std::vector<Package>& wheels = place->second;
  for (const std::string& entry : is_new ? list_folder(site_packages) : Strings{}) {
    Strings parts = split(entry.substr(0, entry.rfind('.')), '-');
    if (!entry.ends_with(".dist-info") || parts.size() < 2)
      continue;
    wheels.push_back(
        {wheel_name(parts[0]), parts[1], site_packages, cat(site_packages, '/', entry)});
  }
  return wheels;
}

std::vector<Package> conda_packages_in(const std::string& prefix) {
  std::vector<Package> packages;
  for (const std::string& entry : prefix.empty() ? Strings{} : list_folder(prefix + "/conda-meta"))
    // "name-version-build.json", where only the name can hold dashes.
    if (Strings parts = split(entry.substr(0, entry.rfind('.')), '-');
        entry.ends_with(".json") && parts.size() >= 3)
      packages.push_back({join({parts.begin(), parts.end() - 2}, "-"), parts.end()[-2], prefix,
                          cat(prefix, "/conda-meta/", entry), parts.back()});
  return packages;
}

std::vector<OwnedFile> files_named(const std::string& file_name,
                                   const std::vector<Package>& packages, const Strings& likely) {
  std::vector<OwnedFile> files;
  for (const Package& package : packages)
    if (ranges::any_of(likely, [&](const std::string& start) {
          return !start.empty() && package.name.starts_with(start);
        }))
      (package.is_conda() ? add_conda_files : add_wheel_files)(package, file_name, files);
  return files;
}

Strings likely_owners(const std::string& path) {
  std::string site = packages_folder_of(path), stem = stem_of(path);
  std::string inside = site.empty() ? "" : lower(path.substr(site.size() + 1));
  std::string folder = inside.substr(0, inside.find_first_of("/._"));
  if (const Family* family = family_of(path))
    return {folder, family->wheel, family->conda_package, "cudatoolkit"};
  return {folder, stem, stem.starts_with("lib") ? stem.substr(3) : ""};
}

static std::optional<OwnedFile> find_owner(const std::string& path) {
  std::string plain = std::filesystem::path(path).lexically_normal();
  Strings likely = likely_owners(plain);
  std::string site = packages_folder_of(plain);
  const std::vector<Package>& wheels = wheels_in(site);
  auto among = [&](const std::vector<Package>& packages,
                   const Strings& names) -> std::optional<OwnedFile> {
    for (const OwnedFile& file : files_named(base_name(plain), packages, names))
      if (same_file(dir_name(file.path), dir_name(path)))
        return file;
    return std::nullopt;
  };
  std::optional<OwnedFile> owner = among(wheels, likely);
  // A wheel's name need not be that of its folder, as opencv-python's is not cv2.
  for (auto wheel = wheels.begin(); !owner && wheel != wheels.end(); ++wheel)
    owner = among({*wheel}, {wheel->name});
  for (std::string at = real_path(dir_name(path)); !owner && at.size() > 1; at = dir_name(at))
    owner = among(conda_packages_in(at), likely);
  return owner;
}

std::optional<OwnedFile> owner_of(const std::string& path) {
  static std::map<std::string, std::optional<OwnedFile>> known;
  return known.contains(path) ? known[path] : known[path] = find_owner(path);
}

} // namespace cudashim
