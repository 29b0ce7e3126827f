// What signatures and layouts do not show. known.cc gives the source of each row.
#pragma once

#include "abi/abi.h"

namespace cudashim::abi {

// Why the function means something else in some release of one span than in some of the other, or
// "".
std::string_view known_change(std::string_view function, Span built_for, Span offered);

// The function that took over from a removed one under another name, or "".
std::string_view successor(std::string_view function);

// Whether the library allocates this struct, so that its size is not the function's concern.
bool is_handle(std::string_view record, std::string_view function);

// The enums that the function takes behind a void pointer.
std::vector<std::string_view> hidden_enums(std::string_view function);

// Whether a pointer to this struct never means an array, and is an output unless it is const.
bool is_passed_singly(std::string_view record);

// Whether zero in this newer field or parameter asks for what the older release did. `owner` is a
// struct, or a function without its suffixes.
bool zero_keeps_meaning(std::string_view owner, std::string_view name);

// An older parameter that only explained a failure.
struct LostParameter {
  std::string_view function, name;
  size_t cleared = 0;         // The bytes that are zeroed behind it, if it is a pointer.
  std::string_view room_in{}; // The parameter that says whether there is room for them.
};
const LostParameter* lost_parameter(std::string_view function, std::string_view name);

// What an older caller gets in a four-byte output field that is gone. Without a source, zero.
struct LostField {
  std::string_view record, name;
  std::string_view source{};
  uint32_t when = 0, then = 0;         // If the source field is `when`, the caller gets `then`.
  std::optional<uint32_t> otherwise{}; // By default, the source's value.
  std::string_view fails_with{};       // The older release's status where the source is zero.
};
const LostField* lost_field(std::string_view record, std::string_view name);

// An integer parameter that became a struct of that integer and a tag.
struct Tagged {
  std::string_view record, number_field, tag_field;
  std::string_view usual_tag, special_tag;
  int32_t special_number;
};
const Tagged* tagged(std::string_view record);

} // namespace cudashim::abi
