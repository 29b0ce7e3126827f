#include "base/files.h"
#include "elf/file.h"
#include "elf/gpu_code.h"
#include "elf/notes.h"
#include "elf/stubs.h"
#include "targets.h"

#include <cstring>
#include <sys/mman.h>

namespace cudashim::fuzz {

bool check_elf(std::string_view bytes) {
  Fd memory(memfd_create("input", MFD_CLOEXEC));
  PROPERTY(memory && write_all(memory.get(), bytes));
  std::string path = cat("/proc/self/fd/", memory.get());
  auto is_in_file = [bytes](const std::string& name) {
    return memmem(bytes.data(), bytes.size(), name.c_str(), name.size() + 1) != nullptr;
  };

  elf::File file = elf::read(path);
  PROPERTY(file.ok() == file.problem.empty());
  PROPERTY(file.state != elf::State::absent && file.state != elf::State::unreadable);
  PROPERTY(!file.ok() || bytes.starts_with("\177ELF\2"));
  PROPERTY(file.ok() || (file.needed.empty() && file.soname.empty() && file.versions.empty()));
  PROPERTY(file.soname.empty() || is_in_file(file.soname));
  for (const Strings& names : {file.needed, file.versions})
    for (const std::string& name : names)
      PROPERTY(is_in_file(name));

  for (const elf::Symbols& symbols : {elf::imports(path), elf::exports(path)}) {
    size_t text = 0;
    for (const elf::Symbol& symbol : symbols)
      text += symbol.name.size() + symbol.version.size() + symbol.file.size();
    PROPERTY(symbols.size() * 24 <= bytes.size() && text / 16 <= bytes.size());
    PROPERTY(symbols.empty() || is_in_file(symbols.back().name));
  }
  for (const std::string& word : elf::words_in_constants(path, {"cu", "lib"}))
    PROPERTY((word.starts_with("cu") || word.starts_with("lib")) && is_in_file(word));
  elf::Stubs stubs = elf::stubs_in(path, {"cu"}, [] {});
  for (const std::string& stub : append(stubs.used, stubs.unused))
    PROPERTY(stub.starts_with("cu") && is_in_file(stub));
  for (const std::string& note : elf::notes_of(path, "GNU"))
    PROPERTY(contains(bytes, note));
  PROPERTY(elf::gpu_code_in(path).codes.size() * 48 <= bytes.size());
  return file.ok();
}

} // namespace cudashim::fuzz
