// An adapter passes each argument on in the form that the target takes, and writes each output in
// the form that the caller knows. It makes up no value: what the target cannot give, and what does
// not follow from a table in known.cc, is an obstacle.
//
// The planner pairs the old parameters with the new ones. Each pair is passed as it is, or adds
// steps before or after the call. A parameter that only one side has needs a row in known.cc.
#include "abi/draft.h"
#include "abi/known.h"

namespace cudashim::abi {
namespace {

bool is_all_in_slots(const Type& function) {
  return function.members.size() <= adapt::passed_slots &&
         ranges::all_of(function.members,
                        [](const Member& parameter) { return takes_one_slot(*parameter.type); });
}

const Type& without_pointers(const Type& type) {
  const Type* inner = &type;
  while (inner->kind == Kind::pointer)
    inner = inner->element;
  return *inner;
}

bool is_handle_in_both(const Type& built, const Type& offered) {
  if (built.kind != Kind::pointer || offered.kind != Kind::pointer)
    return built.name == offered.name && is_handle(built.name);
  return is_handle_in_both(*built.element, *offered.element);
}

class AdapterPlanner : Draft {
public:
  explicit AdapterPlanner(const Draft& draft) : Draft(draft) {}

  Adapter plan() {
    adapter.obstacle = crossing.differences.between(*built.element, *offered.element, Flow::out);
    if (adapter.obstacle.empty())
      adapter.obstacle = pair_parameters();
    if (adapter.obstacle.empty() && !adapter.notes.empty())
      adapter.obstacle = assemble();
    return std::move(adapter);
  }

private:
  // These return the obstacle, or "".

  std::string pair_parameters() {
    const auto &olds = built.members, &news = offered.members;
    bool same_count = olds.size() == news.size();
    if (!same_count)
      adapter.notes.push_back(count_difference(built, offered));
    for (size_t from = 0, to = 0; from < olds.size() || to < news.size();) {
      if (!same_count && from < olds.size() && (drop(from) || is_gathered(olds[from])))
        ++from;
      else if (!same_count && to < news.size() && add(to))
        ++to;
      else if (from == olds.size() || to == news.size())
        return count_difference(built, offered);
      else if (std::string obstacle = pass(from++, to++); !obstacle.empty())
        return same_count || olds[from - 1].name == news[to - 1].name
                   ? obstacle
                   : count_difference(built, offered);
    }
    return "";
  }

  std::string pass(size_t from, size_t to) {
    const Member &old = built.members[from], &now = offered.members[to];
    // Two parameters of one type can trade places, and only their names show it.
    if (old.name != now.name && !is_digit(old.name[0]) && offered.find(old.name) &&
        !has_misnamed_parameters(stem_))
      return phrase("the argument {} moved", old.name);
    if (fail_on_null(from, to))
      return "";
    std::string difference = difference_of(*old.type, *now.type);
    // A value that the comparison has excused is refused too, since that leaves a record.
    bool is_guarded = old.type != now.type && !is_written_by_library(built.name, *old.type) &&
                      refuse_removed_values(*this, from, to);
    if (difference.empty() || is_guarded || is_handle_in_both(*old.type, *now.type)) {
      unchanged_.emplace_back(from, to);
      return "";
    }
    if (without_pointers(*old.type).kind < Kind::enumeration)
      difference = cat(old.name, ": ", difference);
    adapter.notes.push_back(difference);
    return convert_struct(*this, from, to, difference) || add_tag(from, to) ? "" : difference;
  }

  std::string difference_of(const Type& old, const Type& now) {
    if (!is_written_by_library(built.name, old))
      return crossing.differences.between(old, now, Flow::in);
    bool are_pointers = old.kind == Kind::pointer && now.kind == Kind::pointer;
    return crossing.differences.between(are_pointers ? *old.element : old,
                                        are_pointers ? *now.element : now, Flow::out);
  }

  std::string assemble() {
    if (!is_all_in_slots(built) || !is_all_in_slots(offered) ||
        built.element->kind != Kind::enumeration || scratch_used > adapt::scratch_size)
      return adapter.notes[0];
    Steps& steps = adapter.steps = before;
    for (auto [from, to] : unchanged_)
      steps.push_back(step(Op::copy, place(Space::passed, to), place(Space::given, from), 8));
    steps.push_back({Op::call});
    append(steps, always);
    if (!after.empty()) {
      append(steps, {if_failed(), {Op::finish}});
      append(steps, may_fail);
      append(steps, after);
    }
    steps.push_back({Op::finish});
    return "";
  }

  // These return whether they could serve the parameter.

  bool add(size_t to) {
    const Member& parameter = offered.members[to];
    if (built.find(parameter.name))
      return false;
    Place passed = place(Space::passed, to);
    if (is_callers_release(stem_, parameter.name)) {
      before.push_back(set(passed, crossing.caller.major * 1000 + crossing.caller.minor * 10));
      adapter.notes[0] =
          phrase("it asks for the driver's functions of {}", to_string(crossing.caller));
      return true;
    }
    if (const UnseenOutput* row = unseen_output(stem_, parameter.name))
      return make_room(*row, passed, parameter.type->element->size);
    return zero_keeps_meaning(stem_, parameter.name) || gather(parameter, passed);
  }

  bool make_room(const UnseenOutput& row, Place passed, size_t size) {
    const Member* count = row.counted_by.empty() ? nullptr : built.find(row.counted_by);
    const Member* no_memory = built.element->find("cudaErrorMemoryAllocation");
    if (!row.counted_by.empty() && (!count || count->type->name != "*u64" || !no_memory))
      return false;
    if (const Member* partner = built.find(row.goes_with))
      before.push_back(test(Op::unless, given(*partner), 8, 0));
    else if (!row.goes_with.empty())
      return true;
    before.push_back(count ? step(Op::allocate, passed, pointee(*count), size, no_memory->value)
                           : step(Op::address, passed, reserve(size), 0));
    return true;
  }

  bool is_gathered(const Member& parameter) const {
    const GatheredOutput* row = gathered_output(stem_, parameter.name);
    return row && offered.find(row->into);
  }

  // The struct starts with the caller's values, so an output that the target leaves alone keeps
  // its value.
  bool gather(const Member& parameter, Place passed) {
    const Type* record = parameter.type->element;
    std::optional<Place> ours;
    for (const Member& old : built.members) {
      const GatheredOutput* row = gathered_output(stem_, old.name);
      if (!row || row->into != parameter.name)
        continue;
      const Member* field = record->find(row->field);
      if (!field ||
          !crossing.differences.between(*old.type->element, *field->type, Flow::out).empty())
        return false;
      if (!ours) {
        ours = reserve(record->size);
        append(before,
               {step(Op::clear, *ours, {}, record->size), step(Op::address, passed, *ours, 0)});
      }
      before.push_back(step(Op::copy, *ours + field->value, pointee(old), field->type->size));
      always.push_back(step(Op::copy, pointee(old), *ours + field->value, field->type->size));
    }
    return ours.has_value();
  }

  bool drop(size_t from) {
    const Member& parameter = built.members[from];
    const LostParameter* lost =
        offered.find(parameter.name) ? nullptr : lost_parameter(stem_, parameter.name);
    if (!lost || !lost->cleared)
      return lost != nullptr;
    Steps& steps = lost->only_on_failure ? always : before;
    if (lost->only_on_failure)
      steps.push_back(if_failed());
    else if (const Member* room = built.find(lost->room_in))
      steps.push_back(test(Op::unless, given(*room), room->type->size, 0));
    steps.push_back(step(Op::clear, pointee(parameter), {}, lost->cleared, lost->empty_byte));
    adapter.notes.push_back(phrase("{} is left empty", parameter.name));
    return true;
  }

  // The caller's release failed, and wrote nothing, where the target answers with a null pointer.
  bool fail_on_null(size_t from, size_t to) {
    const NullAnswer* row = null_answer(stem_, built.members[from].name);
    const Member* status = row ? built.element->find(row->status) : nullptr;
    if (!status || built.find(row->came_with) || !offered.find(row->came_with))
      return false;
    Place answer = reserve(8);
    append(before,
           {step(Op::clear, answer, {}, 8), test(Op::unless, place(Space::given, from), 8, 0),
            step(Op::address, place(Space::passed, to), answer, 0)});
    append(may_fail, {test(Op::when, answer, 8, 0), fail(status->value)});
    after.push_back(step(Op::copy, place(Space::pointee, from), answer, 8));
    return true;
  }

  bool add_tag(size_t from, size_t to) {
    const Type &old = *built.members[from].type, &now = *offered.members[to].type;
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
    Place source = place(Space::given, from), passed = place(Space::passed, to);
    append(before, {step(Op::copy, passed + number->offset, source, old.size),
                    set(passed + tag->offset, usual->value),
                    test(Op::when, source, old.size, row->special_number),
                    set(passed + tag->offset, special->value)});
    return true;
  }

  std::string_view stem_ = without_version(built.name).first;
  std::vector<std::pair<size_t, size_t>> unchanged_;
};

} // namespace

Adapter plan_adapter(const Type& built, const Type& offered, const Crossing& crossing) {
  // The common case: at most the status enum differs.
  if (built.members == offered.members)
    return {crossing.differences.between(*built.element, *offered.element, Flow::out)};
  return AdapterPlanner({built, offered, crossing}).plan();
}

Adapter plan_retired(const Type& built, const Retired& row) {
  const Member* status = built.element->find(row.status);
  if (!status)
    return {phrase("removed by {}", to_string(row.since))};
  Place unused = place(Space::scratch, 0);
  return {.steps = {step(Op::address, place(Space::passed, 0), unused, 0),
                    {Op::call},
                    test(Op::when, place(Space::result, 0), 4, 0),
                    fail(status->value),
                    {Op::finish}},
          .answers_itself = true,
          .notes = {phrase("returns {}, as its own library does on a driver for {} or later",
                           row.status, to_string(row.since))}};
}

Adapter plan_address_as_handle() {
  return {.steps = {step(Op::copy, place(Space::pointee, 0), place(Space::given, 1), 8),
                    set(place(Space::result, 0), 0),
                    {Op::finish}},
          .answers_itself = true,
          .notes = {"gives the kernel's address as its handle"}};
}

} // namespace cudashim::abi
