#include "elf/reader.h"

#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cudashim::elf {
namespace {

constexpr size_t block_size = 8192;
// Each is far above what any real file has, and bounds the work that a damaged one can cause.
constexpr size_t most_segments = 512;
constexpr size_t most_dynamic_entries = 4096;
constexpr size_t most_versions = 4096;
constexpr size_t longest_string = 256 << 10;
constexpr size_t most_text = 256 << 20;

// Version tables are chains in which each entry gives the distance to the next.
template <typename Entry, typename Visit>
void walk_chain(Image& image, uint64_t at, Elf64_Word Entry::*next, size_t& seen, Visit visit) {
  for (;;) {
    if (++seen > most_versions)
      throw Damaged{"it has more than 4096 symbol versions"};
    auto entry = image.file.at<Entry>(at);
    visit(entry, at);
    if (entry.*next == 0)
      return;
    at += entry.*next;
  }
}

} // namespace

Reader::Reader(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  struct stat status;
  if (!file_ || fstat(file_.get(), &status) != 0) {
    error_ = errno;
    return;
  }
  device_ = status.st_dev;
  inode_ = status.st_ino;
  if (S_ISDIR(status.st_mode))
    error_ = EISDIR;
  else if (S_ISREG(status.st_mode))
    size_ = status.st_size;
}

std::string_view Reader::from(uint64_t offset) {
  if (offset >= size_)
    throw Damaged{"it is cut off"};
  uint64_t start = offset - offset % block_size;
  Block* block = ranges::find_if(
      blocks_, [start](const Block& held) { return held.start == start && !held.bytes.empty(); });
  if (block == std::end(blocks_)) {
    block = ranges::min_element(
        blocks_, [](const Block& a, const Block& b) { return a.last_used < b.last_used; });
    block->start = start;
    block->bytes.resize(block_size);
    block->bytes.resize(
        std::max<ssize_t>(pread(file_.get(), block->bytes.data(), block_size, start), 0));
  }
  block->last_used = ++clock_;
  if (offset - start >= block->bytes.size())
    throw Damaged{"it cannot be read to its end"};
  return std::string_view(block->bytes).substr(offset - start);
}

void Reader::read(uint64_t offset, void* into, size_t size) {
  auto* bytes = static_cast<char*>(into);
  if (size > block_size && offset < size_ &&
      pread(file_.get(), bytes, size, offset) == static_cast<ssize_t>(size))
    return;
  for (size_t done = 0; done < size;)
    done += from(offset + done).copy(bytes + done, size - done);
}

std::string Reader::string_at(uint64_t offset) {
  for (std::string text; text.size() < longest_string;) {
    std::string_view bytes = from(offset + text.size());
    size_t end = bytes.find('\0');
    text += bytes.substr(0, end);
    if (end != std::string_view::npos) {
      count_text(text.size());
      return text;
    }
  }
  throw Damaged{"a name in it is longer than 256 KiB"};
}

void Reader::count_text(size_t bytes) {
  text_bytes_ += bytes;
  if (text_bytes_ > most_text)
    throw Damaged{"its names take more than 256 MiB"};
  if (text_bytes_ / 16 > size_)
    throw Damaged{"its names take more than 16 times its size"};
}

Image::Image(Reader& reader) : file(reader), header(reader.at<Elf64_Ehdr>(0)) {
  if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    throw Damaged{"it is not a 64-bit ELF file"};
  if (header.e_phnum > most_segments)
    throw Damaged{"it has more than 512 segments"};
  if (header.e_phentsize != sizeof(Elf64_Phdr))
    throw Damaged{"its program headers make no sense"};
  segments.resize(header.e_phnum);
  file.read(header.e_phoff, segments.data(), segments.size() * sizeof(Elf64_Phdr));
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_LOAD && segment.p_filesz > 0 &&
        (segment.p_offset > file.size() || segment.p_filesz > file.size() - segment.p_offset))
      throw Damaged{"it is cut off"};

  auto table = ranges::find_if(segments, [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_DYNAMIC && segment.p_filesz > 0;
  });
  if (table == segments.end())
    return;
  for (uint64_t at = offset_of(table->p_vaddr);; at += sizeof(Elf64_Dyn)) {
    auto entry = file.at<Elf64_Dyn>(at);
    if (entry.d_tag == DT_NULL)
      break;
    if (dynamic.size() == most_dynamic_entries)
      throw Damaged{"it has more than 4096 dynamic entries"};
    dynamic.push_back(entry);
  }
  if (auto strings = value(DT_STRTAB))
    strings_offset = offset_of(*strings);
}

uint64_t Image::offset_of(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
      return address - segment.p_vaddr + segment.p_offset;
  throw Damaged{"a table lies outside its segments"};
}

std::optional<uint64_t> Image::value(int64_t tag) const {
  for (const Elf64_Dyn& entry : dynamic)
    if (entry.d_tag == tag)
      return entry.d_un.d_val;
  return std::nullopt;
}

std::string Image::string(uint64_t index) {
  return file.string_at(strings_offset + index);
}

std::vector<Section> sections_of(Image& image) {
  const Elf64_Ehdr& header = image.header;
  auto entry_at = [&](uint64_t index) {
    return image.file.at<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::vector<Section> sections;
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr entry = entry_at(index);
    sections.push_back({image.file.string_at(entry_at(header.e_shstrndx).sh_offset + entry.sh_name),
                        entry.sh_offset, entry.sh_size, entry.sh_addr, entry.sh_flags,
                        entry.sh_type, entry.sh_link});
  }
  return sections;
}

std::optional<Section> section_of_type(Image& image, uint32_t type) {
  for (const Section& section : sections_of(image))
    if (section.type == type)
      return section;
  return std::nullopt;
}

void for_each_piece(Image& image, const Section& section, size_t overlap, const TakeBytes& take) {
  constexpr size_t piece_size = 256 << 10;
  std::string piece;
  for (uint64_t done = 0; done < section.size; done += piece_size) {
    piece.resize(std::min<uint64_t>(section.size - done, piece_size + overlap));
    image.file.read(section.offset + done, piece.data(), piece.size());
    take(section.address + done, piece);
  }
}

std::vector<VersionEntry> needed_versions(Image& image) {
  std::vector<VersionEntry> versions;
  size_t seen = 0;
  auto visit_file = [&](const Elf64_Verneed& need, uint64_t at) {
    std::string file = image.string(need.vn_file);
    walk_chain(image, at + need.vn_aux, &Elf64_Vernaux::vna_next, seen,
               [&](const Elf64_Vernaux& version, uint64_t) {
                 image.file.count_text(file.size());
                 versions.push_back({static_cast<uint16_t>(version.vna_other & 0x7fff),
                                     image.string(version.vna_name), file,
                                     (version.vna_flags & VER_FLG_WEAK) != 0});
               });
  };
  if (auto table = image.value(DT_VERNEED))
    walk_chain(image, image.offset_of(*table), &Elf64_Verneed::vn_next, seen, visit_file);
  return versions;
}

std::vector<VersionEntry> defined_versions(Image& image) {
  std::vector<VersionEntry> versions;
  size_t seen = 0;
  auto visit = [&](const Elf64_Verdef& version, uint64_t at) {
    auto name = image.file.at<Elf64_Verdaux>(at + version.vd_aux);
    if (!(version.vd_flags & VER_FLG_BASE))
      versions.push_back({version.vd_ndx, image.string(name.vda_name), "", false});
  };
  if (auto table = image.value(DT_VERDEF))
    walk_chain(image, image.offset_of(*table), &Elf64_Verdef::vd_next, seen, visit);
  return versions;
}

} // namespace cudashim::elf
