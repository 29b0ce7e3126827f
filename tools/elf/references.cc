// Such a file has three ways to hold one of its own addresses:
//
// - Code holds it as a distance from the end of the instruction.
// - Data holds it through a relocation.
// - A constant table holds it as a distance from the table's start. Clang makes these of arrays
//   of strings.
//
// The code is not decoded, since one wrong step would hide what follows. Every four bytes are tried
// as a distance instead, and a hit counts if the bytes before it can be such an instruction.
#include "elf/references.h"

#include <bitset>
#include <cstring>
#include <memory>

namespace cudashim::elf {
namespace {

constexpr int64_t packed_relocations_tag = 36; // DT_RELR, which older headers lack.
constexpr size_t opcode_size = 2, distance_size = 4;

int32_t distance_at(const uint8_t* bytes) {
  int32_t distance;
  memcpy(&distance, bytes, sizeof distance);
  return distance;
}

bool is_relative_operand(uint8_t mod_rm) {
  return (mod_rm & 0xc7) == 0x05;
}

// A call, a jump, a conditional jump, or any instruction with an operand relative to %rip.
bool takes_distance(const uint8_t* opcode) {
  return opcode[1] == 0xe8 || opcode[1] == 0xe9 || is_relative_operand(opcode[1]) ||
         (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80);
}

class ReferenceSearch {
public:
  ReferenceSearch(Image& image, const std::set<uint64_t>& addresses)
      : image_(image), constants_(constants_of(image)) {
    for (uint64_t address : addresses) {
      found[address];
      low_bits_->set(address % low_bits_->size());
    }
  }

  void search_code(uint64_t address, std::string_view piece) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(piece.data());
    const LowBits& low_bits = *low_bits_;
    for (size_t at = opcode_size; at + distance_size <= piece.size(); ++at) {
      uint64_t target = address + at + distance_size + distance_at(bytes + at);
      if (low_bits[target % low_bits.size()] && takes_distance(bytes + at - opcode_size) &&
          add(target, address + at))
        distances_.insert(address + at);
    }
    // Each address of a constant that `lea` takes may be that of a table.
    for (size_t at = 0; (at = piece.find('\x8d', at)) != std::string_view::npos; ++at)
      if (size_t end = at + opcode_size + distance_size;
          end <= piece.size() && is_relative_operand(bytes[at + 1]))
        if (uint64_t target = address + end + distance_at(bytes + at + opcode_size);
            target % distance_size == 0 && constants_at(target))
          tables_.insert(target);
  }

  // A jump over less than 128 bytes has a distance of one byte.
  void search_short_jumps(const Section& code) {
    for (auto entry = found.lower_bound(code.address);
         entry != found.end() && entry->first - code.address < code.size; ++entry) {
      int64_t target = entry->first - code.address;
      for (int64_t end = std::max<int64_t>(target - INT8_MAX, 2);
           end <= std::min<int64_t>(target - INT8_MIN, code.size); ++end) {
        if (image_.file.at<int8_t>(code.offset + end - 1) != target - end)
          continue;
        if (auto opcode = image_.file.at<uint8_t>(code.offset + end - 2);
            (opcode == 0xeb || (opcode & 0xf0) == 0x70) && !is_in_distance(code.address + end - 2))
          entry->second.push_back(code.address + end - 1);
      }
    }
  }

  // A table is taken to go on for as long as its entries lead to constants outside of it.
  void search_tables() {
    uint64_t entries_left = image_.file.size();
    for (uint64_t table : tables_) {
      const Section& section = *constants_at(table);
      for (uint64_t at = table; at + distance_size - section.address <= section.size;
           at += distance_size) {
        if (entries_left-- == 0)
          throw Damaged{"its tables make no sense"};
        uint64_t target = table + image_.file.at<int32_t>(at - section.address + section.offset);
        if ((target >= table && target < at + distance_size) || !constants_at(target))
          break;
        add(target, from_data);
      }
    }
  }

  void search_relocations(int64_t table_tag, int64_t size_tag) {
    std::optional<uint64_t> table = image_.value(table_tag);
    if (!table)
      return;
    std::vector<uint64_t> values;
    if (std::optional<Section> symbols = section_of_type(image_, SHT_DYNSYM))
      for_each_entry<Elf64_Sym>(
          image_, symbols->offset, symbols->size,
          [&](const Elf64_Sym& symbol) { values.push_back(symbol.st_value); });
    for_each_entry<Elf64_Rela>(image_, image_.offset_of(*table), image_.value(size_tag).value_or(0),
                               [&](const Elf64_Rela& relocation) {
                                 size_t symbol = ELF64_R_SYM(relocation.r_info);
                                 if (symbol >= values.size())
                                   throw Damaged{"a relocation has no symbol"};
                                 add(values[symbol] + relocation.r_addend, from_data);
                               });
  }

  References found;

private:
  bool add(uint64_t address, uint64_t place) {
    auto entry = found.find(address);
    if (entry != found.end())
      entry->second.push_back(place);
    return entry != found.end();
  }

  // Then it is in the middle of an instruction that has been found.
  bool is_in_distance(uint64_t place) const {
    auto after = distances_.upper_bound(place);
    return after != distances_.begin() && place - *prev(after) < distance_size;
  }

  const Section* constants_at(uint64_t address) const {
    for (const Section& section : constants_)
      if (address - section.address < section.size)
        return &section;
    return nullptr;
  }

  Image& image_;
  std::vector<Section> constants_;
  // Rules out nearly every wrong address in one step.
  using LowBits = std::bitset<1 << 20>;
  std::unique_ptr<LowBits> low_bits_ = std::make_unique<LowBits>();
  std::set<uint64_t> tables_, distances_;
};

} // namespace

bool shows_references(const Image& image) {
  return image.header.e_machine == EM_X86_64 && image.header.e_type == ET_DYN &&
         !image.value(DT_REL) && !image.value(packed_relocations_tag);
}

std::vector<uint64_t> targets_of(uint64_t address, std::string_view code) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
  std::vector<uint64_t> targets;
  for (size_t at = opcode_size; at + distance_size <= code.size(); ++at)
    if (takes_distance(bytes + at - opcode_size))
      targets.push_back(address + at + distance_size + distance_at(bytes + at));
  return targets;
}

References references_to(Image& image, const std::set<uint64_t>& addresses,
                         const std::function<void()>& while_reading) {
  ReferenceSearch search(image, addresses);
  uint64_t room = image.file.size();
  for (const Section& section : sections_of(image)) {
    if (!(section.flags & SHF_EXECINSTR))
      continue;
    if (section.size > room)
      throw Damaged{"its sections overlap"};
    room -= section.size;
    for_each_piece(image, section, opcode_size + distance_size - 1,
                   [&](uint64_t address, std::string_view piece) {
                     search.search_code(address, piece);
                     while_reading();
                   });
    search.search_short_jumps(section);
  }
  search.search_tables();
  search.search_relocations(DT_RELA, DT_RELASZ);
  search.search_relocations(DT_JMPREL, DT_PLTRELSZ);
  return std::move(search.found);
}

} // namespace cudashim::elf
