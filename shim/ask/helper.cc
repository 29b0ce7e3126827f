#include "shim/ask/helper.h"

#include "shim/ask/courier.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/log/record.h"
#include "shim/log/shared_state.h"
#include "shim/shared/protocol.h"

#include <sys/auxv.h>

namespace cudashim::shim {
namespace {

constexpr size_t question_limit = 768 << 10;
constexpr long default_timeout = 20;
constexpr long timeouts_shunned = 10;

// The helper is bin/cudashim beside the folder that the library really lies in.
const char* helper_path(Scratch& scratch) {
  Text path = scratch.text(2 * path_limit);
  char* link = scratch.bytes(path_limit);
  append_own_path(path);
  auto keep_folder = [&path] { path.cut(path.size() - base_name(path.str()).size()); };
  for (int hops = 0; hops < 40; ++hops) {
    long size = sys(SYS_readlinkat, AT_FDCWD, path.c_str(), link, path_limit);
    if (size <= 0)
      break;
    if (link[0] == '/')
      path.cut(0);
    keep_folder();
    path << View(link, size);
  }
  keep_folder();
  return (path << "../bin/cudashim").c_str();
}

long timeout_seconds() {
  long seconds = parse_number(plain_setting("CUDASHIM_HELPER_TIMEOUT"));
  return seconds > 0 && seconds <= longest_timeout ? seconds : default_timeout;
}

void complain(Call& call, const char* helper, const Reply& reply, bool other_version) {
  // Asking again soon would only cost the same wait, or get the same reply.
  if (SharedState* state = shared_state(); state && (reply.timed_out || other_version))
    state->helper_shunned_until_ms = now_ms() + timeouts_shunned * timeout_seconds() * 1000;
  if (!remember(hash("helper")))
    return;
  Record record(call, Level::error, "error", helper);
  record << "no explanation or redirect: the helper " << helper;
  if (reply.start_error)
    record << " cannot be started: " << Error{reply.start_error};
  else if (reply.other_namespace)
    record << " cannot be started: this process has a new PID namespace for its children";
  else if (reply.timed_out)
    record << " was silent for " << timeout_seconds() << " s (CUDASHIM_HELPER_TIMEOUT)";
  else if (reply.signal)
    record << " was killed by signal " << reply.signal;
  else if (other_version)
    record << " is not of this library's version, " CUDASHIM_VERSION "; install both together";
  else
    record << " gave no complete answer";
  record.send();
}

} // namespace

Question::Question(Call& call, View kind) : text_(call.scratch.text(question_limit)) {
  text_ << protocol::greeting << '\0';
  add("kind", kind).add("pid", owner_of(call)).add("program", program_path(call.scratch));
  add("start-folder", process.start_folder);
  add("invoked-as", view(reinterpret_cast<const char*>(getauxval(AT_EXECFN))));
  for (char** entry = process.settings; *entry; ++entry)
    add("setting", *entry);
}

Question& Question::add(View key, View value) {
  text_ << key << '=' << value << '\0';
  return *this;
}

Question& Question::add(View key, long value) {
  (text_ << key << '=').number(value) << '\0';
  return *this;
}

View Question::finish() {
  add("end", "");
  return text_.whole() ? text_.str() : "";
}

const char* Answer::find(View key) const {
  const char* found = nullptr;
  for_each([&](View name, View value) { found = name == key ? value.data() : found; });
  return found;
}

bool helper_is_shunned() {
  SharedState* state = shared_state();
  return !state || (state->helper_shunned_until_ms && now_ms() < state->helper_shunned_until_ms);
}

Answer ask(Call& call, Question& question) {
  if (helper_is_shunned())
    return {};
  const char* helper = helper_path(call.scratch);
  Reply reply = exchange(call, helper, question.finish(), timeout_seconds() * 1000);
  View fields = reply.text;
  View greeting = take_until(fields, nul);
  if (greeting == protocol::greeting && reply.text.ends_with(View("\0end=\0", 6)))
    return Answer(fields);
  complain(call, helper, reply,
           greeting != protocol::greeting && after(greeting.data(), "cudashim="));
  return {};
}

void append_own_path(Text& path) {
  const link_map* own = own_link_map();
  append_absolute(path, own ? own->l_name : "");
}

} // namespace cudashim::shim
