#include "report/reader.h"

#include "base/files.h"
#include "finding/record.h"

#include <nlohmann/json.hpp>

#include <fcntl.h>
#include <unistd.h>

namespace cudashim::report {
namespace {

constexpr size_t line_limit = 1 << 20;
constexpr size_t most_warnings = 5;

constexpr std::pair<std::string_view, long Entry::*> number_fields[] = {{"schema", &Entry::schema},
                                                                        {"pid", &Entry::pid},
                                                                        {"ppid", &Entry::ppid},
                                                                        {"rank", &Entry::rank}};
constexpr std::pair<std::string_view, std::string Entry::*> text_fields[] = {
    {"time", &Entry::time},       {"host", &Entry::host},           {"program", &Entry::program},
    {"level", &Entry::level},     {"event", &Entry::event},         {"name", &Entry::name},
    {"message", &Entry::message}, {"requester", &Entry::requester}, {"cause", &Entry::cause},
    {"fix", &Entry::fix},         {"target", &Entry::target},       {"rule", &Entry::rule},
    {"verdict", &Entry::verdict}, {"smoke", &Entry::smoke}};

// Fills an Entry from the parser's events, so that no document is built.
class EntryParser final : public nlohmann::json::json_sax_t {
public:
  // The entry, which lasts until the next call, or null if `line` is not a record.
  const Entry* parse(std::string_view line) {
    for (const auto& [name, field] : number_fields)
      entry_.*field = absent;
    for (const auto& [name, field] : text_fields)
      (entry_.*field).clear();
    entry_.chain.clear();
    key_.clear();
    depth_ = 0;
    bool whole = nlohmann::json::sax_parse(line.data(), line.data() + line.size(), this);
    return whole && entry_.schema != absent && !entry_.event.empty() ? &entry_ : nullptr;
  }

  bool key(string_t& name) override {
    if (depth_ == 1)
      key_ = name;
    return true;
  }
  bool string(string_t& value) override {
    if (depth_ == 2 && key_ == "chain")
      entry_.chain.push_back(value);
    for (const auto& [name, field] : text_fields)
      if (depth_ == 1 && name == key_)
        entry_.*field = value;
    return true;
  }
  bool number_unsigned(number_unsigned_t value) override {
    for (const auto& [name, field] : number_fields)
      if (depth_ == 1 && name == key_ && value <= INT32_MAX)
        entry_.*field = static_cast<long>(value);
    return true;
  }
  bool start_object(size_t) override { return nest(1); }
  bool end_object() override { return nest(-1); }
  bool start_array(size_t) override { return nest(1); }
  bool end_array() override { return nest(-1); }
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }

private:
  bool nest(int step) {
    depth_ += step;
    return true;
  }

  Entry entry_;
  std::string key_;
  int depth_ = 0;
};

class Reader {
public:
  explicit Reader(const std::function<void(const Entry&)>& take) : take_(take) {}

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
    const Entry* entry = text.starts_with('{') ? parser_.parse(text) : nullptr;
    if (!entry)
      return false;
    if (entry->schema > record_schema && !std::exchange(warned_of_schema_, true))
      print_error(phrase("{} is from a newer cudashim (schema {}); some of it may be misread",
                         label_, entry->schema));
    ++reading_.records;
    take_(*entry);
    return true;
  }

  const std::function<void(const Entry&)>& take_;
  EntryParser parser_;
  Reading reading_;
  std::string label_;
  size_t line_number_ = 0;
  bool warned_of_schema_ = false;
};

} // namespace

Reading read_logs(const Strings& paths, const std::function<void(const Entry&)>& take) {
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
