#include "health/output.h"

namespace cudashim {

bool is_problem(const Record& record) {
  return record.level <= Level::warn;
}

size_t count_problems(const Records& records) {
  return ranges::count_if(records, is_problem);
}

std::string as_text(const Record& record) {
  std::string text =
      cat(is_problem(record) ? paint(Colour::red, "problem:") : paint(Colour::yellow, "note:"), ' ',
          paint(Colour::bold, record.headline), '\n');
  for (const auto& [label, line] : record.lines)
    text += cat("  ", paint(Colour::faint, padded(label, 10)), ' ', printable(line), '\n');
  return text;
}

std::vector<JsonObject> as_json(const Records& records) {
  std::vector<JsonObject> objects;
  for (const Record& record : records) {
    JsonObject object;
    object.add("level", level_names[static_cast<int>(record.level)]);
    object.add("event", record.event).add("name", record.name);
    for (const auto& field : record.fields)
      std::visit([&](const auto& value) { object.add(field.first, value); }, field.second);
    objects.push_back(object.add("message", message_of(record)));
  }
  return objects;
}

} // namespace cudashim
