#include "elf/file.h"
#include "elf/reader.h"

#include <cstring>
#include <functional>
#include <set>

namespace cudashim::elf {
namespace {

constexpr size_t chunk_size = 256 << 10;
constexpr size_t longest_word = 128;

// The .rodata sections, which leave out a framework's hundreds of megabytes of GPU code. A file
// without section headers is searched in all its read-only segments.
std::vector<Section> constants_of(Image& image) {
  std::vector<Section> ranges;
  uint64_t room = image.file.size();
  auto add = [&](uint64_t offset, uint64_t size) {
    ranges.push_back({"", offset, std::min(size, room)});
    room -= ranges.back().size;
  };
  for (const Section& section : sections_of(image))
    if (section.name.starts_with(".rodata") || section.name == ".lrodata")
      add(section.offset, section.size);
  for (const Elf64_Phdr& segment : image.segments)
    if (image.header.e_shnum == 0 && segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))
      add(segment.p_offset, segment.p_filesz);
  return ranges;
}

void collect(std::string_view bytes, std::string_view prefix, std::set<std::string>& words) {
  auto in_word = [](char c) { return is_identifier_char(c) || c == '.' || c == '-'; };
  for (const char* at = bytes.data();
       (at = static_cast<const char*>(memmem(at, bytes.end() - at, prefix.data(), prefix.size())));
       ++at) {
    const char* limit = at + std::min<size_t>(bytes.end() - at, longest_word);
    const char* end = std::find_if_not(at, limit, in_word);
    // What stands before it is not looked at: a linker stores one string as the tail of another.
    if (end != limit && *end == '\0')
      words.emplace(at, end);
  }
}

// Each piece overlaps the next by the longest word. Returns false if the file is damaged.
bool read_constants(const std::string& path, const std::function<void(std::string_view)>& take) {
  try {
    Reader reader(path);
    Image image(reader);
    std::string chunk;
    for (const auto& [name, offset, size] : constants_of(image)) {
      for (uint64_t done = 0; done < size; done += chunk_size) {
        chunk.resize(std::min<uint64_t>(size - done, chunk_size + longest_word));
        reader.read(offset + done, chunk.data(), chunk.size());
        take(chunk);
      }
    }
    return true;
  } catch (const Damaged&) {
    return false;
  }
}

} // namespace

Strings words_in_constants(const std::string& path, const Strings& prefixes) {
  std::set<std::string> words;
  bool is_whole = read_constants(path, [&](std::string_view chunk) {
    for (const std::string& prefix : prefixes)
      collect(chunk, prefix, words);
  });
  return is_whole ? Strings(words.begin(), words.end()) : Strings{};
}

// PTX begins with ".version 8.7" and then ".target sm_80".
std::optional<Release> newest_ptx_text_in(const std::string& path) {
  constexpr std::string_view start = "\n.version ", next = "\n.target sm_";
  std::optional<Release> newest;
  read_constants(path, [&](std::string_view chunk) {
    for (size_t at = 0; (at = chunk.find(start, at)) != std::string_view::npos;) {
      std::string_view rest = chunk.substr(at += start.size(), 2 * next.size());
      if (Span span =
              contains(rest, next) ? parse_span(trim(rest.substr(0, rest.find(next)))) : Span{};
          span.first == span.last)
        newest = std::max(span.first, newest.value_or(Release{}));
    }
  });
  return newest;
}

} // namespace cudashim::elf
