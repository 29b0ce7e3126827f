// Puts every start of an environment's Python under the shim, or ends that.
#pragma once

#include "config/enabled.h"
#include "fix/steps.h"
#include "inventory/programs.h"

namespace cudashim::fix {

// Where that Python is enabled, or would be: in its own site-packages. If it is not a virtual
// environment and those are read-only, it is the user's folder. Throws Failure if there is none.
Enabling place_to_enable(const Python& python, const Environment& environment);
// Why the files cannot be written there, or "".
std::string why_read_only(const Enabling& place);

// `settings` are the CUDASHIM_* variables, and "by", which is "user" or "fix". Then the interpreter
// is started, to see that it is under the shim. If not, all is as before, and this throws Failure.
void enable(const Enabling& place, Environment settings, const Python& python,
            const Environment& environment);
// The pinned rules stay, for the next `enable`.
void disable(const Enabling& place);

// The files of a place as they are now, so that a change can be taken back.
class SavedEnabling {
public:
  explicit SavedEnabling(const Enabling& place);
  void restore() const;

private:
  std::string folder_;
  std::vector<std::pair<std::string, std::optional<std::string>>> files_;
};

} // namespace cudashim::fix
