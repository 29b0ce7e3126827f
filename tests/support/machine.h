#pragma once

#include <string>

namespace cudashim::test {

// Hides the loader's cache from this process and its children, and with it most CUDA installs. It
// does nothing where no mount namespace can be made.
void hide_loader_cache();

// Ends the test as skipped if the loader finds `soname` by itself on this machine.
void skip_if_installed(const std::string& soname);

} // namespace cudashim::test
