// A container's runtime wraps each line of the job, and splits one that is longer than 16 KiB.
// Lines of the other stream can come between the parts.
//
//   Docker      {"log":"TEXT\n","stream":"stderr","time":"..."}    Only the last part has the \n.
//   Kubernetes  2026-01-02T03:04:05.678Z stderr F TEXT             The parts before the last have
//   P.
#include "base/json.h"
#include "report/log_file.h"

#include <utility>

namespace cudashim::report {
namespace {

// The end of an endless line is kept, since a record may follow a run of garbage.
void add_to_line(std::string& line, std::string_view more) {
  constexpr size_t line_limit = 1 << 20;
  if (line.size() > 2 * line_limit)
    line.replace(0, line.size() - line_limit, "?");
  line += more;
}

struct LinePart {
  std::string text;
  bool is_stderr = false, is_last = false;
};

std::optional<LinePart> from_docker(std::string_view line) {
  LinePart part;
  bool has_text = false;
  auto take = [&](std::string_view name, JsonType type, std::string_view value) {
    if (name == "log" && type == JsonType::text) {
      has_text = true;
      part.text = value;
    } else if (name == "stream") {
      part.is_stderr = value == "stderr";
    }
  };
  if (!line.starts_with(R"({"log":)") || !read_json(line, take) || !has_text)
    return std::nullopt;
  part.is_last = part.text.ends_with('\n');
  return part;
}

std::optional<LinePart> from_kubernetes(std::string_view line) {
  if (line.empty() || !is_digit(line[0]))
    return std::nullopt;
  auto next_word = [&line] {
    std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    return word;
  };
  std::string_view time = next_word(), stream = next_word(), tags = next_word();
  std::string_view tag = tags.substr(0, tags.find(':'));
  if (!contains(time, "T") || (stream != "stdout" && stream != "stderr") ||
      (tag != "F" && tag != "P"))
    return std::nullopt;
  return LinePart{std::string(line), stream == "stderr", tag == "F"};
}

// JSON holds no bare ESC, so this changes no record.
std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t at = 0; (at = line.find("\x1b[")) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;:?", at + 2), line.size()));
    if (!line.empty() && line[0] != '{') // The code's last letter, unless the code is cut off.
      line.remove_prefix(1);
  }
  return plain += line;
}

} // namespace

void Lines::add(std::string_view text) {
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    add_to_line(line_, text.substr(0, end));
    unwrap(line_);
    line_.clear();
    text.remove_prefix(end + 1);
  }
  add_to_line(line_, text);
}

void Lines::finish() {
  if (!line_.empty())
    unwrap(std::exchange(line_, ""));
  for (std::string& start : parts_)
    give(std::exchange(start, ""));
}

void Lines::unwrap(std::string_view line) {
  ++number_;
  if (line.ends_with('\r'))
    line.remove_suffix(1);
  std::optional<LinePart> part = line.starts_with('{') ? from_docker(line) : from_kubernetes(line);
  if (!part)
    return give(line);
  std::string& joined = parts_[part->is_stderr];
  add_to_line(joined, part->text);
  if (part->is_last)
    give(std::exchange(joined, ""));
}

void Lines::give(std::string_view line) {
  if (contains(line, "\x1b["))
    take_(without_colours(line));
  else
    take_(line);
}

} // namespace cudashim::report
