#include "tests/support/sandbox.h"

#include <nlohmann/json.hpp>

namespace cudashim::test {
namespace {

using Json = nlohmann::json;

std::string flatten(const std::string& name, const Json& value, Record& record) {
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (value.is_structured()) {
    Strings items;
    for (const auto& item : value.items())
      items.push_back(
          flatten(cat(name, name.empty() ? "" : ".", item.key()), item.value(), record));
    text = join(items, "\n");
  }
  return record.fields[name] = text;
}

} // namespace

std::string Record::operator[](const std::string& name) const {
  auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

Record parse_document(const std::string& json) {
  Record record;
  flatten("", Json::parse(json), record);
  record.fields.erase("");
  return record;
}

Records parse_records(const std::string& lines) {
  Records records;
  for (const std::string& line : split(trim(lines), '\n')) {
    if (!line.starts_with('{'))
      throw std::runtime_error("not a record: " + line);
    records.push_back(parse_document(line));
  }
  return records;
}

Records Run::all(std::string_view event) const {
  Records found = records;
  std::erase_if(found, [event](const Record& record) { return record["event"] != event; });
  return found;
}

Record Run::one(std::string_view event) const {
  Records found = all(event);
  if (found.size() != 1)
    throw std::runtime_error(cat("expected one ", event, " record, got ", found.size(), "\nlog:\n",
                                 log, "stdout:\n", out, "stderr:\n", err));
  return found[0];
}

} // namespace cudashim::test
