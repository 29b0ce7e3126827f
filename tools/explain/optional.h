// Libraries and programs that healthy software asks for, and does without. Each function gives the
// reason why the absence is harmless, or "".
#pragma once

#include "loader/link_map.h"

namespace cudashim {

std::string why_optional_library(const std::vector<loader::Missing>& missing,
                                 const loader::LinkMap& map);
// `program` is the one that tried to start `name`.
std::string why_optional_program(const std::string& name, const std::string& program);

} // namespace cudashim
