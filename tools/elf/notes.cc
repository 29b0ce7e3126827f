#include "elf/notes.h"

#include "elf/reader.h"

namespace cudashim::elf {
namespace {

constexpr uint64_t most_note_bytes = 64 << 10;

// A note is a header, its owner's name and its contents. The last two are padded.
void read_notes(Reader& reader, const Elf64_Phdr& segment, std::string_view owner, Strings& notes) {
  uint64_t size = std::min(segment.p_filesz, most_note_bytes);
  uint64_t step = segment.p_align == 8 ? 8 : 4;
  auto aligned = [step](uint64_t offset) { return (offset + step - 1) / step * step; };
  for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
    auto header = reader.at<Elf64_Nhdr>(segment.p_offset + at);
    uint64_t name = at + sizeof header, contents = aligned(name + header.n_namesz);
    if (contents + header.n_descsz > size)
      return;
    if (header.n_namesz == owner.size() + 1 && reader.string_at(segment.p_offset + name) == owner) {
      std::string text(header.n_descsz, '\0');
      reader.count_text(text.size());
      reader.read(segment.p_offset + contents, text.data(), text.size());
      notes.push_back(std::move(text));
    }
    at = aligned(contents + header.n_descsz);
  }
}

} // namespace

Strings notes_of(const std::string& path, std::string_view owner) {
  Reader reader(path);
  Strings notes;
  try {
    Image image(reader);
    for (const Elf64_Phdr& segment : image.segments)
      if (segment.p_type == PT_NOTE)
        read_notes(reader, segment, owner, notes);
  } catch (const Damaged&) {
    return notes;
  }
  return notes;
}

} // namespace cudashim::elf
