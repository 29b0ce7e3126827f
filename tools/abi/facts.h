// One family's facts, in the format of docs/abi-facts.md. A line is parsed when it is asked for.
#pragma once

#include "base/release.h"

#include <deque>
#include <unordered_map>

namespace cudashim::abi {

// The files of facts/ for one family. embedded.S has their table.
struct FactTexts {
  const char* family;
  const char* generated; // From headers.
  const char* exports;   // Where real libraries differ from their headers.
  const char* published; // A few functions of the releases whose headers cannot be had.
};
// Null for a family without facts.
const FactTexts* find_facts(std::string_view family);

using Releases = std::vector<Release>;

constexpr bool covers(Span span, Release release) {
  return span.first <= release && release <= span.last;
}

// The first row whose `column` is `value`, or null.
template <typename Rows, typename Column, typename Value>
auto* first_with(const Rows& rows, Column column, const Value& value) {
  auto found = ranges::find(rows, value, column);
  return found == std::end(rows) ? nullptr : &*found;
}

struct Type;

// A field and its offset, an enumerator and its value, or a parameter.
struct Member {
  std::string_view name;
  int64_t value = 0;
  const Type* type = nullptr;
  bool operator==(const Member&) const = default;
};

enum class Kind { nothing, integer, floating, bits, pointer, array, enumeration, record, function };

struct Type {
  Kind kind = Kind::nothing;
  std::string_view name; // As the facts write it: "cudaDeviceProp", "*i32".
  size_t size = 0;
  bool is_union = false;
  bool points_to_const = false;
  const Type* element = nullptr; // Of a pointer or an array; a function's result.
  std::vector<Member> members;
  // The releases in which this and all that it reaches stay as they are. They share the object, so
  // equal addresses mean equal types.
  Span valid;

  const Member* find(std::string_view member) const;
};

// Throws std::runtime_error on text that is not in the format. The texts must outlive the object.
class Facts {
public:
  // Where the facts say which file has a function, `library` ("libnppig") leaves out the others'.
  explicit Facts(std::string_view generated, std::string_view published = "",
                 std::string_view exports = "", std::string_view library = "");

  // Null if the release does not have it.
  const Type* function(std::string_view name, Release release);
  const Type* type(std::string_view name, Release release);

  // Sorted.
  std::vector<std::string_view> functions(const Releases& releases) const;
  // The structs, unions and enums of any release whose names match. Sorted.
  std::vector<std::string_view> types(std::string_view glob) const;
  // Those of `releases` that have the function.
  Releases declaring(std::string_view name, const Releases& releases) const;
  // The other functions that differ from `name` only in a suffix such as _v2, in any release.
  std::vector<std::string_view> other_versions(std::string_view name) const;

  // By the real libraries that were measured in the span's majors.
  bool exports_undeclared(std::string_view name, Span span) const;
  std::vector<std::string_view> undeclared_exports(Span span) const; // Sorted.
  // Whether none of those that declare the function exports it.
  bool is_unexported(std::string_view name, Span span) const;

  Releases with_headers, with_published, measured;
  // The library's own version in each release. Most families' facts have none.
  std::vector<std::pair<std::string_view, Span>> versions;

private:
  struct Definition {
    std::string_view kind, rest;
    Span span;
  };
  struct Entry {
    std::vector<Definition> definitions;
    std::vector<const Type*> built;
  };
  using Entries = std::unordered_map<std::string_view, Entry>;

  static Releases holding(const Entries& entries, std::string_view name, const Releases& releases);
  Releases measured_in(Span span) const;
  void index(std::string_view text, std::string_view library, Releases& releases);
  const Type* resolve(Entry& entry, std::string_view name, Release release);
  const Type* reach(Type& from, std::string_view name, Release release);
  std::optional<Type> parse_unnamed(std::string_view name, Release release);
  Type parse_definition(const Definition& definition, std::string_view name, Release release);

  Entries functions_, types_, undeclared_, unexported_;
  std::deque<Type> built_;
};

// "cudaMemAdvise_v2_ptsz" is {"cudaMemAdvise", "_ptsz"}.
std::pair<std::string_view, std::string_view> without_version(std::string_view function);

} // namespace cudashim::abi
