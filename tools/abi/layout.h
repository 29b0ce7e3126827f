// A struct seen as a flat list of the fields that hold data.
#pragma once

#include "abi/facts.h"

namespace cudashim::abi {

struct Field {
  std::string path; // "res.linear.devPtr". A member without a name adds nothing to it.
  size_t offset = 0;
  const Type* type = nullptr;
  bool reserved = false; // Declared padding, which callers leave zero.
  bool in_union = false;
};
using Fields = std::vector<Field>;

Fields flatten(const Type& record);
const Field* find_field(const Fields& fields, std::string_view path);
// Whether every byte of `field` lies in the reserved ones of `fields`.
bool lies_in_reserved(const Field& field, const Fields& fields);

} // namespace cudashim::abi
