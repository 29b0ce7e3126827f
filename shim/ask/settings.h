#pragma once

namespace cudashim::shim {

// Has the helper name a variable that looks wrong. What is in a rules file is checked at first use.
void check_settings();

} // namespace cudashim::shim
