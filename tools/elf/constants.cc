#include "elf/file.h"
#include "elf/reader.h"

#include <cstring>
#include <functional>
#include <set>

namespace cudashim::elf {
namespace {

constexpr size_t longest_word = 128;

void collect(uint64_t address, std::string_view bytes, std::string_view prefix,
             const TakeBytes& take) {
  auto in_word = [](char c) { return is_identifier_char(c) || c == '.' || c == '-'; };
  for (const char* at = bytes.data();
       (at = static_cast<const char*>(memmem(at, bytes.end() - at, prefix.data(), prefix.size())));
       ++at) {
    const char* limit = at + std::min<size_t>(bytes.end() - at, longest_word);
    const char* end = std::find_if_not(at, limit, in_word);
    // What stands before it is not looked at: a linker stores one string as the tail of another.
    if (end != limit && *end == '\0')
      take(address + (at - bytes.data()), {at, end});
  }
}

// Returns false if the file is damaged.
bool read_image(const std::string& path, const std::function<void(Image&)>& read) {
  try {
    Reader reader(path);
    Image image(reader);
    read(image);
    return true;
  } catch (const Damaged&) {
    return false;
  }
}

void read_constants(Image& image, const TakeBytes& take) {
  for (const Section& section : constants_of(image))
    for_each_piece(image, section, longest_word, take);
}

} // namespace

std::vector<Section> constants_of(Image& image) {
  std::vector<Section> ranges;
  uint64_t room = image.file.size();
  auto add = [&](uint64_t offset, uint64_t size, uint64_t address) {
    ranges.push_back({"", offset, std::min(size, room), address});
    room -= ranges.back().size;
  };
  for (const Section& section : sections_of(image))
    if (section.name.starts_with(".rodata") || section.name == ".lrodata")
      add(section.offset, section.size, section.address);
  for (const Elf64_Phdr& segment : image.segments)
    if (image.header.e_shnum == 0 && segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))
      add(segment.p_offset, segment.p_filesz, segment.p_vaddr);
  return ranges;
}

void for_each_word(Image& image, const Strings& prefixes, const TakeBytes& take) {
  read_constants(image, [&](uint64_t address, std::string_view piece) {
    for (const std::string& prefix : prefixes)
      collect(address, piece, prefix, take);
  });
}

Strings words_in_constants(const std::string& path, const Strings& prefixes) {
  std::set<std::string> words;
  bool is_whole = read_image(path, [&](Image& image) {
    for_each_word(image, prefixes, [&](uint64_t, std::string_view word) { words.emplace(word); });
  });
  return is_whole ? Strings(words.begin(), words.end()) : Strings{};
}

bool has_in_constants(const std::string& path, std::string_view text) {
  bool is_found = false;
  auto search = [&](uint64_t, std::string_view piece) {
    is_found = is_found || memmem(piece.data(), piece.size(), text.data(), text.size());
  };
  return read_image(path, [&](Image& image) { read_constants(image, search); }) && is_found;
}

// PTX begins with ".version 8.7" and then ".target sm_80".
std::optional<Release> newest_ptx_text_in(const std::string& path) {
  constexpr std::string_view start = "\n.version ", next = "\n.target sm_";
  std::optional<Release> newest;
  auto search = [&](uint64_t, std::string_view chunk) {
    for (size_t at = 0; (at = chunk.find(start, at)) != std::string_view::npos;) {
      std::string_view rest = chunk.substr(at += start.size(), 2 * next.size());
      if (Span span =
              contains(rest, next) ? parse_span(trim(rest.substr(0, rest.find(next)))) : Span{};
          span.first == span.last)
        newest = std::max(span.first, newest.value_or(Release{}));
    }
  };
  read_image(path, [&](Image& image) { read_constants(image, search); });
  return newest;
}

} // namespace cudashim::elf
