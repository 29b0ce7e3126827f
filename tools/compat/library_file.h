// The frame of an ELF library around the sections of an alias or a guide. It has two segments: the
// loader's tables with the code, and the dynamic section with the slots that the stubs use.
#pragma once

#include <cstdint>
#include <string>

namespace cudashim {

class LibraryFile {
public:
  enum Section {
    none,
    hash,
    dynsym,
    dynstr,
    versym,
    verdef,
    verneed,
    rela,
    rodata,
    text,
    dynamic,
    got,
    names,
    count
  };

protected:
  template <typename T>
  static void put(std::string& bytes, const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  // Sets `at_` from the sizes of the sections. Call it once.
  void lay_out();
  std::string assemble(bool has_code) const;

  std::string bytes_[count];
  uint64_t at_[count] = {};   // An offset in the file is also the address.
  uint32_t info_[count] = {}; // The sh_info of each section.
};

} // namespace cudashim
