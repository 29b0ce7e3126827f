// Keeps what the records of a whole environment say as one text, since a conda environment's have
// tens of megabytes, and a cluster's disk is slow to open hundreds of files. The text is a run of
// rows, each of `row_size` fields that end in NUL. The first field of a row gives its kind.
#include "base/files.h"
#include "inventory/packages.h"

#include <sys/stat.h>

namespace cudashim {
namespace {

constexpr size_t row_size = 6;
constexpr char store_format[] = "packages 1";

void add_row(std::string& text, Strings fields) {
  fields.resize(row_size);
  for (const std::string& field : fields)
    text += field.substr(0, field.find('\0')) + '\0';
}

} // namespace

std::string stamp_of(const std::string& path) {
  struct stat it;
  return stat(path.c_str(), &it) != 0 ? path
                                      : cat(path, ' ', it.st_ino, ' ', it.st_size, ' ',
                                            it.st_ctim.tv_sec, '.', it.st_ctim.tv_nsec, '\n');
}

std::string Packages::encode(const PackageList& packages) {
  std::string text;
  for (const Package& package : packages) {
    for (const Requirement& it : requirements_of(package))
      add_row(text, {it.only_limits ? "limit" : "need", it.name, it.versions, join(it.extras, ","),
                     it.for_extra, it.build});
    for (const Listed::File& file : files_of(package))
      add_row(text, {"file", file.path, cat(file.size)});
    const Known& it = known(package);
    add_row(text, {"end", it.declared.value_or(Declared{}).problem,
                   it.listed.value_or(Listed{}).problem, it.channel});
  }
  return text;
}

void Packages::decode(const PackageList& packages, const std::string& text) {
  Declared declared;
  Listed listed;
  auto package = packages.begin();
  Strings row;
  for (size_t at = 0, end = 0;
       package != packages.end() && (end = text.find('\0', at)) != std::string::npos;
       at = end + 1) {
    row.push_back(text.substr(at, end - at));
    if (row.size() < row_size)
      continue;
    if (row[0] == "file") {
      listed.files.push_back({row[1], parse_number(row[2]).value_or(-1)});
    } else if (row[0] != "end") {
      declared.requirements.push_back(
          {row[1], row[2], split(row[3], ','), row[4], row[5], row[0] == "limit"});
    } else {
      declared.problem = row[1];
      listed.problem = row[2];
      // Somebody may hold a reference to what was read before.
      Known& it = known_[(package++)->record];
      if (!it.declared)
        it.declared = std::move(declared);
      if (!it.listed)
        it.listed = std::move(listed);
      it.channel = row[3];
      declared = {};
      listed = {};
    }
    row.clear();
  }
}

void Packages::read_all(const PackageList& packages, const Store& store) {
  if (ranges::all_of(packages, [this](const Package& one) {
        return known_[one.record].declared && known_[one.record].listed;
      }))
    return;
  std::string identities;
  for (const Package& package : packages)
    identities +=
        package.record.ends_with(".dist-info")
            ? stamp_of(package.record + "/RECORD") + stamp_of(package.record + "/METADATA")
            : stamp_of(package.record);
  decode(packages, store(cat(store_format, ' ', packages.size(), ' ', digest(identities)),
                         [&] { return encode(packages); }));
}

} // namespace cudashim
