#pragma once

#include "base/strings.h"

namespace cudashim {

// The one of `words` that `typed` is most likely a slip for, whatever its case. "" if none is near.
std::string nearest_word(std::string_view typed, const Strings& words);
// "; did you mean auto?", or "".
std::string did_you_mean(std::string_view typed, const Strings& words);

} // namespace cudashim
