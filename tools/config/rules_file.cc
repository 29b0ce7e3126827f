// Reads a rules file as editors save it.
#include "base/files.h"
#include "config/rules.h"

#include <filesystem>
#include <utf8.h>

namespace cudashim {

std::string decode_text(std::string_view bytes, const std::string& label) {
  if (bytes.starts_with("\xef\xbb\xbf"))
    return std::string(bytes.substr(3));
  // Rules and comments begin with an ASCII character, which in UTF-16 is beside a NUL.
  bool has_mark = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  if (!has_mark && (bytes.size() < 2 || (bytes[0] != '\0' && bytes[1] != '\0')))
    return std::string(bytes);
  bool big_endian = bytes[0] == '\xfe' || bytes[0] == '\0';
  std::u16string units;
  for (size_t at = has_mark ? 2 : 0; at + 1 < bytes.size(); at += 2)
    units += static_cast<char16_t>(static_cast<uint8_t>(bytes[at + big_endian]) |
                                   static_cast<uint8_t>(bytes[at + !big_endian]) << 8);
  // No text holds a NUL, but UTF-32 does if it is read in this way.
  if (units.find(u'\0') != std::u16string::npos)
    throw BadSetting(label + " is UTF-32 or is not text; save it as UTF-8");
  if (bytes.size() % 2 != 0)
    throw BadSetting(label + " begins as UTF-16 and does not end so; save it again as UTF-8");
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    throw BadSetting(label + " has a broken UTF-16 character; save it again as UTF-8");
  }
}

std::vector<Rule> read_rules_file(const std::string& path, const std::string& home) {
  constexpr size_t size_limit = 1 << 20;
  std::string label = "CUDASHIM_RULES file " + path;
  if (is_folder(path))
    throw BadSetting(label + " is a folder; name the file in it");
  std::error_code ignored;
  // The file is read again for every failure, and by other processes than the one that it was given
  // to. In those, /dev/fd/63 means nothing.
  if ((std::filesystem::is_other(path, ignored) && path != "/dev/null") || path == "/dev/stdin" ||
      path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/"))
    throw BadSetting(label + " is a pipe or a device, which cannot be read twice; use a plain "
                             "file, or put the rules in CUDASHIM_REDIRECT");
  std::optional<std::string> bytes = read_file(path, size_limit + 1);
  if (!bytes)
    throw BadSetting(phrase("{} cannot be read: {}", label, error_text(errno)));
  if (bytes->size() > size_limit)
    throw BadSetting(label + " is larger than 1 MiB");
  return parse_rules(decode_text(*bytes, label), {label, true, dir_name(path), home});
}

} // namespace cudashim
