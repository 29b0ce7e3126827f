// Data that a library hands to a program behind void* or a base struct, such as CUPTI's records.
// No signature reaches its types, but the program casts the pointer to those that it was built
// with.
#pragma once

#include "abi/difference.h"

namespace cudashim::abi {

class HandedOut {
public:
  // `built` and `offered` are the releases that stand for the program and for the target.
  HandedOut(Facts& facts, Releases built, Releases offered)
      : facts_(facts), built_(std::move(built)), offered_(std::move(offered)) {}

  // The first difference in what the function hands out, for users, or "".
  std::string change(std::string_view function);

private:
  std::string first_difference(std::string_view types);

  Facts& facts_;
  Releases built_, offered_;
  Differences differences_;
  std::map<std::string_view, std::string> found_; // By the glob of the types.
};

} // namespace cudashim::abi
