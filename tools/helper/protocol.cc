#include "helper/protocol.h"

#include "shim/shared/protocol.h"

namespace cudashim {
namespace {

std::string field(std::string_view key, std::string_view value) {
  return cat(key, '=', value, '\0');
}

// The shim logs a record's `first` text if it has not seen its key, and otherwise `again`.
std::string encode_finding(Finding finding, const LogStyle& style) {
  // An absent driver is one fact, however many libraries and programs of it are asked for.
  std::string key = finding.cause.id == CauseId::no_driver
                        ? cat("no driver at ", to_string(finding.level))
                        : key_of(finding);
  std::string bytes = field("record", digest(key)) + field("first", render(finding, style));
  if (finding.level == Level::error)
    return bytes;
  finding.level = Level::debug;
  finding.is_repeat = true;
  return bytes + field("again", render(finding, style));
}

} // namespace

std::optional<Question> Question::parse(std::string_view bytes) {
  Strings fields = split(bytes, '\0');
  if (fields.size() < 3 || fields.front() != protocol::greeting || !fields.back().empty() ||
      fields[fields.size() - 2] != "end=")
    return std::nullopt;
  Question question;
  for (const std::string& one : fields)
    if (size_t equals = one.find('='); equals != std::string::npos)
      question.fields_.emplace_back(one.substr(0, equals), one.substr(equals + 1));
  return question;
}

std::optional<std::string> Question::find(std::string_view key) const {
  Strings values = all(key);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

Strings Question::all(std::string_view key) const {
  Strings values;
  for (const auto& [name, value] : fields_)
    if (name == key)
      values.push_back(value);
  return values;
}

std::string encode(const Answer& answer, const LogStyle& style) {
  std::string bytes = cat(protocol::greeting, '\0');
  const Directions& directions = answer.directions;
  for (const std::string& path : directions.preloads)
    bytes += field("preload", path);
  for (const std::string& folder : directions.library_path)
    bytes += field("folder", folder);
  if (!directions.guide.empty())
    bytes += field("guide", directions.guide) + field("mark", directions.mark);
  if (!directions.use.empty())
    bytes += field("use", directions.use);
  for (const std::string& path : directions.keep)
    bytes += field("keep", path);
  if (!answer.stems.empty())
    bytes += field("stems", join(answer.stems, "\n"));

  if (answer.findings.size() == 1 && answer.findings[0].cause.id == CauseId::no_driver &&
      answer.findings[0].is_problem())
    bytes += field("settled", "1");

  bool harmless = true;
  for (const Finding& finding : answer.findings) {
    harmless = harmless && finding.level >= Level::debug;
    // The redirect matters more than the last of several hundred records.
    if (std::string more = encode_finding(finding, style);
        bytes.size() + more.size() + 64 < protocol::answer_limit)
      bytes += more;
  }
  return cat(bytes, harmless ? field("harmless", "1") : "", field("end", ""));
}

} // namespace cudashim
