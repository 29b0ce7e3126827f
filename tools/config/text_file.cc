#include "config/text_file.h"

#include "base/files.h"
#include "config/rules.h"

#include <sys/stat.h>

namespace cudashim {
namespace {

using namespace std::string_view_literals;

constexpr size_t size_limit = 1 << 20;

void append_utf8(std::string& text, uint32_t point) {
  int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  text += static_cast<char>(more == 0 ? point : (0xff80 >> more) | point >> 6 * more);
  while (more-- > 0)
    text += static_cast<char>(0x80 | (point >> 6 * more & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian, const std::string& label) {
  if (bytes.size() % 2 != 0)
    throw BadSetting(label + " begins as UTF-16 and does not end so; save it again as UTF-8");
  auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(bytes[at + big_endian]) |
           static_cast<unsigned char>(bytes[at + !big_endian]) << 8;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    if ((point & 0xfc00) == 0xd800 && at + 2 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00)
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at += 2) & 0x3ff));
    else if ((point & 0xf800) == 0xd800)
      throw BadSetting(label + " has a broken UTF-16 character; save it again as UTF-8");
    append_utf8(text, point);
  }
  return text;
}

} // namespace

std::string decode_text(std::string_view bytes, const std::string& label) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv))
    throw BadSetting(label + " is UTF-32; save it as UTF-8");
  if (bytes.starts_with("\xef\xbb\xbf"))
    return std::string(bytes.substr(3));
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return from_utf16(bytes.substr(2), bytes[0] == '\xfe', label);
  // Rules and comments begin with an ASCII character, which in UTF-16 is beside a NUL.
  if (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0'))
    return from_utf16(bytes, bytes[0] == '\0', label);
  return std::string(bytes);
}

std::string read_text_file(const std::string& path, const std::string& label) {
  struct stat status;
  bool exists = stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode))
    throw BadSetting(label + " is a folder; name the file in it");
  // The file is read again for every failure, and by other processes than the one that it was given
  // to. In those, /dev/fd/63 means nothing.
  if ((exists && !S_ISREG(status.st_mode) && path != "/dev/null") || path == "/dev/stdin" ||
      path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/"))
    throw BadSetting(label + " is a pipe or a device, which cannot be read twice; use a plain "
                             "file, or put the rules in CUDASHIM_REDIRECT");
  std::optional<std::string> bytes = read_file(path, size_limit + 1);
  if (!bytes)
    throw BadSetting(phrase("{} cannot be read: {}", label, error_text(errno)));
  if (bytes->size() > size_limit)
    throw BadSetting(label + " is larger than 1 MiB");
  return decode_text(*bytes, label);
}

} // namespace cudashim
