// What can be wrong with a file that is there, be it a library or a program.
#pragma once

#include "base/process.h"
#include "elf/file.h"
#include "finding/finding.h"

namespace cudashim {

inline constexpr char reinstall_advice[] = "reinstall the package that owns it";

Cause dangling_link(const std::string& path, const Fixes& fixes);
Cause wrong_architecture(const elf::File& file);
Cause not_executable(const std::string& path);
std::optional<Cause> noexec_mount(const std::string& path);

// `wanted` if the user may write to it, else a folder of the user's own, which may not exist yet.
std::string folder_for_links(const std::string& wanted, const std::string& purpose,
                             const Environment& environment);

} // namespace cudashim
