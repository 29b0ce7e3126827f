// nvcc puts a run of containers into the section .nv_fatbin, one for each source file. A container
// is a header and a run of entries, and an entry a header and its code. Only the code is ever
// compressed, and it is not read.
#include "elf/file.h"
#include "elf/reader.h"

namespace cudashim::elf {
namespace {

// The largest real files have under 100,000.
constexpr long most_headers = 1 << 20;

struct Container {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t entries_size;
};
constexpr uint32_t container_magic = 0xba55ed50;

struct Entry {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t code_size, unused;
  uint16_t minor, major;
  uint32_t architecture;
  uint64_t name, flags;
};
constexpr uint16_t ptx_kind = 1, cubin_kind = 2;
constexpr uint64_t own_architecture_flag = 0x100000, own_family_flag = 0x200000;

struct Walk {
  // Moves `at` past a header and what it announces, which must end by `end`.
  void step(uint64_t& at, uint64_t end, uint64_t least, uint64_t header, uint64_t rest) {
    if (header < least || header > end - at || rest > end - at - header || ++headers > most_headers)
      throw Damaged{"its GPU code is damaged"};
    at += header + rest;
  }

  void read_entries(uint64_t at, uint64_t end) {
    while (at < end) {
      auto entry = file.at<Entry>(at);
      step(at, end, sizeof entry, entry.header_size, entry.code_size);
      bool is_ptx = entry.kind == ptx_kind;
      using enum GpuCode::Reach;
      if (is_ptx || entry.kind == cubin_kind)
        found.insert({is_ptx, static_cast<uint16_t>(entry.architecture),
                      entry.flags & own_architecture_flag ? own_architecture
                      : entry.flags & own_family_flag     ? own_family
                                                          : usual,
                      is_ptx ? Release{entry.major, entry.minor} : Release{}});
    }
  }

  void read_containers(uint64_t at, uint64_t end) {
    while (at + sizeof(Container) <= end) {
      auto container = file.at<Container>(at);
      if (container.magic == 0) { // The linker's padding.
        step(at, end, 0, sizeof(uint64_t), 0);
        continue;
      }
      if (container.magic != container_magic)
        throw Damaged{"its GPU code is damaged"};
      step(at, end, sizeof container, container.header_size, container.entries_size);
      read_entries(at - container.entries_size, at);
    }
  }

  Reader& file;
  std::set<GpuCode> found;
  long headers = 0;
};

} // namespace

std::set<GpuCode> gpu_code_in(const std::string& path) {
  try {
    Reader reader(path);
    Image image(reader);
    Walk walk{reader};
    for (const Section& section : sections_of(image))
      if (section.name == ".nv_fatbin" && section.offset <= reader.size())
        walk.read_containers(section.offset,
                             section.offset + std::min(section.size, reader.size()));
    return std::move(walk.found);
  } catch (const Damaged&) {
    return {};
  }
}

} // namespace cudashim::elf
