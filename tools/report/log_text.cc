// A file's format is told by its first bytes and never by its name, so a pipe is read as a file is.
// Each step holds one block at a time.
#include "base/files.h"
#include "config/rules.h"
#include "report/log_file.h"

#include <memory>
#include <unistd.h>
#include <zlib.h>

namespace cudashim::report {
namespace {

using namespace std::string_view_literals;

// Logs shrink much less than this. A small file that grows more would only keep the reader busy.
constexpr size_t most_growth = 500, free_mebibytes = 64;

constexpr std::string_view gzip_mark = "\x1f\x8b";

struct OtherFormat {
  std::string_view mark, what;
};
constexpr OtherFormat other_formats[] = {
    {"\x28\xb5\x2f\xfd", "compressed with zstd, which is not read; unpack it with zstd -d"},
    {"\xfd\x37zXZ", "compressed with xz, which is not read; unpack it with xz -d"},
    {"BZh", "compressed with bzip2, which is not read; unpack it with bzip2 -d"},
    {"\x04\x22\x4d\x18", "compressed with lz4, which is not read; unpack it with lz4 -d"},
    {gzip_mark, "compressed with gzip twice; unpack it once with gzip -d"},
    {"PK\x03\x04", "a zip archive, which is not read; unpack it with unzip"},
    {"7z\xbc\xaf\x27\x1c", "a 7z archive, which is not read; unpack it with 7z x"},
    {"LPKSHHRH", "a systemd journal, which is not read; print it with journalctl -o cat --file"},
    {"\177ELF", "a program, a library or a core dump, not a log"},
    {"\xff\xfe\0\0"sv, "UTF-32, which is not read; save it as UTF-8"},
    {"\0\0\xfe\xff"sv, "UTF-32, which is not read; save it as UTF-8"}};

// The byte order mark of UTF-16 text that begins so, or "". Without a mark, each ASCII character is
// beside a NUL.
std::string_view utf16_mark(std::string_view first) {
  auto has_nuls_from = [first](size_t at) {
    return first.size() >= 4 && !first[at] && !first[at + 2] && first[1 - at] && first[3 - at];
  };
  if (first.starts_with("\xff\xfe") || has_nuls_from(1))
    return "\xff\xfe";
  return first.starts_with("\xfe\xff") || has_nuls_from(0) ? "\xfe\xff" : "";
}

class LogText {
public:
  LogText(int fd, const std::string& label, const TakeText& take)
      : fd_(fd), label_(label), take_(take) {}

  Ending read() {
    std::string_view block = next_block();
    if (block.starts_with(gzip_mark))
      unzip(block);
    else
      for (; !block.empty(); block = next_block())
        decode(block);
    if (!is_format_known_)
      decode("", true);
    if (!held_.empty())
      end(Ending::cut_off, "ends within a UTF-16 character; the text before it was read");
    return ending_;
  }

private:
  void end(Ending::Kind kind, std::string_view why) {
    if (ending_.kind == Ending::whole)
      ending_ = {kind, cat(label_, ' ', why)};
  }

  // A full block, but for the last. There is none after an error.
  std::string_view next_block() {
    size_t size = 0;
    while (size < block_.size() && !is_at_end_ && ending_.kind == Ending::whole) {
      ssize_t got = ::read(fd_, block_.data() + size, block_.size() - size);
      if (got < 0 && errno != EINTR)
        end(Ending::failed, "cannot be read: " + error_text(errno));
      is_at_end_ = got == 0;
      size += std::max<ssize_t>(got, 0);
    }
    bytes_read_ += size;
    return {block_.data(), size};
  }

  // gzread is not used: it drops, without a word, whatever follows the last member.
  void unzip(std::string_view input) {
    z_stream stream{};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) // The 16 asks for gzip's header.
      return end(Ending::failed, "cannot be read: zlib has no memory");
    std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
    std::string output(block_.size(), '\0');
    size_t unpacked = 0;
    int status = Z_OK;
    while (ending_.kind == Ending::whole) {
      if (input.empty())
        input = next_block();
      if (status == Z_STREAM_END) {
        if (input.empty())
          return;
        // Tapes and some copying tools pad a file with NULs.
        input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
        if (input.empty())
          continue;
        if (input[0] != gzip_mark[0])
          return end(Ending::failed, "goes on with something that is not gzip, which was not read");
        inflateReset(&stream);
      }
      stream.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream.avail_in = input.size();
      stream.next_out = reinterpret_cast<Bytef*>(output.data());
      stream.avail_out = output.size();
      status = inflate(&stream, Z_NO_FLUSH);
      input.remove_prefix(input.size() - stream.avail_in);
      size_t size = output.size() - stream.avail_out;
      decode({output.data(), size});
      unpacked += size;
      if (status == Z_BUF_ERROR)
        end(Ending::cut_off, "is a gzip file that is cut off; the text before the cut was read");
      else if (status != Z_OK && status != Z_STREAM_END)
        end(Ending::failed,
            phrase("is a damaged gzip file ({}); what was read from it may be wrong",
                   stream.msg ? stream.msg : zError(status)));
      else if (unpacked >
               std::max(free_mebibytes << 20, most_growth * (bytes_read_ - input.size())))
        end(Ending::failed, phrase("unpacks to over {} MiB and over {} times its size, so the rest "
                                   "was not read; unpack it with gzip -d to read it all",
                                   free_mebibytes, most_growth));
    }
  }

  void decode(std::string_view bytes, bool is_last = false) {
    if (is_format_known_ && mark_.empty())
      return take_(bytes);
    held_ += bytes;
    if (!is_format_known_ && ((held_.size() < 8 && !is_last) || !find_format()))
      return;
    if (mark_.empty())
      return take_(std::exchange(held_, ""));
    // Half a unit, and the first unit of a pair, wait for the next block.
    size_t size = held_.size() / 2 * 2;
    if (size > 0 && (held_[size - (mark_[0] == '\xff' ? 1 : 2)] & 0xfc) == 0xd8)
      size -= 2;
    try {
      take_(decode_text(cat(mark_, held_.substr(0, size)), label_));
    } catch (const BadSetting& bad) {
      ending_ = {Ending::other_format, bad.what()};
    }
    held_.erase(0, size);
  }

  // Returns whether it is one that can be read.
  bool find_format() {
    is_format_known_ = true;
    for (const OtherFormat& format : other_formats)
      if (held_.starts_with(format.mark)) {
        ending_ = {Ending::other_format, cat(label_, " is ", format.what)};
        return false;
      }
    mark_ = utf16_mark(held_);
    if (std::string_view mark = mark_.empty() ? "\xef\xbb\xbf" : mark_; held_.starts_with(mark))
      held_.erase(0, mark.size());
    return true;
  }

  int fd_;
  const std::string& label_;
  const TakeText& take_;
  Ending ending_;
  std::string block_ = std::string(65536, '\0');
  size_t bytes_read_ = 0;
  bool is_at_end_ = false, is_format_known_ = false;
  std::string_view mark_; // Empty unless the text is UTF-16.
  std::string held_;
};

} // namespace

Ending read_text(int fd, const std::string& label, const TakeText& take) {
  return LogText(fd, label, take).read();
}

} // namespace cudashim::report
