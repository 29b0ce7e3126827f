#include "shim/ask/failure.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/load/arrivals.h"
#include "shim/load/caller.h"
#include "shim/load/load.h"
#include "shim/load/old_loader.h"
#include "shim/log/shared_state.h"

namespace cudashim::shim {
namespace {

void* real_function(bool has_namespace) {
  return has_namespace ? reinterpret_cast<void*>(NEXT(dlmopen))
                       : reinterpret_cast<void*>(NEXT(dlopen));
}

// Such a library binds to libc's functions, past the hooks.
void log_deep_binding(Call& call, const Load& load) {
  Level level = process.session ? Level::info : Level::debug;
  if (!logs(level) || !remember(hash(load.name, RTLD_DEEPBIND)))
    return;
  Record record(call, level, "unobserved", load.name);
  (record << "cudashim cannot see into " << load.name << ": it was opened with RTLD_DEEPBIND")
      .send();
}

void* observe(const Load& load) {
  Call call;
  unsigned count_before = prepare_old_loader(load);
  uint64_t loads_before = logs(Level::trace) ? count_loads() : 0;
  void* handle = open_for_real(load);
  if (handle) {
    note_opened(load);
  } else {
    check_for_leftovers(count_before);
    handle = explain_and_repair(call, load);
  }
  if (handle && logs(Level::trace))
    trace_load(call, load, handle, loads_before);
  if (handle && (load.mode & RTLD_DEEPBIND))
    log_deep_binding(call, load);
  report_arrivals(call, load, static_cast<const link_map*>(handle));
  return handle;
}

void* observed_dlopen(const char* name, int mode, long, const void* ret_instruction) {
  return observe(
      {name, mode, false, LM_ID_BASE, __builtin_return_address(0), ret_instruction, errno});
}

void* observed_dlmopen(Lmid_t name_space, const char* name, int mode, const void* ret_instruction) {
  return observe(
      {name, mode, true, name_space, __builtin_return_address(0), ret_instruction, errno});
}

// Before glibc 2.34 a program that never loaded libdl has no dlopen, yet may find the hook.
void* no_dlopen() {
  return nullptr;
}

struct Route {
  void* function;
  const void* ret_instruction;
};

} // namespace

// Called by entry.S. A call may always be passed straight on; the shim then does not see its
// result.
extern "C" Route cudashim_route_load(const char* first, const char* second, bool has_namespace,
                                     const void* caller) {
  const char* name = has_namespace ? second : first;
  Route unobserved{real_function(has_namespace), nullptr};
  if (!unobserved.function)
    return {reinterpret_cast<void*>(no_dlopen), nullptr};
  if (!active())
    return unobserved;
  if (!name || (!logs(Level::warn) && !process.redirects))
    return unobserved;
  const void* ret_instruction = depends_on_caller(name) ? find_ret_instruction(caller) : nullptr;
  if (depends_on_caller(name) && !ret_instruction && !searches_as_shim_does(caller, name))
    return unobserved;
  return {has_namespace ? reinterpret_cast<void*>(observed_dlmopen)
                        : reinterpret_cast<void*>(observed_dlopen),
          ret_instruction};
}

void* open_for_real(const Load& load) {
  errno = load.errno_before;
  if (!load.ret_instruction)
    return load.has_namespace ? NEXT(dlmopen)(load.name_space, load.name, load.mode)
                              : NEXT(dlopen)(load.name, load.mode);
  long name = reinterpret_cast<long>(load.name);
  return load.has_namespace
             ? cudashim_call_from(load.name_space, name, load.mode, real_function(true),
                                  load.ret_instruction)
             : cudashim_call_from(name, load.mode, 0, real_function(false), load.ret_instruction);
}

} // namespace cudashim::shim
