// Finding a program on PATH, and recognising a caller that tries each entry by itself.
#pragma once

#include "shim/base/scratch.h"

namespace cudashim::shim {

// The PATH that execvp searches.
View own_search_path();

// 0, or the errno value with which exec would refuse `path` at first sight.
int why_not_runnable(const char* path);

struct Found {
  const char* path; // Null if there is none.
  int error;
};
// As execvp would: a name with a slash is taken as it is. `buffer` holds path_limit bytes.
Found find_program(char* buffer, const char* name, View search_path);

struct Attempt {
  enum { direct, walk_goes_on, walk_failed } kind;
  View search_path;
};
// Places a failed exec of `path`: is it a launch of its own, or a step of a walk along PATH?
Attempt classify_attempt(const char* path, char* const* argv, char* const* envp);

} // namespace cudashim::shim
