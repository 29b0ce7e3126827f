// Which kinds of record or callback a program asks for is a number at run time. So a function
// counts as changed if any type that it can hand out differs. A type that only one of two releases
// has is no difference: the program cannot ask for it, or the target refuses to give it.
#include "abi/handed_out.h"

namespace cudashim::abi {
namespace {

// The types of one kind of data, as globs. maintain/abi/cudashim_facts/traces.py makes them.
struct Data {
  std::string_view types, what;
};
constexpr Data records{"CUPTI_ACTIVITY_KIND_*", "its records"};
constexpr Data ids{"CUpti_*_trace_cbid.* CUpti_CallbackId*", "the ids of calls"};
constexpr Data callbacks{"CUpti_CallbackData CUpti_*ResourceData CUpti_SynchronizeData "
                         "CUpti_GraphData CUpti_NvtxData CUpti_StateData *_params",
                         "the data of its callbacks"};

constexpr std::pair<std::string_view, Data> handouts[] = {
    {"cuptiActivityGetNextRecord*", records},
    {"cuptiActivityGetNextRecord*", ids},
    {"cuptiActivityRegisterCallbacks*", records},
    {"cuptiActivityRegisterCallbacks*", ids},
    {"cuptiActivityEnable*Api*", ids},
    {"cuptiSubscribe*", callbacks},
    {"cuptiSubscribe*", ids},
    {"cuptiEnableCallback", ids},
    {"cuptiGetCallback*", ids},
};

// The facts hold the record of a kind as a struct with that one field. Users know the record's
// name.
const Type* without_kind(const Type* type) {
  return matches(records.types, type->name) ? type->members.at(0).type : type;
}

} // namespace

std::string HandedOut::change(std::string_view function) {
  for (const auto& [functions, data] : handouts) {
    if (!matches(functions, function))
      continue;
    auto [entry, is_new] = found_.try_emplace(data.types);
    if (is_new)
      entry->second = first_difference(data.types);
    if (!entry->second.empty())
      return phrase("{} changed: {}", data.what, entry->second);
  }
  return "";
}

std::string HandedOut::first_difference(std::string_view types) {
  std::vector<std::string_view> names;
  for (const std::string& glob : split(types, ' '))
    append(names, facts_.types(glob));
  // The program's last release goes first. What differs there is likely to differ for all.
  for (Release built : Releases(built_.rbegin(), built_.rend()))
    for (Release offered : offered_)
      for (std::string_view name : names) {
        const Type *old = facts_.type(name, built), *now = facts_.type(name, offered);
        if (!old || !now || old == now)
          continue;
        const std::string& found =
            differences_.between(*without_kind(old), *without_kind(now), Flow::out);
        if (!found.empty())
          return found;
      }
  return "";
}

} // namespace cudashim::abi
