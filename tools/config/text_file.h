// A text file as editors save it.
#pragma once

#include "base/strings.h"

namespace cudashim {

// Takes UTF-8 and UTF-16, each with or without a byte-order mark. Bytes in another encoding stay as
// they are, since a path may hold any. Throws BadSetting, whose text begins with `label`.
std::string decode_text(std::string_view bytes, const std::string& label);
std::string read_text_file(const std::string& path, const std::string& label);

} // namespace cudashim
