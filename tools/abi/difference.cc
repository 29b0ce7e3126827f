// Walks two types side by side, and stops at the first difference that matters. What matters
// depends on who writes the data: a lost enumerator does no harm where only the library writes.
#include "abi/difference.h"

#include "abi/known.h"

#include <set>

namespace cudashim::abi {
namespace {

// The whole name counts: reservedSharedMemPerBlock holds data.
bool is_reserved(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  return name == "reserved" || name == "cudaReserved" || name == "pad" || name == "padding" ||
         name == "internal_padding" || name == "unused";
}

void add_fields(const Field& outer, Fields& fields) {
  for (const Member& member : outer.type->members) {
    bool needs_dot = !outer.path.empty() && !member.name.empty();
    Field field{cat(outer.path, needs_dot ? "." : "", member.name), outer.offset + member.value,
                member.type, outer.reserved || is_reserved(member.name),
                outer.in_union || outer.type->is_union};
    if (member.type->kind == Kind::record)
      add_fields(field, fields);
    else
      fields.push_back(std::move(field));
  }
}

// Whether every byte of `field` lies in the reserved ones of `fields`.
bool lies_in_reserved(const Field& field, const Fields& fields) {
  size_t covered = field.offset;
  for (const Field& padding : fields)
    if (padding.reserved && padding.offset <= covered)
      covered = std::max(covered, padding.offset + padding.type->size);
  return covered >= field.offset + field.type->size;
}

bool is_placeholder(const Member& enumerator) {
  return contains(enumerator.name, "Reserved") || contains(enumerator.name, "RESERVED") ||
         enumerator.name.ends_with("_FORCE_INT");
}

// An end marker grows with its enum and is never passed. The name alone does not tell:
// CUDNN_REDUCE_TENSOR_MAX is an operation, in the middle of its enum.
bool is_end_marker(const Member& enumerator, const Type& type) {
  constexpr std::string_view endings[] = {"Max",     "Count", "_MAX",      "_COUNT",
                                          "_COUNTS", "_END",  "_UNDEFINED"};
  auto ends_name = [&](std::string_view ending) { return enumerator.name.ends_with(ending); };
  auto is_higher = [&](const Member& other) {
    return other.value > enumerator.value && !is_placeholder(other);
  };
  bool is_count = enumerator.name == "CU_FILE_IO_MAX_ERROR" ||
                  matches("ncclNum*", enumerator.name) ||
                  matches("CUPTI_CB*_SIZE", enumerator.name);
  return (is_count || ranges::any_of(endings, ends_name)) &&
         ranges::none_of(type.members, is_higher);
}

} // namespace

Fields flatten(const Type& record) {
  Fields fields;
  add_fields({.type = &record}, fields);
  return fields;
}

const Field* find_field(const Fields& fields, std::string_view path) {
  return first_with(fields, &Field::path, path);
}

EnumChange compare_enums(const Type& built, const Type& offered) {
  if (&built == &offered)
    return {.kept = built.members.size()};
  std::unordered_map<std::string_view, const Member*> by_name;
  for (const Member& enumerator : offered.members)
    by_name.emplace(enumerator.name, &enumerator);

  EnumChange change;
  std::set<int64_t> settled;
  std::vector<Member> missing;
  for (const Member& old : built.members) {
    auto found = by_name.find(by_name.contains(old.name) ? old.name : successor(old.name));
    const Member* now = found == by_name.end() ? nullptr : found->second;
    if (now && now->value == old.value)
      settled.insert(old.value);
    else if (is_placeholder(old) ||
             (now && is_end_marker(old, built) && is_end_marker(*now, offered)))
      continue;
    else if (!now)
      missing.push_back(old);
    else if (change.renumbered.empty())
      change.renumbered =
          phrase("{} was renumbered from {} to {}", old.name, old.value, now->value);
  }
  change.kept = settled.size();
  for (const Member& old : missing)
    if (settled.insert(old.value).second)
      change.removed.push_back(old);
  return change;
}

const Member* heir_of(const Member& removed, const Type& offered) {
  for (const Member& enumerator : offered.members)
    if (enumerator.value == removed.value && !is_placeholder(enumerator) &&
        !is_end_marker(enumerator, offered))
      return &enumerator;
  return nullptr;
}

std::string count_difference(const Type& built, const Type& offered) {
  return phrase("takes {}, not {}", counted(offered.members.size(), "argument"),
                built.members.size());
}

Differences Differences::but_for(const Type& guarded) const {
  Differences copy;
  copy.facts_ = facts_;
  copy.first_ = first_;
  copy.guarded_ = &guarded;
  return copy;
}

bool Differences::is_later_addition(const Type& owner, std::string_view name) const {
  const Type* first = facts_ ? facts_->type(owner.name, first_) : nullptr;
  if (!first || first->size != owner.size)
    return false;
  return owner.kind == Kind::record ? !find_field(flatten(*first), name) : !first->find(name);
}

const std::string& Differences::between(const Type& built, const Type& offered, Flow flow) {
  static const std::string none;
  if (&built == &offered)
    return none;
  auto [entry, is_new] = found_.try_emplace({&built, &offered, flow});
  if (is_new)
    entry->second = find(built, offered, flow);
  return entry->second;
}

std::string Differences::find(const Type& built, const Type& offered, Flow flow) {
  // NCCL reads as much of its config as the caller's `size` and `version` say, and has defaults for
  // the rest. Flow::out lets the new fields pass.
  if (matches("ncclConfig_v*", built.name) && offered.kind == Kind::record &&
      built.size <= offered.size)
    return of_records(built, offered, Flow::out);
  bool is_named = built.kind == Kind::record || built.kind == Kind::enumeration;
  if (built.kind == offered.kind && built.size != offered.size && is_named)
    return phrase("{} {} from {} to {} bytes", built.name,
                  built.size < offered.size ? "grew" : "shrank", built.size, offered.size);
  if (built.kind != offered.kind || built.size != offered.size ||
      (built.kind == Kind::bits && built.name != offered.name))
    return phrase("{} became {}", built.name, offered.name);

  switch (built.kind) {
  case Kind::pointer:
    return between(*built.element, *offered.element,
                   built.points_to_const && offered.points_to_const ? flow : Flow::both);
  case Kind::array:
    return between(*built.element, *offered.element, flow);
  case Kind::enumeration:
    return of_enums(built, offered, flow);
  case Kind::record:
    return of_records(built, offered, flow);
  case Kind::function:
    return of_callbacks(built, offered);
  default:
    return "";
  }
}

std::string Differences::of_enums(const Type& built, const Type& offered, Flow flow) const {
  EnumChange change = compare_enums(built, offered);
  if (!change.renumbered.empty())
    return change.renumbered;
  for (const Member& removed : change.removed) {
    if (&built == guarded_)
      continue;
    if (flow != Flow::out && !is_later_addition(built, removed.name))
      return built.name == offered.name || change.kept > 0
                 ? phrase("{} lost {}", built.name, removed.name)
                 : phrase("{} became {}", built.name, offered.name);
    if (const Member* heir = heir_of(removed, offered))
      return phrase("the value of {} now means {}", removed.name, heir->name);
  }
  return "";
}

std::string Differences::of_records(const Type& built, const Type& offered, Flow flow) {
  Fields old_fields = flatten(built), new_fields = flatten(offered);
  for (const Field& old : old_fields) {
    if (old.reserved)
      continue;
    const Field* now = find_field(new_fields, old.path);
    if (!now && ((old.in_union && is_chosen_by_id(built.name)) ||
                 ((old.in_union || flow == Flow::out) && is_later_addition(built, old.path))))
      continue;
    if (!now)
      return phrase("{} lost {}", built.name, old.path);
    if (now->offset != old.offset)
      return phrase("{} moved {} from byte {} to {}", built.name, old.path, old.offset,
                    now->offset);
    if (const std::string& inner = between(*old.type, *now->type, flow); !inner.empty())
      return cat(built.name, '.', old.path, ": ", inner);
  }
  // A union's new member is read only when the caller asks for it. A new field in the gap between
  // two others would be read from bytes that the caller never set.
  for (const Field& now : new_fields)
    if (flow != Flow::out && !now.reserved && !now.in_union && !find_field(old_fields, now.path) &&
        !lies_in_reserved(now, old_fields))
      return phrase("{} gained {}", built.name, now.path);
  return "";
}

std::string Differences::of_callbacks(const Type& built, const Type& offered) {
  if (built.members.size() != offered.members.size())
    return phrase("the callback {}", count_difference(built, offered));
  for (size_t at = 0; at < built.members.size(); ++at)
    if (const std::string& inner =
            between(*built.members[at].type, *offered.members[at].type, Flow::out);
        !inner.empty())
      return inner;
  return between(*built.element, *offered.element, Flow::in);
}

} // namespace cudashim::abi
