// The shim's readers and writers. Its headers and the tool's have the same names, so they cannot be
// in one file.
#pragma once

#include <string>
#include <vector>

namespace cudashim::fuzz {

using Fields = std::vector<std::pair<std::string, std::string>>;

// `answer` must be followed by a NUL, as it is in the shim's buffer.
Fields read_as_shim(std::string_view answer);
// "" if they do not fit.
std::string write_as_shim(const Fields& fields, size_t capacity);

} // namespace cudashim::fuzz
