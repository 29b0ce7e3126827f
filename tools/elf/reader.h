#pragma once

#include "base/files.h"

#include <elf.h>
#include <functional>

namespace cudashim::elf {

// Thrown by Reader, and caught before it leaves this folder.
struct Damaged {
  const char* why;
};

// Reads parts of a file through a few small blocks. It never maps the file: a mapped file that is
// cut off raises SIGBUS, and a library may have gigabytes.
class Reader {
public:
  explicit Reader(const std::string& path);

  int error() const { return error_; } // An errno value if it could not be opened.
  uint64_t size() const { return size_; }
  uint64_t device() const { return device_; }
  uint64_t inode() const { return inode_; }
  void read(uint64_t offset, void* into, size_t size);
  std::string string_at(uint64_t offset);
  // Many entries may point at one long name. This bounds all that is copied out of the file.
  void count_text(size_t bytes);

  template <typename T>
  T at(uint64_t offset) {
    T value;
    read(offset, &value, sizeof value);
    return value;
  }

private:
  struct Block {
    uint64_t start = 0;
    uint64_t last_used = 0;
    std::string bytes;
  };
  std::string_view from(uint64_t offset);

  Fd file_;
  int error_ = 0;
  uint64_t size_ = 0, device_ = 0, inode_ = 0;
  uint64_t text_bytes_ = 0;
  uint64_t clock_ = 0;
  Block blocks_[8];
};

// The parts of a 64-bit ELF file that the loader uses, found as it finds them: without sections.
struct Image {
  explicit Image(Reader& reader);

  uint64_t offset_of(uint64_t address) const;
  std::optional<uint64_t> value(int64_t tag) const;
  std::string string(uint64_t index);

  Reader& file;
  Elf64_Ehdr header;
  std::vector<Elf64_Phdr> segments;
  std::vector<Elf64_Dyn> dynamic;
  uint64_t strings_offset = 0;
};

struct Section {
  std::string name;
  uint64_t offset, size;
  uint64_t address = 0, flags = 0;
  uint32_t type = 0, link = 0;
};
std::vector<Section> sections_of(Image& image);
std::optional<Section> section_of_type(Image& image, uint32_t type);

using TakeBytes = std::function<void(uint64_t address, std::string_view bytes)>;
// Each piece ends with the first `overlap` bytes of the next.
void for_each_piece(Image& image, const Section& section, size_t overlap, const TakeBytes& take);

template <typename Entry, typename Take>
void for_each_entry(Image& image, uint64_t offset, uint64_t size, Take take) {
  std::vector<Entry> batch;
  for (uint64_t done = 0, count = size / sizeof(Entry); done < count; done += batch.size()) {
    batch.resize(std::min<uint64_t>(count - done, 4096));
    image.file.read(offset + done * sizeof(Entry), batch.data(), batch.size() * sizeof(Entry));
    ranges::for_each(batch, take);
  }
}

// constants.cc
// The .rodata sections, which leave out a framework's hundreds of megabytes of GPU code. For a file
// without section headers, all its read-only segments.
std::vector<Section> constants_of(Image& image);
// As `words_in_constants`, with each copy of a word. One may be given twice.
void for_each_word(Image& image, const Strings& prefixes, const TakeBytes& take);

struct VersionEntry {
  uint16_t index;
  std::string name;
  std::string file; // Of a version that is needed.
  bool weak;
};
std::vector<VersionEntry> needed_versions(Image& image);
std::vector<VersionEntry> defined_versions(Image& image);

} // namespace cudashim::elf
