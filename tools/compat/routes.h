// Which functions of the wanted library a program uses, and how the target would serve each.
#pragma once

#include "compat/required_symbols.h"
#include "inventory/inventory.h"

namespace cudashim {

struct Route {
  // From best to worst.
  enum class Fit {
    same,     // The headers agree.
    presumed, // There are no headers, no change is known, and the target is a newer minor.
    adapted,
    unknown,
    changed,
    missing,
  };
  std::string name;
  Fit fit;
  std::string reason;
  std::string target, recipe, helper;
  // As in abi::FunctionFit.
  bool is_new = false, has_two_meanings = false;
  std::string behaviour;
};
const char* to_string(Route::Fit fit);

struct Routes {
  std::vector<Route> functions;
  bool from_headers = false;
  std::string basis; // What was compared.
};

Routes find_routes(const RequiredSymbols& required, const Library& target, const Exports& exports,
                   const Strings& names);

// The functions that the wanted library has, as far as can be told.
Strings whole_api(const RequiredSymbols& required, const Exports& exports);

struct UsedFunctions {
  Strings all;             // Sorted.
  Strings looked_up;       // Those not imported. The program decides at run time how to call them.
  size_t unused_stubs = 0; // How many more are named only by stubs that nothing calls.
};
// For a program that imports nothing from the library, this also settles `required.source`.
UsedFunctions functions_used(RequiredSymbols& required, const Exports& exports);

} // namespace cudashim
