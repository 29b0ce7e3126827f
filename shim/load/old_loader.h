// Before glibc 2.23, a load that fails leaves behind the libraries that may not be unloaded: those
// linked with -z nodelete, and most C++ ones. They are half linked, and a second try that meets one
// returns it as it is, or crashes. Under a later glibc, nothing here does anything.
#pragma once

#include "shim/load/load.h"

namespace cudashim::shim {

// Before the real call. Returns what check_for_leftovers needs.
unsigned prepare_old_loader(const Load& load);
// After a failure.
void check_for_leftovers(unsigned count_before);
// The library that rules out a second try at `load`, or null.
const char* leftover_in_way(const Load& load);

// Makes `error` the text of the next dlerror(), with no second try. False if it has not.
bool put_error_back(Scratch& scratch, View error);

} // namespace cudashim::shim
