// Writes a record as text or JSON into a buffer of fixed size. Long names and lists are cut.
#include "shim/log/record.h"

#include "shim/base/process.h"

namespace cudashim::shim {
namespace {

// These keep a record within one PendingRecord, however long its names and arguments are.
constexpr size_t line_limit = 32000;
constexpr size_t string_limit = 6000;
constexpr size_t arguments_limit = 4000;

// Bytes that cannot be shown become \xNN, in JSON as in text.
void append_escaped(Text& out, View text, bool json) {
  for (size_t end = out.size() + string_limit; !text.empty();) {
    if (out.size() > end) {
      out << "...";
      return;
    }
    size_t size = printable_size(text.data(), text.size());
    auto byte = static_cast<unsigned char>(text[0]);
    if (size == 0 && json && byte < 0x80)
      (out << "\\u").number(byte, 4, 16);
    else if (size == 0)
      (out << (json ? "\\\\x" : "\\x")).number(byte, 2, 16);
    else
      out << (json && (byte == '"' || byte == '\\') ? "\\" : "") << View(text.data(), size);
    text.remove_prefix(size ? size : 1);
  }
}

void append_json(Text& out, View text) {
  append_escaped(out << '"', text, true);
  out << '"';
}

void append_time(Text& out) {
  timespec now{};
  sys(SYS_clock_gettime, CLOCK_REALTIME, &now);
  long days = now.tv_sec / 86400;
  long year = 1970;
  auto leap = [&year] { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); };
  for (; days >= 365 + leap(); ++year)
    days -= 365 + leap();
  int month = 1;
  auto month_days = [&] { return month == 2 ? 28 + leap() : 30 + (month + month / 8) % 2; };
  for (; days >= month_days(); ++month)
    days -= month_days();
  out.number(year) << '-';
  out.number(month, 2) << '-';
  out.number(days + 1, 2) << 'T';
  out.number(now.tv_sec / 3600 % 24, 2) << ':';
  out.number(now.tv_sec / 60 % 60, 2) << ':';
  out.number(now.tv_sec % 60, 2) << '.';
  out.number(now.tv_nsec / 1000000, 3) << 'Z';
}

// strerror may take locks and allocate.
View error_text(long number) {
  static constexpr struct {
    int number;
    char text[36];
  } texts[] = {
      {EPERM, "Operation not permitted"},
      {ENOENT, "No such file or directory"},
      {E2BIG, "Argument list too long"},
      {ENOEXEC, "Exec format error"},
      {ENOMEM, "Cannot allocate memory"},
      {EAGAIN, "Resource temporarily unavailable"},
      {EACCES, "Permission denied"},
      {ENOTDIR, "Not a directory"},
      {EISDIR, "Is a directory"},
      {EMFILE, "Too many open files"},
      {EFBIG, "File too large"},
      {ENOSPC, "No space left on device"},
      {EROFS, "Read-only file system"},
      {EDQUOT, "Disk quota exceeded"},
      {ENAMETOOLONG, "File name too long"},
  };
  for (const auto& known : texts)
    if (known.number == number)
      return known.text;
  return "";
}

} // namespace

Record::Record(Call& call, Level level, View event, View name)
    : call_(call), temporary_(call.scratch), level_(level), line_(call.scratch.text(line_limit)),
      message_(call.scratch.text(line_limit)) {
  if (!process.json) {
    (line_ << "cudashim[").number(owner_of(call)) << "] ";
    return;
  }
  (line_ << "{\"schema\":").number(record_schema) << ",\"time\":\"";
  append_time(line_);
  line_ << '"';
  field("pid", owner_of(call)).field("host", host_name(call.scratch));
  if (View rank = own_rank();
      !rank.empty() && rank.size() <= 9 && rank.find_first_not_of("0123456789") == View::npos)
    field("rank", parse_number(rank));
  field("ppid", owner_of(call) == sys(SYS_getpid) ? sys(SYS_getppid) : process.parent);
  field("program", program_path(call.scratch));
  field("level", level_names[static_cast<int>(level)]);
  field("event", event).field("name", name);
}

Record& Record::operator<<(View text) {
  message_ << View(text.data(), text.size() < string_limit ? text.size() : string_limit);
  return *this;
}

Record& Record::operator<<(long number) {
  message_.number(number);
  return *this;
}

Record& Record::operator<<(Error error) {
  View text = error_text(error.number);
  return text.empty() ? *this << "error " << error.number : *this << text;
}

Record& Record::field(View key, View value) {
  if (process.json)
    append_json(line_ << ",\"" << key << "\":", value);
  return *this;
}

Record& Record::field(View key, long value) {
  if (process.json)
    (line_ << ",\"" << key << "\":").number(value);
  return *this;
}

Record& Record::arguments(char* const* list) {
  size_t line_end = line_.size() + arguments_limit;
  size_t message_end = message_.size() + arguments_limit;
  line_ << (process.json ? ",\"arguments\":[" : "");
  for (char* const* at = list; at && *at; ++at) {
    bool too_long = line_.size() > line_end || message_.size() + View(*at).size() > message_end;
    View argument = too_long ? "..." : *at;
    (message_ << ' ').shell_quoted(argument);
    if (process.json)
      append_json(line_ << (at == list ? "" : ","), argument);
    if (too_long)
      break;
  }
  line_ << (process.json ? "]" : "");
  return *this;
}

View Record::finish() {
  if (process.json)
    field("message", message_.str()).line_ << '}';
  else
    append_escaped(line_, message_.str(), false);
  line_ << '\n';
  return line_.whole() && logs(level_) ? line_.str() : "";
}

void Record::send() {
  deliver(call_, finish());
}

} // namespace cudashim::shim
