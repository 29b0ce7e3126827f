#include "inventory/records.h"

#include "base/json.h"

namespace cudashim {
namespace {

bool is_worth_listing(std::string_view path) {
  return path.ends_with(".so") || contains(path, ".so.") || path.ends_with(".bc") ||
         path.starts_with("bin/") || contains(path, "/bin/");
}

// Takes the first line off `text`.
std::string_view next_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

void add_requirement(Declared& declared, const std::optional<Requirement>& requirement) {
  if (requirement && declared.requirements.size() < most_requirements)
    declared.requirements.push_back(*requirement);
}

} // namespace

Declared parse_metadata(std::string_view text, const std::string& python) {
  constexpr std::string_view header = "requires-dist:";
  Declared declared;
  text = without_byte_order_mark(text);
  if (trim(text).empty())
    declared.problem = "it is empty";
  // The description follows the first empty line.
  for (std::string_view line; !(line = next_line(text)).empty();) {
    bool continues = line[0] == ' ' || line[0] == '\t';
    if (line.find('\0') != std::string_view::npos || (!continues && !contains(line, ":")))
      declared.problem = "it has a line that is no header";
    else if (lower(line.substr(0, header.size())) == header && line.size() <= longest_requirement)
      add_requirement(declared, parse_requirement(line.substr(header.size()), python));
  }
  return declared;
}

// Each line is "path,hash,size". A path with a comma or a quote is in quotes.
Listed parse_record(std::string_view text, bool keeps_all) {
  Listed listed;
  for (text = without_byte_order_mark(text); !text.empty();) {
    std::string_view line = next_line(text);
    size_t last = line.rfind(',');
    size_t first = last == 0 || last == std::string_view::npos ? std::string_view::npos
                                                               : line.rfind(',', last - 1);
    if (first == std::string_view::npos || line.find('\0') != std::string_view::npos) {
      listed.problem = line.empty() ? listed.problem : "it has a line that names no file";
      continue;
    }
    bool is_quoted = first > 1 && line[0] == '"' && line[first - 1] == '"';
    std::string_view field = is_quoted ? line.substr(1, first - 2) : line.substr(0, first);
    if (!keeps_all && !is_worth_listing(field))
      continue;
    std::string path(field);
    for (size_t at = 0; is_quoted && (at = path.find("\"\"", at)) != std::string::npos;)
      path.erase(at++, 1);
    listed.files.push_back({path, parse_number(line.substr(last + 1)).value_or(-1)});
  }
  return listed;
}

CondaRecord parse_conda_record(std::string_view text, bool keeps_all) {
  CondaRecord record;
  auto take = [&](std::string_view name, JsonType, std::string_view value) {
    if (name == "files" && (keeps_all || is_worth_listing(value)) &&
        value.find('\0') == std::string_view::npos)
      record.listed.files.push_back({std::string(value)});
    if ((name == "depends" || name == "constrains") && value.size() <= longest_requirement) {
      std::optional<Requirement> requirement = parse_conda_requirement(value);
      if (requirement)
        requirement->only_limits = name == "constrains";
      add_requirement(record.declared, requirement);
    }
    // conda writes "<unknown>" for a package that came from a file.
    if (name == "channel" && !value.empty() && !contains(value, "conda-forge") &&
        !value.starts_with('<') && !value.starts_with('-'))
      record.channel = value;
  };
  if (!read_json(text, take))
    record.declared.problem = "it is not JSON";
  return record;
}

} // namespace cudashim
