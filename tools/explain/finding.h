// The form that every explanation takes: what failed, who asked, why, and what to do.
#pragma once

#include "finding/record.h"
#include "inventory/inventory.h"

namespace cudashim {

struct Cause {
  std::string id; // Stable, and listed in docs/causes.md.
  std::string why, fix;
};

// What a redirect has done about a failure, or could do.
struct Prospect {
  bool repaired = false;
  std::string rule; // "exact" or "auto", if setting it would repair the failure.
  std::string evidence;
};

struct Finding {
  std::string event, name, headline;
  Strings chain;
  std::string relation; // How the requester came to ask: "needed by". May be "".
  Cause cause;
  Prospect prospect;
  std::string matters;
  Strings tried;
  bool show_tried = false; // Otherwise the places stand in the text only at debug.
  Strings installed;
  std::string note; // What the search had to leave out.
};

// Something that has not failed yet, and will hurt.
Finding suspect(const std::string& name, const std::string& headline, Cause cause,
                Strings chain = {});

Record to_record(const Finding& finding, Level log_level);

// "libfw.so <- ext.so <- python3".
std::string describe_chain(const Strings& chain);

// A command that puts `folder` first in a list such as PATH.
std::string export_first(const std::string& variable, const std::string& folder);
// A command that has the library at `path` loaded at start.
std::string export_preload(const std::string& path);
// `wanted` if the user may write to it, else a folder of the user's own, which may not exist yet.
std::string folder_for_links(const std::string& wanted, const std::string& purpose,
                             const Environment& environment);
// A command that takes `folder` out of such a list, which now has `entries`.
std::string export_without(const std::string& variable, Strings entries, const std::string& folder);

} // namespace cudashim
