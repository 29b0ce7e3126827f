// The installed files that a rule allows in place of a missing one. Nothing is judged here.
#pragma once

#include "compat/required_symbols.h"
#include "config/rules.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// The libraries that `rule` lets stand in for `missing`, best first: the same library before
// another version, and a nearer version before a farther one. Of one soname, the `preferred` copies
// come first.
std::vector<Library> library_candidates(const loader::LinkMap& map, Inventory& inventory,
                                        const loader::Missing& missing, const Rule& rule,
                                        const Strings& preferred);

// One soname can span CUDA majors. The copies for the program's own go before the others.
void put_exact_first(std::vector<Library>& candidates, const RequiredSymbols& required);

// The programs that `rule` lets run in place of `name`, best first. `runtime` is the CUDA of the
// process, if that is known.
std::vector<Program> program_candidates(Inventory& inventory, const std::string& name,
                                        const Rule& rule, const Span& runtime);

} // namespace cudashim
