#include "explain/conda_owner.h"

#include "base/files.h"
#include "explain/install_advice.h"

#include <algorithm>

namespace cudashim {
namespace {

constexpr size_t longest_record = 16 << 20;

// The pieces between a record's quotes: its keys and strings, and the punctuation between them.
Strings pieces_of(const std::string& record) {
  return split(read_file(record, longest_record).value_or(""), '"');
}

// "name-version-build.json", where only the name can hold dashes.
std::string requirement_of(std::string record) {
  record.resize(record.rfind('.'));
  for (int field = 0; field < 2 && contains(record, "-"); ++field)
    record[record.rfind('-')] = '=';
  return record;
}

} // namespace

std::string CondaOwner::reinstall(const Environment& environment) const {
  return phrase("{} --force-reinstall {}", conda_install(prefix, environment, channel),
                shell_quote(requirement));
}

std::optional<CondaOwner> find_conda_owner(const std::string& prefix, const std::string& file_name,
                                           const Strings& packages) {
  for (const std::string& record :
       prefix.empty() ? Strings{} : list_folder(prefix + "/conda-meta")) {
    if (!record.ends_with(".json") ||
        ranges::none_of(packages, [&record](const std::string& package) {
          return !package.empty() && record.starts_with(package);
        }))
      continue;
    CondaOwner owner{requirement_of(record), "conda-forge", prefix};
    Strings pieces = pieces_of(cat(prefix, "/conda-meta/", record));
    for (size_t at = 0; at < pieces.size(); ++at) {
      if (pieces[at] == "channel" && at + 2 < pieces.size() && trim(pieces[at + 1]) == ":" &&
          !contains(pieces[at + 2], "conda-forge") && !pieces[at + 2].starts_with('<'))
        owner.channel = pieces[at + 2];
      if (!pieces[at].starts_with('/') && pieces[at].ends_with('/' + file_name))
        add_unique(owner.paths, cat(prefix, '/', pieces[at]));
    }
    if (!owner.paths.empty())
      return owner;
  }
  return std::nullopt;
}

} // namespace cudashim
