// The target works on a struct of its own layout, in scratch memory. The fields go there, or come
// from there, by name. A null pointer stays null.
#include "abi/draft.h"
#include "abi/known.h"

namespace cudashim::abi {
namespace {

struct StructConverter {
  Draft& draft;
  const Type &old_record, &new_record;
  Place callers, ours;
  Fields old_fields = flatten(old_record), new_fields = flatten(new_record);

  // Which member of a union is live is not known, so its members must stay where they are.
  bool can_copy(const Field& old, const Field& now, Flow flow) const {
    bool is_pinned = old.in_union || old.type->kind == Kind::bits;
    return (!is_pinned || old.offset == now.offset) &&
           draft.crossing.differences.between(*old.type, *now.type, flow).empty();
  }

  // These return the field that they cannot serve, or null.

  const Field* copy_in() {
    auto matters = [this](const Field& field) {
      return !field.reserved && is_read(draft.built.name, field.path);
    };
    for (const Field& old : old_fields) {
      const Field* now = find_field(new_fields, old.path);
      if (!matters(old) || (!now && must_be_zero(old_record.name, old.path)))
        continue;
      if (!now || !can_copy(old, *now, Flow::in))
        return &old;
      add_copy(draft.before, ours + now->offset, callers + old.offset, old.type->size);
    }
    for (const Field& now : new_fields)
      if (matters(now) && !now.in_union && !find_field(old_fields, now.path) &&
          !zero_keeps_meaning(new_record.name, now.path))
        return &now;
    return nullptr;
  }

  const Field* copy_out() {
    draft.after.push_back(step(Op::clear, callers, {}, old_record.size));
    for (const Field& old : old_fields) {
      if (old.reserved)
        continue;
      const Field* now = find_field(new_fields, old.path);
      if (now && can_copy(old, *now, Flow::out))
        add_copy(draft.after, callers + old.offset, ours + now->offset, old.type->size);
      else if (now || !supply(old))
        return &old;
    }
    if (!draft.adapter.helper.empty())
      draft.adapter.notes.push_back(
          phrase("the missing fields come from {}", draft.adapter.helper));
    return nullptr;
  }

  // These return whether they could serve an output field that the target's struct lacks.

  bool supply(const Field& old) {
    Place field = callers + old.offset;
    return must_be_zero(old_record.name, old.path) ||
           draft.crossing.differences.is_later_addition(old_record, old.path) ||
           (old.type->size == 4 && (derive(derived_field(old_record.name, old.path), field) ||
                                    ask(asked_field(old_record.name, old.path), field) ||
                                    is_gone(function_behind_field(old_record.name, old.path))));
  }

  bool derive(const DerivedField* row, Place field) {
    const Field* source_field = row ? find_field(new_fields, row->source) : nullptr;
    if (!source_field)
      return false;
    Place source = ours + source_field->offset;
    append(draft.after,
           {row->otherwise ? set(field, *row->otherwise) : step(Op::copy, field, source, 4),
            test(Op::when, source, 4, row->when), set(field, row->then)});
    if (row->fails_with.empty())
      return true;
    const Member* status = draft.built.element->find(row->fails_with);
    if (status)
      append(draft.may_fail, {test(Op::when, source, 4, 0), fail(status->value)});
    return status != nullptr;
  }

  bool ask(const std::optional<AskedField>& row, Place field) {
    if (!row)
      return false;
    const Type* helper = draft.crossing.facts.function(row->helper, draft.crossing.offered);
    if (!helper || helper->members.size() != 3 || helper->members[0].type->name != "*i32")
      return false;
    const Member* attribute = helper->members[1].type->find(row->attribute);
    const Member* subject = draft.built.find(row->subject);
    if (!attribute || !subject || subject->type != helper->members[2].type)
      return false;
    draft.adapter.helper = helper->name;
    Place answer = draft.reserve(4);
    append(draft.may_fail, {step(Op::address, place(Space::passed, 0), answer, 0),
                            set(place(Space::passed, 1), attribute->value),
                            step(Op::copy, place(Space::passed, 2), draft.given(*subject), 8),
                            {Op::ask},
                            if_failed(),
                            {Op::finish}});
    draft.after.push_back(step(Op::copy, field, answer, 4));
    return true;
  }

  bool is_gone(std::string_view function) const {
    return !function.empty() && !draft.crossing.facts.function(function, draft.crossing.offered);
  }
};

} // namespace

bool convert_struct(Draft& draft, size_t from, size_t to, std::string& obstacle) {
  const Type &old = *draft.built.members[from].type, &now = *draft.offered.members[to].type;
  if (old.kind != Kind::pointer || now.kind != Kind::pointer ||
      old.points_to_const != now.points_to_const || old.element->name != now.element->name ||
      !is_passed_singly(old.element->name))
    return false;
  Place ours = draft.reserve(now.element->size);
  append(draft.before, {step(Op::clear, ours, {}, now.element->size),
                        test(Op::unless, place(Space::given, from), 8, 0),
                        step(Op::address, place(Space::passed, to), ours, 0)});
  StructConverter converter{draft, *old.element, *now.element, place(Space::pointee, from), ours};
  const Field* left = old.points_to_const ? converter.copy_in() : converter.copy_out();
  if (left)
    obstacle = phrase("{}, and no adapter can serve its field {}", obstacle, left->path);
  return !left;
}

} // namespace cudashim::abi
