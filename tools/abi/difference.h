// Whether data of a type that the consumer was built with means the same to the offered library.
#pragma once

#include "abi/facts.h"

#include <map>
#include <tuple>

namespace cudashim::abi {

// A struct is compared as a flat list of its fields.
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

// Who writes the data: the consumer, the library, or either.
enum class Flow { in, out, both };

class Differences {
public:
  Differences() = default;
  // For a target that is older than `first`, the first release of the consumer's soname. It is no
  // fault of that target to lack what `first` lacks too.
  Differences(Facts& facts, Release first) : facts_(&facts), first_(first) {}

  // The same comparison, but the target may lack values of this enum.
  Differences but_for(const Type& guarded) const;

  // Whether the enumerator or field came after `first`.
  bool is_later_addition(const Type& owner, std::string_view name) const;

  // "" if there is none that matters, else the first, for users.
  const std::string& between(const Type& built, const Type& offered, Flow flow);

private:
  std::string find(const Type& built, const Type& offered, Flow flow);
  std::string of_enums(const Type& built, const Type& offered, Flow flow) const;
  std::string of_records(const Type& built, const Type& offered, Flow flow);
  std::string of_callbacks(const Type& built, const Type& offered);

  Facts* facts_ = nullptr;
  Release first_;
  const Type* guarded_ = nullptr;
  std::map<std::tuple<const Type*, const Type*, Flow>, std::string> found_;
};

struct EnumChange {
  std::string renumbered;      // The first enumerator that has another value, for users.
  std::vector<Member> removed; // One for each value that has none of its names left.
  size_t kept = 0;
};
EnumChange compare_enums(const Type& built, const Type& offered);
// The enumerator that has taken the value of a removed one, or null.
const Member* heir_of(const Member& removed, const Type& offered);

// "takes 3 arguments, not 5".
std::string count_difference(const Type& built, const Type& offered);

} // namespace cudashim::abi
