// Puts a question to `cudashim`, which runs in a process of its own.
#pragma once

#include "shim/log/sink.h"

namespace cudashim::shim {

class Question {
public:
  // Begins with what every question carries: the process, its program and its settings.
  Question(Call& call, View kind);
  Question& add(View key, View value);
  Question& add(View key, long value);
  // Empty if it did not fit.
  View finish();

private:
  Text text_;
};

class Answer {
public:
  Answer() = default;
  explicit Answer(View fields) : fields_(fields) {}

  // Whether the helper answered at all.
  explicit operator bool() const { return !fields_.empty(); }

  // Calls visit(key, value) for each field. A value is followed by a NUL.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (View rest = fields_; !rest.empty();) {
      View value = take_until(rest, nul);
      View key = take_until(value, "=");
      visit(key, value);
    }
  }

  // The last value of `key`, or null.
  const char* find(View key) const;
  // Whether it names something to load or run.
  bool redirects() const { return find("use") || find("guide") || find("preload"); }

private:
  View fields_;
};

// True for a while after the helper hung, or was of another version.
bool helper_is_shunned();
// If the helper cannot answer, this says why, once.
Answer ask(Call& call, Question& question);

// The absolute path of libcudashim.so, as it was preloaded.
void append_own_path(Text& path);

} // namespace cudashim::shim
