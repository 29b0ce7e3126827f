#include "elf/file.h"

#include "base/arch.h"
#include "base/snapshot.h"
#include "elf/reader.h"

namespace cudashim::elf {
namespace {

void read_dynamic(Image& image, File& file) {
  for (const Elf64_Phdr& segment : image.segments) {
    if (segment.p_type == PT_INTERP && segment.p_filesz > 0)
      file.interpreter = image.file.string_at(segment.p_offset);
  }
  for (const Elf64_Dyn& entry : image.dynamic) {
    if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_FILTER)
      file.needed.push_back(image.string(entry.d_un.d_val));
    else if (entry.d_tag == DT_SONAME)
      file.soname = image.string(entry.d_un.d_val);
    else if (entry.d_tag == DT_RPATH)
      file.rpath = image.string(entry.d_un.d_val);
    else if (entry.d_tag == DT_RUNPATH)
      file.runpath = image.string(entry.d_un.d_val);
  }
  uint64_t flags = image.value(DT_FLAGS_1).value_or(0);
  file.is_program = image.header.e_type == ET_EXEC || (flags & DF_1_PIE);
  file.no_default_folders = flags & DF_1_NODEFLIB;
  for (VersionEntry& need : needed_versions(image))
    if (!need.weak)
      file.version_needs.push_back({std::move(need.file), std::move(need.name)});
  for (VersionEntry& version : defined_versions(image))
    file.versions.push_back(std::move(version.name));
}

std::string architecture_of(const Elf32_Ehdr& header) {
  if (header.e_ident[EI_CLASS] == ELFCLASS32)
    return "a 32-bit system";
  return header.e_machine == EM_AARCH64  ? "aarch64"
         : header.e_machine == EM_X86_64 ? "x86-64"
         : header.e_machine == EM_PPC64  ? "ppc64le"
                                         : "another processor";
}

File read_anew(const std::string& path) {
  auto failed = [&path](State state, const std::string& problem) {
    return File{path, state, problem};
  };
  Reader reader(path);
  if (int error = reader.error())
    return failed(error == ENOENT || error == ENOTDIR || error == ELOOP ? State::absent
                  : error == EISDIR                                     ? State::not_elf
                                                                        : State::unreadable,
                  error == EISDIR ? "it is a folder" : error_text(error));
  if (reader.size() == 0)
    return failed(State::damaged, "it is empty");
  try {
    if (reader.size() < SELFMAG || reader.at<uint32_t>(0) != 0x464c457f)
      return failed(State::not_elf, "it is not an ELF file");
    // Up to e_machine, the header is the same in both classes.
    auto header = reader.at<Elf32_Ehdr>(0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != arch::elf_machine)
      return failed(State::wrong_architecture, "it is built for " + architecture_of(header));
    if (header.e_type != ET_DYN && header.e_type != ET_EXEC)
      return failed(State::not_elf, "it is neither a library nor a program");
    Image image(reader);
    if (header.e_type == ET_DYN && image.dynamic.empty())
      return failed(State::damaged, "it has no dynamic section");
    File file{path, State::ok};
    file.device = reader.device();
    file.inode = reader.inode();
    read_dynamic(image, file);
    return file;
  } catch (const Damaged& damage) {
    return failed(State::damaged, damage.why);
  }
}

} // namespace

File read(const std::string& path) {
  return Snapshot::answer<read_anew>(path);
}

} // namespace cudashim::elf
