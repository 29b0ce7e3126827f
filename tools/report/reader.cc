#include "report/fold.h"

#include "base/files.h"
#include "finding/print.h"

#include <fcntl.h>
#include <unistd.h>

namespace cudashim::report {
namespace {

constexpr size_t line_limit = 1 << 20;
constexpr size_t most_warnings = 5;

// The first release wrote a finding's words only into `message`, as "headline; label: text; label:
// text". The shim's own records have just a headline there.
void take_from_message(Record& record) {
  Finding& finding = record.finding;
  std::string_view message = record.message;
  if (message.ends_with(" (again)"))
    message.remove_suffix(8);
  std::string* text = &finding.headline;
  for (size_t end = 0;
       finding.rows.size() < 32 && (end = message.find("; ")) != std::string_view::npos;) {
    *text += message.substr(0, end);
    message.remove_prefix(end + 2);
    size_t label = message.substr(0, 11).find_first_not_of("abcdefghijklmnopqrstuvwxyz ");
    if (label != 0 && label != std::string_view::npos && message.substr(label).starts_with(": ")) {
      text = &finding.rows.emplace_back(message.substr(0, label), "").second;
      message.remove_prefix(label + 2);
    } else {
      *text += "; ";
    }
  }
  *text += message;
  // Those rows have the words of these already.
  finding.tried.clear();
  if (finding.redirect)
    finding.redirect =
        Redirect{.rule = finding.redirect->rule, .verdict = finding.redirect->verdict};
  if (!record.fix.empty() && !contains(record.message, "; fix: "))
    finding.cause.fixes = {record.fix};
}

class Reader {
public:
  explicit Reader(const std::function<void(const Record&)>& take) : take_(take) {}

  void read(const std::string& path) {
    label_ = path == "-" ? "stdin" : path;
    line_number_ = 0;
    Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file && read_lines(file.get())) {
      ++reading_.files;
    } else {
      print_error(phrase("{} cannot be read: {}", label_, error_text(errno)));
      reading_.failed = true;
    }
  }

  Reading finish() {
    if (reading_.skipped_lines > most_warnings)
      print_error(phrase("{} skipped in all", counted(reading_.skipped_lines, "line")));
    if (reading_.records == 0 && reading_.skipped_lines > 0) {
      print_error("no JSON record was found; run the job with CUDASHIM_LOG_FORMAT=json");
      reading_.failed = true;
    }
    return reading_;
  }

private:
  bool read_lines(int fd) {
    std::string line;
    char block[65536];
    for (ssize_t got = 0; (got = ::read(fd, block, sizeof block)) != 0;) {
      if (got < 0 && errno != EINTR)
        return false;
      for (std::string_view rest(block, std::max<ssize_t>(got, 0)); !rest.empty();) {
        size_t end = rest.find('\n');
        // The end of an endless line is kept, since a record may follow a run of garbage.
        if (line.size() > 2 * line_limit)
          line.replace(0, line_limit, "?");
        line += rest.substr(0, end);
        if (end == std::string_view::npos)
          break;
        take_line(line);
        line.clear();
        rest.remove_prefix(end + 1);
      }
    }
    take_line(line);
    return true;
  }

  // A record may come after a launcher's label ("0: "), or after one whose writer was cut off.
  void take_line(std::string_view line) {
    ++line_number_;
    line = trim(line);
    if (line.empty() || take_record(line))
      return;
    constexpr std::string_view opening = R"({"schema":)";
    size_t first = line.find('{'), last = line.rfind(opening);
    bool saved = last != 0 && last != std::string_view::npos && take_record(line.substr(last));
    if ((!saved || first < last) && ++reading_.skipped_lines <= most_warnings)
      print_error(phrase("{}:{}: skipped a line that is {}", label_, line_number_,
                         contains(line, opening) ? "torn" : "not a record"));
  }

  bool take_record(std::string_view text) {
    std::optional<Record> record = read_record(text);
    if (!record || record->schema == absent)
      return false;
    if (record->schema > record_schema && !std::exchange(warned_of_schema_, true))
      print_error(phrase("{} is from a newer cudashim (schema {}); some of it may be misread",
                         label_, record->schema));
    ++reading_.records;
    if (record->finding.headline.empty())
      take_from_message(*record);
    take_(*record);
    return true;
  }

  const std::function<void(const Record&)>& take_;
  Reading reading_;
  std::string label_;
  size_t line_number_ = 0;
  bool warned_of_schema_ = false;
};

} // namespace

Reading read_logs(const Strings& paths, const std::function<void(const Record&)>& take) {
  Reader reader(take);
  for (const std::string& path : paths) {
    if (!is_folder(path) || access(path.c_str(), R_OK | X_OK) != 0) {
      reader.read(path);
      continue;
    }
    for (const std::string& name : list_folder(path))
      if (std::string file = cat(path, path.ends_with('/') ? "" : "/", name); is_file(file))
        reader.read(file);
  }
  return reader.finish();
}

} // namespace cudashim::report
