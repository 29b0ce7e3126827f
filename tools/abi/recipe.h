// Makes the steps of a recipe, and its bytes. shim/shared/adapt.h gives the format.
#pragma once

#include "base/strings.h"
#include "shim/shared/adapt.h"

#include <map>

namespace cudashim::abi {

using adapt::Op;
using adapt::Place;
using adapt::Space;
using adapt::Step;
using Steps = std::vector<Step>;

// A value of an enum that the target does not have.
struct Refusal {
  Place at;
  uint32_t value = 0;
  // With a stride, `at` is the address of an array, and each element starts with the enum.
  Place count{};
  uint16_t stride = 0;
  auto operator<=>(const Refusal&) const = default;
};
using Refused = std::map<Refusal, std::string_view>; // With the enumerator's name.

inline Place place(Space space, size_t slot, size_t offset = 0) {
  return {space, static_cast<uint8_t>(slot), static_cast<uint16_t>(offset)};
}

inline Place operator+(Place start, size_t offset) {
  return place(start.space, start.slot, start.offset + offset);
}

inline Step step(Op op, Place to, Place from, size_t size, int64_t value = 0) {
  return {op, static_cast<uint16_t>(size), to, from, static_cast<uint32_t>(value)};
}

inline Step set(Place to, int64_t value) {
  return step(Op::set, to, {}, 0, value);
}

inline Step test(Op op, Place from, size_t size, int64_t value) {
  return step(op, {}, from, size, value);
}

inline Step fail(int64_t status) {
  return step(Op::fail, {}, {}, 0, status);
}

inline Step if_failed() {
  return test(Op::unless, place(Space::result, 0), 4, 0);
}

// Joins the copy to the one before if they are neighbours on both sides.
inline void add_copy(Steps& steps, Place to, Place from, size_t size) {
  Step* last = steps.empty() ? nullptr : &steps.back();
  if (last && last->op == Op::copy && last->to + last->size == to &&
      last->from + last->size == from)
    last->size += size;
  else
    steps.push_back(step(Op::copy, to, from, size));
}

// Empty if a plain jump will do. A refused argument returns `not_supported`.
inline std::string write_recipe(Steps work, const Refused& refused, int not_supported) {
  if (refused.empty() && work.empty())
    return "";
  if (work.empty())
    work = {{Op::forward}};
  Steps steps;
  size_t texts_at = sizeof(adapt::Header) + (2 * refused.size() + work.size()) * sizeof(Step);
  std::string texts;
  for (const auto& [refusal, name] : refused) {
    steps.insert(steps.end(), {refusal.stride ? step(Op::when_any, refusal.count, refusal.at,
                                                     refusal.stride, refusal.value)
                                              : test(Op::when, refusal.at, 4, refusal.value),
                               step(Op::refuse, {}, {}, texts_at + texts.size(), not_supported)});
    texts += cat(name, '\0');
  }
  append(steps, work);
  // The next recipe must start as aligned as this one.
  texts.resize((texts.size() + sizeof(Step) - 1) / sizeof(Step) * sizeof(Step));
  return std::string(sizeof(adapt::Header), '\0')
      .append(reinterpret_cast<const char*>(steps.data()), steps.size() * sizeof(Step))
      .append(texts);
}

} // namespace cudashim::abi
