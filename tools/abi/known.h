// What the headers' types do not show. changes.cc has the changes in meaning, and known.cc what
// adapters need. Both give the source of each row.
#pragma once

#include "abi/abi.h"
#include "abi/facts.h"

namespace cudashim::abi {

// Why the function means something else in some release of one span than in some of the other, or
// "". Such a function is not served.
std::string_view known_change(std::string_view function, Span built_for, Span offered);

// What the function does differently in the two spans, or "". Whether that harms a program cannot
// be told from its files, so the function is served, and users are told.
std::string behaviour_change(std::string_view function, Span built_for, Span offered);

// The function or enumerator that took over from a removed one under another name, or "".
std::string_view successor(std::string_view function);

// For a function whose answer depends on the library's own release: the one that takes a release as
// an argument. Otherwise "".
std::string_view by_release(std::string_view function);
bool is_callers_release(std::string_view function, std::string_view parameter);

// A removed function that only ever fails with the drivers that the target needs.
struct Retired {
  std::string_view function;
  Release since;
  // A function(int*) that starts the library, and so fails as the removed one would.
  std::string_view starts_with;
  std::string_view status;
};
const Retired* retired(std::string_view function);

// How a release without this function launches a kernel: by its address, and not by a handle. The
// function that gives the handle must then give the address.
struct OlderLaunch {
  std::string_view function, launcher;
  bool gives_handle = false;
};
const OlderLaunch* older_launch(std::string_view function);

// Whether the library allocates this struct or is told its size, so that the size may differ.
bool is_handle(std::string_view record);

// Whether the values of a parameter of this type come from the library.
bool is_written_by_library(std::string_view function, const Type& parameter);

// Whether the function reads this field of the struct that it is given.
bool is_read(std::string_view function, std::string_view field);

// Whether the field is documented to be zero, so that it holds no data.
bool must_be_zero(std::string_view record, std::string_view field);

// Whether some releases give the parameters each other's names, though the order never changed.
bool has_misnamed_parameters(std::string_view function);

// Whether an enum, which is compared too, says which member of this struct's union is in use.
bool is_chosen_by_id(std::string_view record);

// An enum field of an input struct that is tested on each call. With `counted_by`, the field points
// to an array whose elements start with the enum.
struct GuardedField {
  std::string_view record, name, counted_by{};
};
const GuardedField* guarded_field(std::string_view record);

// The enums that the function takes behind a void pointer.
std::vector<std::string_view> hidden_enums(std::string_view function);

// Whether a pointer to this struct never means an array, and is an output unless it is const.
bool is_passed_singly(std::string_view record);

// Whether zero in this newer field or parameter asks for what the older release did. `owner` is a
// struct, or a function without its suffixes.
bool zero_keeps_meaning(std::string_view owner, std::string_view name);

// An output that the target must be given room for, though the caller never sees it.
struct UnseenOutput {
  std::string_view function, name;
  std::string_view goes_with{};  // It is null where this parameter of the caller is.
  std::string_view counted_by{}; // It is an array, and this parameter points to its length.
};
const UnseenOutput* unseen_output(std::string_view function, std::string_view name);

// An older output that became a field of the struct behind the parameter `into`.
struct GatheredOutput {
  std::string_view function, name, into, field;
};
const GatheredOutput* gathered_output(std::string_view function, std::string_view name);

// An output pointer that is null where older releases returned `status`. The releases with the
// parameter `came_with` are the newer ones.
struct NullAnswer {
  std::string_view function, name, came_with, status;
};
const NullAnswer* null_answer(std::string_view function, std::string_view name);

// An older parameter that only explained a failure, and that the older release was free to leave
// empty.
struct LostParameter {
  std::string_view function, name;
  size_t cleared = 0;         // The bytes that are emptied behind it, if it is a pointer.
  std::string_view room_in{}; // The parameter that says whether there is room for them.
  bool only_on_failure = false;
  uint8_t empty_byte = 0;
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
