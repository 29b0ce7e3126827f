#include "finding/record.h"

#include "base/files.h"
#include "base/json.h"
#include "base/process.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <sstream>

namespace cudashim {
namespace {

spdlog::level::level_enum severity(Level level) {
  constexpr spdlog::level::level_enum levels[] = {spdlog::level::off,   spdlog::level::err,
                                                  spdlog::level::warn,  spdlog::level::info,
                                                  spdlog::level::debug, spdlog::level::trace};
  return levels[static_cast<int>(level)];
}

std::string as_text(const Record& record) {
  std::string text = printable(record.headline);
  for (const auto& [label, line] : record.lines)
    text += cat("\n  ", label, std::string(11 - std::min<size_t>(label.size(), 10), ' '),
                printable(line));
  return text;
}

// Each is left out if /proc does not tell.
void add_place_in_tree(JsonObject& object, long pid) {
  std::string status = read_file(cat("/proc/", pid, "/stat"), 1024).value_or("");
  // The program's name, in brackets, may hold anything. The state and the parent follow it.
  Strings fields = split(status.substr(status.rfind(')') + 1), ' ');
  if (auto parent = fields.size() > 2 ? parse_number(fields[2]) : std::nullopt)
    object.add("ppid", *parent);
  if (std::string program = real_path(cat("/proc/", pid, "/exe")); !program.empty())
    object.add("program", program);
}

// The members after "time", with the closing brace.
std::string as_json(const Record& record, const LogStyle& style) {
  JsonObject object;
  object.add("pid", style.pid).add("host", host_name());
  add_place_in_tree(object, style.pid);
  if (std::optional<long> rank = parse_number(style.rank); rank && *rank >= 0)
    object.add("rank", *rank);
  object.add("level", level_names[static_cast<int>(record.level)]);
  object.add("event", record.event).add("name", record.name);
  for (const auto& field : record.fields)
    std::visit([&](const auto& value) { object.add(field.first, value); }, field.second);
  return object.add("message", message_of(record)).text().substr(1);
}

} // namespace

Record& Record::line(const std::string& label, const std::string& text) {
  if (!text.empty())
    lines.emplace_back(label, text);
  return *this;
}

Record& Record::field(const std::string& key, std::variant<std::string, Strings> value) {
  fields.emplace_back(key, std::move(value));
  return *this;
}

std::string Record::text_field(std::string_view key) const {
  for (const auto& [field_key, value] : fields)
    if (const auto* text = std::get_if<std::string>(&value); text && field_key == key)
      return *text;
  return "";
}

std::string message_of(const Record& record) {
  std::string message = record.headline;
  for (const auto& [label, line] : record.lines)
    message += cat("; ", label, ": ", line);
  return message;
}

// Records go into a string, because it is the shim that knows where the user's log is.
std::string render(const Record& record, const LogStyle& style) {
  std::ostringstream out;
  spdlog::logger logger("cudashim", std::make_shared<spdlog::sinks::ostream_sink_st>(out));
  logger.set_level(severity(style.level));
  logger.set_pattern(
      style.json ? cat("{\"schema\":", record_schema, R"(,"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v)")
                 : cat("%n[", style.pid, "] %v"),
      spdlog::pattern_time_type::utc);
  if (logger.should_log(severity(record.level)))
    logger.log(severity(record.level),
               spdlog::string_view_t(style.json ? as_json(record, style) : as_text(record)));
  return out.str();
}

void print_error(const std::string& message) {
  spdlog::logger logger("cudashim", std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_pattern("%n: %v");
  logger.log(spdlog::level::err, spdlog::string_view_t(printable(message)));
}

} // namespace cudashim
