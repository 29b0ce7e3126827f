// What the headers' types do not show. changes.cc has the changes in meaning, and known.cc what
// adapters need. Both give the source of each row.
#pragma once

#include "abi/abi.h"

namespace cudashim::abi {

// Why the function means something else in some release of one span than in some of the other, or
// "". Such a function is not served.
std::string_view known_change(std::string_view function, Span built_for, Span offered);

// What the function does differently in the two spans, or "". Whether that harms a program cannot
// be told from its files, so the function is served, and users are told.
std::string behaviour_change(std::string_view function, Span built_for, Span offered);

// The function or enumerator that took over from a removed one under another name, or "".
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

// A newer output that the target must be given room for, though the caller never sees it. Returns
// the older parameter that it goes with, or "".
std::string_view unseen_output_goes_with(std::string_view function, std::string_view name);

// An older parameter that only explained a failure, and that the older release was free to leave
// empty.
struct LostParameter {
  std::string_view function, name;
  size_t cleared = 0;         // The bytes that are zeroed behind it, if it is a pointer.
  std::string_view room_in{}; // The parameter that says whether there is room for them.
  bool only_on_failure = false;
};
const LostParameter* lost_parameter(std::string_view function, std::string_view name);

// The three ways to a four-byte output field that is gone. A field with none has no adapter.

// It follows from a field that is still there.
struct DerivedField {
  std::string_view record, name, source;
  uint32_t when = 0, then = 0;         // If the source field is `when`, the caller gets `then`.
  std::optional<uint32_t> otherwise{}; // By default, the source's value.
  std::string_view fails_with{};       // The older release's status where the source is zero.
};
const DerivedField* derived_field(std::string_view record, std::string_view name);

// The target gives it through helper(int* value, attribute, subject). `subject` is a parameter of
// the function that fills the struct.
struct AskedField {
  std::string_view helper, attribute, subject;
};
std::optional<AskedField> asked_field(std::string_view record, std::string_view name);

// It says whether a function can be used, so it is 0 where that function is gone. Returns that
// function, or "".
std::string_view function_behind_field(std::string_view record, std::string_view name);

// An integer parameter that became a struct of that integer and a tag.
struct Tagged {
  std::string_view record, number_field, tag_field;
  std::string_view usual_tag, special_tag;
  int32_t special_number;
};
const Tagged* tagged(std::string_view record);

} // namespace cudashim::abi
