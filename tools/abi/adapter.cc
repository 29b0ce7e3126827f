// An adapter passes each argument on in the form that the target takes, and writes each output in
// the form that the caller knows. It makes up no value: what the target cannot give, and what does
// not follow from a table in known.cc, is an obstacle.
//
// The planner pairs the old parameters with the new ones. Each pair is passed as it is, or adds
// steps before or after the call.
#include "abi/adapter.h"

#include "abi/known.h"

namespace cudashim::abi {
namespace {

// The number is limited, because each one is tested on every call.
constexpr size_t most_refused_values = 32;

bool takes_one_slot(const Type& type) {
  if (type.kind != Kind::record)
    return type.kind == Kind::integer || type.kind == Kind::pointer ||
           type.kind == Kind::enumeration;
  Fields fields = flatten(type);
  return type.size <= 8 &&
         ranges::all_of(fields, [](const Field& field) { return takes_one_slot(*field.type); });
}

bool is_all_in_slots(const Type& function) {
  return function.members.size() <= adapt::passed_slots &&
         ranges::all_of(function.members,
                        [](const Member& parameter) { return takes_one_slot(*parameter.type); });
}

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

const Type& without_pointers(const Type& type) {
  const Type* inner = &type;
  while (inner->kind == Kind::pointer)
    inner = inner->element;
  return *inner;
}

bool is_handle_in_both(const Type& built, const Type& offered, std::string_view function) {
  if (built.kind != Kind::pointer || offered.kind != Kind::pointer)
    return built.name == offered.name && is_handle(built.name, function);
  return is_handle_in_both(*built.element, *offered.element, function);
}

class AdapterPlanner {
public:
  AdapterPlanner(const Type& built, const Type& offered, Facts& facts, Release release,
                 Differences& differences)
      : built_(built), offered_(offered), facts_(facts), release_(release),
        differences_(differences), stem_(without_version(built.name).first) {}

  Adapter plan() {
    adapter_.obstacle = differences_.between(*built_.element, *offered_.element, Flow::out);
    if (adapter_.obstacle.empty())
      adapter_.obstacle = pair_parameters();
    if (adapter_.obstacle.empty() && !adapter_.notes.empty())
      adapter_.obstacle = assemble();
    return std::move(adapter_);
  }

private:
  Place given(const Member& parameter) const {
    return place(Space::given, &parameter - built_.members.data());
  }

  Place reserve(size_t size) {
    Place start = place(Space::scratch, 0, scratch_used_);
    scratch_used_ += (size + 15) / 16 * 16;
    return start;
  }

  // These return the obstacle, or "".

  std::string pair_parameters() {
    const auto &olds = built_.members, &news = offered_.members;
    bool same_count = olds.size() == news.size();
    if (!same_count)
      adapter_.notes.push_back(count_difference(built_, offered_));
    for (size_t from = 0, to = 0; from < olds.size() || to < news.size();) {
      if (!same_count && from < olds.size() && drop(from))
        ++from;
      else if (!same_count && to < news.size() && add(to))
        ++to;
      else if (from == olds.size() || to == news.size())
        return count_difference(built_, offered_);
      else if (std::string obstacle = pass(from++, to++); !obstacle.empty())
        return same_count ? obstacle : count_difference(built_, offered_);
    }
    return "";
  }

  bool add(size_t to) {
    std::string_view name = offered_.members[to].name;
    if (built_.find(name) || !zero_keeps_meaning(stem_, name))
      return false;
    if (const Member* partner = built_.find(unseen_output_goes_with(stem_, name)))
      append(before_, {test(Op::unless, given(*partner), 8, 0),
                       step(Op::address, place(Space::passed, to), reserve(8), 0)});
    return true;
  }

  bool drop(size_t from) {
    std::string_view name = built_.members[from].name;
    const LostParameter* lost = offered_.find(name) ? nullptr : lost_parameter(stem_, name);
    if (!lost || !lost->cleared)
      return lost != nullptr;
    Steps& steps = lost->only_on_failure ? on_failure_ : before_;
    if (lost->only_on_failure)
      steps.push_back(if_failed());
    else if (const Member* room = built_.find(lost->room_in))
      steps.push_back(test(Op::unless, given(*room), room->type->size, 0));
    steps.push_back(step(Op::clear, place(Space::pointee, from), {}, lost->cleared));
    adapter_.notes.push_back(phrase("{} is left empty", name));
    return true;
  }

  std::string pass(size_t from, size_t to) {
    const Member &old = built_.members[from], &now = offered_.members[to];
    // Two parameters of one type can trade places, and only their names show it.
    if (old.name != now.name && !is_digit(old.name[0]) && offered_.find(old.name))
      return phrase("the argument {} moved", old.name);
    const std::string& difference = differences_.between(*old.type, *now.type, Flow::in);
    if (difference.empty() || is_handle_in_both(*old.type, *now.type, built_.name) ||
        refuse_removed_values(from, *now.type)) {
      unchanged_.emplace_back(from, to);
      return "";
    }
    bool names_itself = without_pointers(*old.type).kind >= Kind::enumeration;
    adapter_.notes.push_back(names_itself ? difference : cat(old.name, ": ", difference));
    size_t note = adapter_.notes.size() - 1;
    return convert_struct(from, to) || add_tag(from, to) ? "" : adapter_.notes[note];
  }

  std::string assemble() {
    if (!is_all_in_slots(built_) || !is_all_in_slots(offered_) ||
        built_.element->kind != Kind::enumeration || scratch_used_ > adapt::scratch_size)
      return adapter_.notes[0];
    Steps& steps = adapter_.steps = before_;
    for (auto [from, to] : unchanged_)
      steps.push_back(step(Op::copy, place(Space::passed, to), place(Space::given, from), 8));
    steps.push_back({Op::call});
    append(steps, on_failure_);
    if (!after_.empty()) {
      steps.insert(steps.end(), {if_failed(), {Op::finish}});
      append(steps, may_fail_);
      append(steps, after_);
    }
    steps.push_back({Op::finish});
    return "";
  }

  // These return whether they could serve the parameter.

  bool refuse_removed_values(size_t from, const Type& now) {
    const Type& old = *built_.members[from].type;
    if (old.kind != Kind::enumeration || now.kind != Kind::enumeration || old.size != 4 ||
        now.size != 4 || built_.element->kind != Kind::enumeration)
      return false;
    EnumChange change = compare_enums(old, now);
    std::optional<uint8_t> slot = slot_of(built_, from);
    if (!slot || !change.renumbered.empty() ||
        change.removed.size() > std::min(change.kept, most_refused_values))
      return false;
    for (const Member& removed : change.removed) {
      adapter_.refused.emplace(std::pair(*slot, removed.value), removed.name);
      adapter_.reuses_refused_value |= heir_of(removed, now) != nullptr;
    }
    return true;
  }

  bool add_tag(size_t from, size_t to) {
    const Type &old = *built_.members[from].type, &now = *offered_.members[to].type;
    const Tagged* row = tagged(now.name);
    if (!row || old.name != "i32")
      return false;
    Fields fields = flatten(now);
    const Field* number = find_field(fields, row->number_field);
    const Field* tag = find_field(fields, row->tag_field);
    const Member* usual = tag ? tag->type->find(row->usual_tag) : nullptr;
    const Member* special = tag ? tag->type->find(row->special_tag) : nullptr;
    if (!number || !usual || !special)
      return false;
    Place given = place(Space::given, from), passed = place(Space::passed, to);
    append(before_, {step(Op::copy, passed + number->offset, given, old.size),
                     set(passed + tag->offset, usual->value),
                     test(Op::when, given, old.size, row->special_number),
                     set(passed + tag->offset, special->value)});
    return true;
  }

  // The target works on a struct of its own layout, in scratch memory. A null pointer stays null.
  bool convert_struct(size_t from, size_t to) {
    const Type &old = *built_.members[from].type, &now = *offered_.members[to].type;
    if (old.kind != Kind::pointer || now.kind != Kind::pointer ||
        old.points_to_const != now.points_to_const || old.element->name != now.element->name ||
        !is_passed_singly(old.element->name))
      return false;
    Place callers = place(Space::pointee, from), ours = reserve(now.element->size);
    before_.insert(before_.end(), {step(Op::clear, ours, {}, now.element->size),
                                   test(Op::unless, place(Space::given, from), 8, 0),
                                   step(Op::address, place(Space::passed, to), ours, 0)});
    return old.points_to_const ? copy_in(*old.element, callers, *now.element, ours)
                               : copy_out(*old.element, callers, *now.element, ours);
  }

  // Which member of a union is live is not known, so its members must stay where they are.
  bool can_copy(const Field& old, const Field& now, Flow flow) {
    bool is_pinned = old.in_union || old.type->kind == Kind::bits;
    return (!is_pinned || old.offset == now.offset) &&
           differences_.between(*old.type, *now.type, flow).empty();
  }

  bool copy_in(const Type& old_record, Place callers, const Type& new_record, Place ours) {
    Fields old_fields = flatten(old_record), new_fields = flatten(new_record);
    for (const Field& old : old_fields) {
      if (old.reserved)
        continue;
      const Field* now = find_field(new_fields, old.path);
      if (!now || !can_copy(old, *now, Flow::in))
        return false;
      add_copy(before_, ours + now->offset, callers + old.offset, old.type->size);
    }
    return ranges::all_of(new_fields, [&](const Field& now) {
      return now.reserved || now.in_union || find_field(old_fields, now.path) ||
             zero_keeps_meaning(new_record.name, now.path);
    });
  }

  bool copy_out(const Type& old_record, Place callers, const Type& new_record, Place ours) {
    Fields new_fields = flatten(new_record);
    after_.push_back(step(Op::clear, callers, {}, old_record.size));
    for (const Field& old : flatten(old_record)) {
      if (old.reserved)
        continue;
      const Field* now = find_field(new_fields, old.path);
      Place field = callers + old.offset;
      if (now && can_copy(old, *now, Flow::out))
        add_copy(after_, field, ours + now->offset, old.type->size);
      else if (now || old.type->size != 4 ||
               !(derive(derived_field(old_record.name, old.path), field, new_fields, ours) ||
                 ask(asked_field(old_record.name, old.path), field) ||
                 is_gone(function_behind_field(old_record.name, old.path))))
        return false;
    }
    if (!adapter_.helper.empty())
      adapter_.notes.push_back(phrase("its dropped fields come from {}", adapter_.helper));
    return true;
  }

  // These return whether they could serve a field that the target's struct lacks.

  bool derive(const DerivedField* row, Place field, const Fields& new_fields, Place ours) {
    const Field* source_field = row ? find_field(new_fields, row->source) : nullptr;
    if (!source_field)
      return false;
    Place source = ours + source_field->offset;
    append(after_, {row->otherwise ? set(field, *row->otherwise) : step(Op::copy, field, source, 4),
                    test(Op::when, source, 4, row->when), set(field, row->then)});
    if (row->fails_with.empty())
      return true;
    const Member* status = built_.element->find(row->fails_with);
    if (status)
      may_fail_.insert(may_fail_.end(),
                       {test(Op::when, source, 4, 0), step(Op::fail, {}, {}, 0, status->value)});
    return status != nullptr;
  }

  bool ask(const std::optional<AskedField>& row, Place field) {
    if (!row)
      return false;
    const Type* helper = facts_.function(row->helper, release_);
    if (!helper || helper->members.size() != 3 || helper->members[0].type->name != "*i32")
      return false;
    const Member* attribute = helper->members[1].type->find(row->attribute);
    const Member* subject = built_.find(row->subject);
    if (!attribute || !subject || subject->type != helper->members[2].type)
      return false;
    adapter_.helper = helper->name;
    Place answer = reserve(4);
    may_fail_.insert(may_fail_.end(), {step(Op::address, place(Space::passed, 0), answer, 0),
                                       set(place(Space::passed, 1), attribute->value),
                                       step(Op::copy, place(Space::passed, 2), given(*subject), 8),
                                       {Op::ask},
                                       if_failed(),
                                       {Op::finish}});
    after_.push_back(step(Op::copy, field, answer, 4));
    return true;
  }

  bool is_gone(std::string_view function) {
    return !function.empty() && !facts_.function(function, release_);
  }

  const Type &built_, &offered_;
  Facts& facts_;
  Release release_;
  Differences& differences_;
  std::string_view stem_;
  Adapter adapter_;
  std::vector<std::pair<size_t, size_t>> unchanged_;
  // In this order, with the call after the first. Only `after_` writes to the caller's struct.
  Steps before_, on_failure_, may_fail_, after_;
  size_t scratch_used_ = 0;
};

} // namespace

Adapter plan_adapter(const Type& built, const Type& offered, Facts& facts, Release release,
                     Differences& differences) {
  // The common case: at most the status enum differs.
  if (built.members == offered.members)
    return {differences.between(*built.element, *offered.element, Flow::out)};
  return AdapterPlanner(built, offered, facts, release, differences).plan();
}

} // namespace cudashim::abi
