// A function that has only lost enumerators still serves every call that does not pass one. So each
// call is tested for them: in an argument, in a field behind it, or in an array behind that.
#include "abi/draft.h"
#include "abi/known.h"

namespace cudashim::abi {
namespace {

// The number is limited, because each one is tested on every call.
constexpr size_t most_refused_values = 32;

// Nothing if an earlier parameter is passed in a way that slots do not describe.
std::optional<uint8_t> slot_of(const Type& function, size_t index) {
  constexpr int vector_registers = 8;
  int slot = 0, floats = 0;
  for (size_t at = 0; at < index; ++at) {
    const Type& type = *function.members[at].type;
    if (takes_one_slot(type))
      ++slot;
    else if (type.kind != Kind::floating || ++floats > vector_registers)
      return std::nullopt;
  }
  return slot;
}

bool refuse_at(Adapter& adapter, Refusal where, const Type& old, const Type& now) {
  if (old.kind != Kind::enumeration || now.kind != Kind::enumeration || old.size != 4 ||
      now.size != 4)
    return false;
  EnumChange change = compare_enums(old, now);
  if (!change.renumbered.empty() ||
      change.removed.size() > std::min(change.kept, most_refused_values))
    return false;
  for (const Member& removed : change.removed) {
    where.value = removed.value;
    adapter.refused.emplace(where, removed.name);
    adapter.reuses_refused_value |= heir_of(removed, now) != nullptr;
  }
  return true;
}

bool refuse_in_struct(Draft& draft, uint8_t slot, const Type& old_record, const Type& new_record) {
  const GuardedField* row = guarded_field(old_record.name);
  const Member* old = row ? old_record.find(row->name) : nullptr;
  const Member* now = row ? new_record.find(row->name) : nullptr;
  if (!old || !now)
    return false;
  Refusal where{place(Space::pointee, slot, old->value)};
  if (const Member* count = old_record.find(row->counted_by); count && !row->counted_by.empty()) {
    if (count->type->size != 4 || !old->type->element || !now->type->element)
      return false;
    where.count = place(Space::pointee, slot, count->value);
    where.stride = old->type->element->size;
    old = &old->type->element->members.at(0);
    now = &now->type->element->members.at(0);
  }
  return draft.crossing.differences.but_for(*old->type)
             .between(old_record, new_record, Flow::in)
             .empty() &&
         refuse_at(draft.adapter, where, *old->type, *now->type);
}

} // namespace

bool takes_one_slot(const Type& type) {
  if (type.kind != Kind::record)
    return type.kind == Kind::integer || type.kind == Kind::pointer ||
           type.kind == Kind::enumeration;
  Fields fields = flatten(type);
  return type.size <= 8 &&
         ranges::all_of(fields, [](const Field& field) { return takes_one_slot(*field.type); });
}

bool refuse_removed_values(Draft& draft, size_t from, size_t to) {
  const Type &old = *draft.built.members[from].type, &now = *draft.offered.members[to].type;
  std::optional<uint8_t> slot = slot_of(draft.built, from);
  if (!slot || draft.built.element->kind != Kind::enumeration)
    return false;
  if (old.kind == Kind::pointer && now.kind == Kind::pointer)
    return refuse_in_struct(draft, *slot, *old.element, *now.element);
  return refuse_at(draft.adapter, {place(Space::given, *slot)}, old, now);
}

} // namespace cudashim::abi
