#include "shim/launch/build_steps.h"

#include "shim/ask/failure.h"
#include "shim/base/cuda_names.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/load/arrivals.h"
#include "shim/shared/build_steps.h"

#include <cstdlib>
#include <sys/mman.h>

namespace cudashim::shim {
namespace {

// With more, the question would not fit.
constexpr size_t most_argument_bytes = 400 << 10;
constexpr size_t source_bytes = 32 << 10;

bool mentions_any(View text, View words) {
  while (!words.empty())
    if (contains(text, take_until(words, " ")))
      return true;
  return false;
}

bool links_cuda(View argument, View previous) {
  if (!argument.starts_with("-l") && previous != "-l")
    return false;
  argument.remove_prefix(previous == "-l" ? 0 : 2);
  char buffer[64];
  Text name(buffer, sizeof buffer);
  if (argument.starts_with(':'))
    argument.remove_prefix(1);
  else
    name << "lib";
  return is_cuda_library((name << argument).str());
}

bool hints_at_cuda(Scratch& scratch, const char* argument) {
  constexpr View hints =
      "cud CUD cublas cufft curand cusolver cusparse nccl nvrtc NvInfer ython torch";
  if (mentions_any(argument, hints))
    return true;
  if (!is_source_name(argument))
    return false;
  long file = sys(SYS_openat, AT_FDCWD, argument, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return false;
  Scratch::Temporary temporary(scratch);
  char* bytes = scratch.bytes(source_bytes);
  long size = sys(SYS_pread64, file, bytes, source_bytes, 0);
  sys(SYS_close, file);
  return size > 0 && mentions_any(View(bytes, size), hints);
}

// A configure script has hundreds of steps that fail, and few of them have to do with CUDA.
bool may_concern_cuda(Scratch& scratch, BuildStep step, char** argv) {
  if (step != BuildStep::linker && step != BuildStep::compiler)
    return true;
  for (char** argument = argv + 1; *argument; ++argument)
    if (**argument == '@' || links_cuda(*argument, argument[-1]) ||
        (step == BuildStep::compiler && hints_at_cuda(scratch, *argument)))
      return true;
  return false;
}

// nvcc and ld change their arguments in place. Null if there are too many, or without memory.
char** lasting_copy(char** argv) {
  size_t count = 0, bytes = 0;
  for (; argv[count]; ++count)
    bytes += View(argv[count]).size() + 1;
  if (bytes + count * sizeof "argument" > most_argument_bytes)
    return nullptr;
  long memory = sys(SYS_mmap, 0, (count + 1) * sizeof(char*) + bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory < 0)
    return nullptr;
  auto** copy = reinterpret_cast<char**>(memory);
  auto* next = reinterpret_cast<char*>(copy + count + 1);
  for (size_t at = 0; at < count; ++at) {
    size_t size = View(argv[at]).size() + 1;
    copy[at] = static_cast<char*>(__builtin_memcpy(next, argv[at], size));
    next += size;
  }
  return copy;
}

pid_t watched_process; // Its forks inherit the handler.

void tell_of_failure(int status, void* arguments) {
  auto** argv = static_cast<char**>(arguments);
  if ((status & 255) == 0 || process.pid != watched_process)
    return;
  Call call;
  BuildStep step = build_step_of(base_name(argv[0]));
  if (!may_concern_cuda(call.scratch, step, argv))
    return;
  Question question(call, "build");
  question.add("name", argv[0]).add("status", status & 255);
  for (char** argument = argv + 1; *argument; ++argument)
    question.add("argument", *argument);
  if (step == BuildStep::python)
    add_loaded_objects(question);
  log_answer(call, ask(call, question));
}

} // namespace

void watch_build_step(char** argv, bool is_job) {
  if (!process.session || !logs(Level::warn) || !argv || !argv[0])
    return;
  BuildStep step = build_step_of(base_name(argv[0]));
  bool watched = step != BuildStep::none && (step != BuildStep::python || is_job);
  for (char** argument = argv + 1; step == BuildStep::python && !watched && *argument; ++argument)
    watched = mentions_any(*argument, build_script_words);
  watched_process = process.pid;
  auto* register_handler = watched ? NEXT(on_exit) : nullptr;
  if (char** copy = register_handler ? lasting_copy(argv) : nullptr)
    register_handler(tell_of_failure, static_cast<void*>(copy));
}

} // namespace cudashim::shim
