// The records of wheels and of conda packages.
#include "inventory/records.h"

#include "targets.h"

namespace cudashim::fuzz {
namespace {

// What is read becomes part of a command, and is compared with any installed version.
void check_declared(const Declared& declared, std::string_view bytes) {
  PROPERTY(declared.requirements.size() <= most_requirements);
  for (const Requirement& it : declared.requirements) {
    PROPERTY(!it.name.empty() && it.name[0] != '-' && it.name == lower(it.name));
    PROPERTY(printable(it.text()) == it.text() && !contains(it.text(), " "));
    PROPERTY(it.allows("unknown"));
    PROPERTY(it.overlaps({"", "==2.10.0"}) || !it.allows("2.10.0"));
    PROPERTY(it.name.size() <= bytes.size());
  }
}

void check_listed(const Listed& listed, std::string_view bytes) {
  for (const Listed::File& file : listed.files)
    PROPERTY(!file.path.empty() && file.path.size() <= bytes.size() &&
             file.path.find('\0') == std::string::npos);
}

} // namespace

bool check_metadata(std::string_view bytes) {
  Declared declared = parse_metadata(bytes, "3.11");
  check_declared(declared, bytes);
  // Damage further on costs no requirement that came before it.
  PROPERTY(
      parse_metadata(cat("Requires-Dist: first==1\n", bytes), "3.11").requirements.at(0).text() ==
      "first==1");
  return declared.problem.empty() && !declared.requirements.empty();
}

bool check_record(std::string_view bytes) {
  Listed listed = parse_record(bytes);
  check_listed(listed, bytes);
  // Nor does damage cost the files after it.
  PROPERTY(parse_record(cat(bytes, "\nlast.so,,7\n")).files.back().size == 7);
  return listed.problem.empty() && !listed.files.empty();
}

bool check_conda_record(std::string_view bytes) {
  CondaRecord record = parse_conda_record(bytes);
  check_declared(record.declared, bytes);
  check_listed(record.listed, bytes);
  PROPERTY(!record.channel.empty() && record.channel[0] != '-');
  return record.declared.problem.empty();
}

} // namespace cudashim::fuzz
