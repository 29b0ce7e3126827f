// The records that the shim writes itself: traces, its own troubles, and failures that no helper
// explained. The helper sends its records ready-made.
#pragma once

#include "shim/log/sink.h"
#include "shim/shared/logging.h"

namespace cudashim::shim {

struct Error {
  long number;
};

class Record {
public:
  Record(Call& call, Level level, View event, View name);

  // These add to the message.
  Record& operator<<(View text);
  Record& operator<<(long number);
  Record& operator<<(Error error);

  // These appear in JSON only.
  Record& field(View key, View value);
  Record& field(View key, long value);
  // Also ends the message with the arguments, quoted for a shell.
  Record& arguments(char* const* list);

  View finish();
  // Does nothing if the level is not logged.
  void send();

private:
  Call& call_;
  Scratch::Temporary temporary_;
  Level level_;
  Text line_, message_;
};

} // namespace cudashim::shim
