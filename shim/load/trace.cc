#include "shim/base/cuda_names.h"
#include "shim/base/objects.h"
#include "shim/base/process.h"
#include "shim/load/load.h"
#include "shim/log/record.h"

namespace cudashim::shim {
namespace {

// A NUL follows `target`.
void log_load(Call& call, View name, View target, View requester) {
  Record record(call, Level::trace, "load", name);
  record.field("requester", requester).field("target", target);
  struct stat status {};
  if (is_cuda_library(base_name(target)) &&
      sys(SYS_newfstatat, AT_FDCWD, target.data(), &status, 0) == 0)
    record.field("target_size", status.st_size);
  (record << base_name(requester) << " loads " << name << " from " << target).send();
}

} // namespace

uint64_t count_loads() {
  uint64_t count = 0;
  for_each_object([&count](const dl_phdr_info& object) {
    count = object.dlpi_adds;
    return true;
  });
  return count;
}

void trace_load(Call& call, const Load& load, void* handle, uint64_t loads_before) {
  const auto* opened = static_cast<const link_map*>(handle);
  const char* path = *opened->l_name ? opened->l_name : program_path(call.scratch);
  log_load(call, load.name, path, path_holding(call.scratch, load.caller));

  // New dependencies follow the opened object. They are copied out, to be logged without the lock.
  Text followers = call.scratch.text(64 * path_limit);
  uint64_t after_it = 0, loads_now = 0;
  bool reached = false;
  for_each_object([&](const dl_phdr_info& object) {
    if (reached)
      followers << object.dlpi_name << '\0';
    after_it += reached;
    reached = reached || object.dlpi_name == opened->l_name;
    loads_now = object.dlpi_adds;
    return false;
  });
  if (after_it >= loads_now - loads_before)
    return; // It was loaded before, so what follows it is not this call's doing.
  for (View rest = followers.str(); !rest.empty();) {
    View follower = take_until(rest, nul);
    log_load(call, base_name(follower), follower, path);
  }
}

} // namespace cudashim::shim
