#include "abi/layout.h"

#include <algorithm>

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

} // namespace

Fields flatten(const Type& record) {
  Fields fields;
  add_fields({.type = &record}, fields);
  return fields;
}

const Field* find_field(const Fields& fields, std::string_view path) {
  for (const Field& field : fields)
    if (field.path == path)
      return &field;
  return nullptr;
}

bool lies_in_reserved(const Field& field, const Fields& fields) {
  size_t covered = field.offset;
  for (const Field& padding : fields)
    if (padding.reserved && padding.offset <= covered)
      covered = std::max(covered, padding.offset + padding.type->size);
  return covered >= field.offset + field.type->size;
}

} // namespace cudashim::abi
