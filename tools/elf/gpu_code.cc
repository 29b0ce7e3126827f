// nvcc puts a run of containers into the section .nv_fatbin, one for each source file. A container
// is a header and a run of entries, and an entry a header and its code. Only the code is ever
// compressed, and no kernel is read.
//
// Two kinds of file hide code. With -rdc, the PTX is only in the section __nv_relfatbin. And cuFFT
// keeps its kernels in a form of its own, and shows one cubin that has none.
#include "elf/gpu_code.h"

#include "elf/reader.h"

#include <array>

namespace cudashim::elf {
namespace {

// The largest real files have under 100,000.
constexpr long most_headers = 1 << 20;
// Real files have under 30. This bounds the memory that a damaged one takes.
constexpr size_t most_kinds = 1024;
// A cubin without a kernel has 400 to 2,000 bytes.
constexpr uint64_t largest_placeholder = 4096;
constexpr std::string_view linked_section = ".nv_fatbin", unlinked_section = "__nv_relfatbin";
constexpr Damaged damaged_headers{"the headers of its GPU code are damaged"};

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
constexpr uint16_t ptx_kind = 1, cubin_kind = 2, ir_kind = 8;
constexpr uint64_t own_architecture_flag = 0x100000, own_family_flag = 0x200000;

GpuCode code_of(const Entry& entry) {
  if (entry.architecture < 10 || entry.architecture > 999)
    throw Damaged(damaged_headers);
  using enum GpuCode::Reach;
  return {entry.kind != cubin_kind, static_cast<int>(entry.architecture),
          entry.flags & own_architecture_flag ? own_architecture
          : entry.flags & own_family_flag     ? own_family
                                              : usual,
          entry.kind == ptx_kind ? Release{entry.major, entry.minor} : Release{}};
}

struct Walk {
  // Moves `at` past a header and what it announces, which must end by `end`.
  void step(uint64_t& at, uint64_t end, uint64_t least, uint64_t header, uint64_t rest) {
    if (header < least || header > end - at || rest > end - at - header || ++headers > most_headers)
      throw Damaged(damaged_headers);
    at += header + rest;
  }

  // Each kernel of a cubin has a section whose name begins with ".text.".
  bool shows_no_kernel(uint64_t at, uint64_t size) {
    std::string cubin(size <= largest_placeholder ? size : 0, '\0');
    file.read(at, cubin.data(), cubin.size());
    return !cubin.empty() && !contains(cubin, ".text.");
  }

  void read_entries(uint64_t at, uint64_t end, bool is_linked) {
    while (at < end) {
      auto entry = file.at<Entry>(at);
      step(at, end, sizeof entry, entry.header_size, entry.code_size);
      if (entry.kind == ir_kind || (entry.kind == ptx_kind && !is_linked))
        found.unlinked.insert(code_of(entry));
      else if (is_linked && (entry.kind == ptx_kind || entry.kind == cubin_kind))
        found.codes.insert(code_of(entry));
      is_placeholder = ++entries == 1 && entry.kind == cubin_kind && !registers_code &&
                       shows_no_kernel(at - entry.code_size, entry.code_size);
      if (found.codes.size() + found.unlinked.size() > most_kinds)
        throw Damaged(damaged_headers);
    }
  }

  void read_containers(const Section& section) {
    if (section.offset > file.size() || section.size > file.size() - section.offset)
      throw Damaged{"its GPU code is cut off"};
    uint64_t at = section.offset, end = at + section.size;
    while (!is_done && at + sizeof(Container) <= end) {
      auto container = file.at<Container>(at);
      if (container.magic == 0) { // The linker's padding.
        step(at, end, 0, sizeof(uint64_t), 0);
        continue;
      }
      if (container.magic != container_magic)
        throw Damaged(damaged_headers);
      step(at, end, sizeof container, container.header_size, container.entries_size);
      read_entries(at - container.entries_size, at, section.name == linked_section);
      is_done = is_enough && is_enough(found);
    }
  }

  Reader& file;
  const std::function<bool(const GpuCodes&)>& is_enough;
  bool registers_code; // It hands its containers to the CUDA runtime in the usual way.
  GpuCodes found;
  long headers = 0, entries = 0;
  bool is_placeholder = false; // The only entry so far stands in for code that is elsewhere.
  bool is_done = false;
};

// A file whose sections cannot be listed may load all the same, and is taken to have no GPU code.
std::vector<Section> sections_or_none(Reader& reader) try {
  Image image(reader);
  return sections_of(image);
} catch (const Damaged&) {
  return {};
}

// Jetson's cubins and those of the other GPUs do not mix.
bool is_jetson(int architecture) {
  return ranges::count(std::array{53, 62, 72, 87, 110}, architecture) > 0;
}

// CUDA 13 has renamed 10.1 to 11.0.
int current_number(int architecture) {
  return architecture == 101 ? 110 : architecture;
}

} // namespace

bool GpuCode::runs_on(int capability) const {
  int own = current_number(architecture), gpu = current_number(capability);
  if (capability == 0 || gpu == own)
    return true;
  if (gpu < own || reach == Reach::own_architecture)
    return false;
  return (is_ptx && reach == Reach::usual) ||
         (gpu / 10 == own / 10 && !is_jetson(gpu) && !is_jetson(own));
}

std::string GpuCode::name() const {
  return cat(is_ptx ? "compute_" : "sm_", architecture,
             reach == Reach::usual        ? ""
             : reach == Reach::own_family ? "f"
                                          : "a");
}

GpuCodes gpu_code_in(const std::string& path,
                     const std::function<bool(const GpuCodes&)>& is_enough) try {
  Reader reader(path);
  std::vector<Section> sections = sections_or_none(reader);
  Walk walk{reader, is_enough, ranges::count(sections, ".nvFatBinSegment", &Section::name) > 0};
  for (std::string_view name : {linked_section, unlinked_section})
    for (const Section& section : sections)
      if (section.name == name)
        walk.read_containers(section);
  GpuCodes& found = walk.found;
  std::erase_if(found.unlinked, [&found](const GpuCode& it) { return found.codes.contains(it); });
  if (walk.is_placeholder)
    found.codes.clear();
  found.hidden = walk.is_placeholder || !found.unlinked.empty();
  return std::move(found);
} catch (const Damaged& damage) {
  return {.problem = damage.why};
}

bool has_gpu_code(const std::string& path) {
  Reader reader(path);
  return ranges::any_of(sections_or_none(reader), [](const Section& it) {
    return it.name == linked_section || it.name == unlinked_section;
  });
}

// A line for `hidden` and `problem`, and one line of numbers for each kind of code.
std::string to_string(const GpuCodes& found) {
  std::string text = cat(found.hidden ? 'h' : '-', found.problem);
  for (const std::set<GpuCode>* codes : {&found.codes, &found.unlinked})
    for (const GpuCode& it : *codes)
      text +=
          phrase("\n{:d} {:d} {} {} {} {}", codes == &found.unlinked, it.is_ptx, it.architecture,
                 static_cast<int>(it.reach), it.ptx_version.major, it.ptx_version.minor);
  return text;
}

GpuCodes parse_gpu_codes(std::string_view text) {
  Strings lines = split(text, '\n');
  GpuCodes found{.hidden = text.starts_with('h')};
  if (!lines.empty() && !lines[0].empty())
    found.problem = lines[0].substr(1);
  for (size_t at = 1; at < lines.size(); ++at) {
    std::vector<int> fields;
    for (const std::string& word : split(lines[at], ' '))
      fields.push_back(static_cast<int>(parse_number(word).value_or(0)));
    if (fields.size() == 6)
      (fields[0] ? found.unlinked : found.codes)
          .insert({fields[1] != 0, fields[2], static_cast<GpuCode::Reach>(fields[3]),
                   Release{fields[4], fields[5]}});
  }
  return found;
}

} // namespace cudashim::elf
