// Walks the logs, finds the records in their lines, and says what it could not read and why.
#include "report/fold.h"

#include "base/files.h"
#include "finding/print.h"
#include "report/log_file.h"

#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace cudashim::report {
namespace {

constexpr size_t most_warnings = 5;
constexpr std::string_view record_opening = R"({"schema":)";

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

// What a line that is no record shows about its file. A later one says more.
enum class Sign { none, other_text, binary, broken_record, quoted_record, text_record };

Sign sign_in(std::string_view line) {
  if (contains(line, R"({\"schema\":)") && !line.starts_with(R"({"log":)"))
    return Sign::quoted_record;
  if (contains(line, R"("schema":)") || contains(line, R"({\"schema\":)"))
    return Sign::broken_record;
  if (matches("*cudashim[*] *", line.substr(0, 300)))
    return Sign::text_record;
  return line.find('\0') == std::string_view::npos ? Sign::other_text : Sign::binary;
}

const char* why_no_record(Sign sign) {
  switch (sign) {
  case Sign::text_record:
    return "is a log in text format; run the job with CUDASHIM_LOG_FORMAT=json";
  case Sign::quoted_record:
    return "has its records inside another program's JSON, and only Docker's is read; take them "
           "out with jq -r .FIELD";
  case Sign::broken_record:
    return "has no whole record on one line; if it was reformatted, undo that with jq -c";
  case Sign::binary:
    return "is not text, or is in a format that is not read";
  default:
    return "has no line from cudashim; the job had nothing to log, ran without the shim, or logged "
           "to another file";
  }
}

class Reader {
public:
  explicit Reader(const std::function<void(const Record&)>& take) : take_(take) {}

  void read(const std::string& path) {
    if (path == "-" || !is_folder(path) || access(path.c_str(), R_OK | X_OK) != 0)
      return read_log(path, true);
    if (!is_new(path))
      return;
    size_t before = entries_;
    walk(path);
    if (entries_ == before)
      empty_.push_back(path + " is a folder with no file");
  }

  Reading finish() {
    if (reading_.skipped_lines > most_warnings)
      print_error(phrase("{} skipped in all", counted(reading_.skipped_lines, "line")));
    if (file_warnings_ > most_warnings)
      print_error(phrase("{} had a warning in all", counted(file_warnings_, "file")));
    if (reading_.records > 0 || reading_.failed)
      return reading_;
    // A healthy job leaves an empty log, or none. Anything else may hide records.
    reading_.failed = reading_.skipped_lines > 0 || reading_.unfinished_files > 0;
    if (!reading_.failed) {
      print_error(phrase("no record was read: {}. The job had nothing to log, ran without the "
                         "shim, or logged to another place",
                         join_some(empty_, 3)));
      return reading_;
    }
    if (!best_reason_.empty())
      print_error(best_reason_);
    print_error("no record was read");
    return reading_;
  }

private:
  bool is_new(const std::string& path) { return seen_.insert(real_path(path)).second; }

  void walk(const std::string& folder) {
    std::string here = real_path(folder) + '/';
    for (const std::string& name : list_folder(folder)) {
      std::string path = cat(folder, folder.ends_with('/') ? "" : "/", name);
      if (is_file(path)) {
        ++entries_;
        if (is_new(path))
          read_log(path, false);
      } else if (is_folder(path) && access(path.c_str(), R_OK | X_OK) != 0) {
        note_unfinished(phrase("{} cannot be read: {}", path, error_text(errno)));
      } else if (is_folder(path)) {
        // A link to a folder above is a loop, and would also bring in all that is beside the logs.
        std::string real = real_path(path);
        if (real != "/" && !here.starts_with(real + '/') && is_new(path))
          walk(path);
      } else if (is_dangling_link(path)) {
        ++entries_;
        warn_of_file(path + " is a link to a file that does not exist");
        empty_.push_back(path + " leads nowhere");
      }
    }
  }

  // A folder may hold more than logs, so only a file that is named must be in a known format.
  void read_log(const std::string& path, bool is_named) {
    label_ = path == "-" ? "stdin" : path;
    sign_ = Sign::none;
    size_t before = reading_.records;
    Lines lines([&](std::string_view line) { take_line(line, lines.number()); });
    Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    Ending ending =
        file ? read_text(file.get(), label_, [&lines](std::string_view text) { lines.add(text); })
             : Ending{Ending::failed, phrase("{} cannot be read: {}", label_, error_text(errno))};
    lines.finish();
    reading_.files += ending.kind == Ending::whole || reading_.records > before;
    if (ending.kind == Ending::failed || (ending.kind == Ending::other_format && is_named)) {
      print_error(ending.message);
      ++reading_.unfinished_files;
      reading_.failed = true;
    } else if (ending.kind != Ending::whole) {
      note_unfinished(ending.message);
    } else if (reading_.records == before) {
      explain_no_record();
    }
  }

  // A file that hides records is told of at once. Any other matters only if no file has a record.
  void explain_no_record() {
    std::string reason = cat(label_, ' ', why_no_record(sign_));
    if (sign_ == Sign::none)
      empty_.push_back(label_ + " is empty");
    else if (sign_ >= Sign::broken_record)
      warn_of_file(reason);
    if (sign_ > best_sign_) {
      best_sign_ = sign_;
      best_reason_ = sign_ >= Sign::broken_record ? "" : reason;
    }
  }

  void note_unfinished(const std::string& message) {
    ++reading_.unfinished_files;
    warn_of_file(message);
  }

  void warn_of_file(const std::string& message) {
    if (++file_warnings_ <= most_warnings)
      print_error(message);
  }

  // A record may come after a launcher's label ("0: "), or after one whose writer was cut off.
  void take_line(std::string_view line, size_t number) {
    line = trim(line);
    if (line.empty() || (line.starts_with('{') && take_record(line)))
      return;
    size_t at = line.find(record_opening);
    bool has_opening = at != std::string_view::npos;
    std::string_view label = line.substr(0, at);
    size_t brace = label.rfind('{');
    bool is_whole = has_opening && (brace == std::string_view::npos ||
                                    !record_opening.starts_with(label.substr(brace)));
    while (at != std::string_view::npos) {
      size_t next = line.find(record_opening, at + 1);
      is_whole &= take_record_at_start(line.substr(at, next - at));
      at = next;
    }
    if (is_whole)
      return;
    sign_ = std::max(sign_, sign_in(line));
    if (++reading_.skipped_lines <= most_warnings)
      print_error(phrase("{}:{}: skipped a line that is {}", label_, number,
                         has_opening ? "torn" : "not a record"));
  }

  // The record ends at one of the last braces, and only there is the text before it whole JSON.
  bool take_record_at_start(std::string_view text) {
    constexpr int most_tries = 8;
    size_t end = text.size();
    for (int tries = 0; tries < most_tries; ++tries) {
      if (end = text.rfind('}', end - 1); end == std::string_view::npos)
        break;
      if (take_record(text.substr(0, end + 1))) {
        reading_.ray_left_out |= contains(text.substr(end), "x across cluster]");
        return true;
      }
    }
    return false;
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
  std::set<std::string> seen_; // Real paths, so that a link adds no second copy.
  size_t entries_ = 0, file_warnings_ = 0;
  bool warned_of_schema_ = false;
  // Of the file that is being read.
  std::string label_;
  Sign sign_ = Sign::none;
  // What to say if no record is found.
  Strings empty_;
  Sign best_sign_ = Sign::none;
  std::string best_reason_;
};

} // namespace

Reading read_logs(const Strings& paths, const std::function<void(const Record&)>& take) {
  Reader reader(take);
  for (const std::string& path : paths)
    reader.read(path);
  return reader.finish();
}

} // namespace cudashim::report
