// What it takes to have a library beside an environment.
#pragma once

#include "catalog/families.h"

namespace cudashim {

// The stems of the libraries that this one usually links to, or opens at its first use.
Strings stems_used_by(const Family& family, int cuda);

// About how much is downloaded for a wheel or a conda package, by its name. 0 if that is not known.
long download_megabytes(const std::string& package, int cuda);

// Where the terms for a family are. Whoever downloads the library accepts them.
std::string licence_of(const Family* family);

} // namespace cudashim
