#include "helper/protocol.h"

#include "shim/shared/protocol.h"

namespace cudashim {
namespace {

std::string field(std::string_view key, std::string_view value) {
  return cat(key, '=', value, '\0');
}

// The shim logs a record's `first` text if it has not seen its key, and otherwise `again`.
std::string encode_record(Record record, const LogStyle& style) {
  std::string key = cat(record.event, '\n', record.name, '\n', record.headline);
  for (const char* name : {"requester", "cause", "smoke"})
    key += cat('\n', record.text_field(name));
  // An absent driver is one fact, however many libraries and programs of it are asked for.
  if (record.text_field("cause") == "no-driver")
    key = cat("no-driver", static_cast<int>(record.level));
  std::string bytes = field("record", digest(key)) + field("first", render(record, style));
  if (record.level == Level::error)
    return bytes;
  record.level = Level::debug;
  record.headline += " (again)";
  record.lines.clear();
  return bytes + field("again", render(record, style));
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
      question.add(one.substr(0, equals), one.substr(equals + 1));
  return question;
}

Question& Question::add(const std::string& key, const std::string& value) {
  fields_.emplace_back(key, value);
  return *this;
}

std::optional<std::string> Question::find(std::string_view key) const {
  for (const auto& [name, value] : fields_)
    if (name == key)
      return value;
  return std::nullopt;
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

  bool harmless = true;
  for (const Record& record : answer.records) {
    harmless = harmless && record.level >= Level::debug;
    // The redirect matters more than the last of several hundred records.
    if (std::string more = encode_record(record, style);
        bytes.size() + more.size() + 64 < protocol::answer_limit)
      bytes += more;
  }
  return cat(bytes, harmless ? field("harmless", "1") : "", field("end", ""));
}

} // namespace cudashim
