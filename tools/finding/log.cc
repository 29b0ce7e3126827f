#include "base/files.h"
#include "base/process.h"
#include "finding/print.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>
#include <sstream>
#include <unistd.h>

namespace cudashim {
namespace {

// The entry goes into a string, because only the shim knows where the user's log is.
std::string log_entry(const std::string& pattern, std::string_view text) {
  std::ostringstream out;
  spdlog::logger logger("cudashim", std::make_shared<spdlog::sinks::ostream_sink_st>(out));
  logger.set_pattern(pattern, spdlog::pattern_time_type::utc);
  logger.log(spdlog::level::info, spdlog::string_view_t(text.data(), text.size()));
  return out.str();
}

JsonObject about_process(const LogStyle& style) {
  JsonObject object;
  object.add("pid", style.pid).add("host", host_name());
  if (ProcessStatus status = status_of(style.pid); !status.start_time.empty())
    object.add("ppid", status.parent);
  object.add_if_any("program", real_path(cat("/proc/", style.pid, "/exe")));
  if (std::optional<long> rank = parse_number(style.rank); rank && *rank >= 0)
    object.add("rank", *rank);
  return object;
}

} // namespace

std::string render(const Finding& finding, const LogStyle& style) {
  if (finding.level > style.level)
    return "";
  if (style.json)
    return log_entry(cat("{\"schema\":", record_schema, R"(,"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v)"),
                     to_json(finding, style.level, about_process(style)).text().substr(1));
  std::string text = as_text(describe(finding, style.level));
  text.pop_back();
  return log_entry(cat("%n[", style.pid, "] %v"), text);
}

void print_error(const std::string& message) {
  write_all(STDERR_FILENO, log_entry("%n: %v", printable(message)));
}

} // namespace cudashim
