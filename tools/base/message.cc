#include "base/message.h"

namespace cudashim {

void Message::fill(std::string_view pattern, std::initializer_list<Message> values) {
  for (const Message& value : values) {
    size_t open = pattern.find('{'), close = pattern.find('}', open);
    if (close > open + 1)
      details.emplace(pattern.substr(open + 1, close - open - 1), value.text);
    details.insert(value.details.begin(), value.details.end());
    text += phrase("{}{}", pattern.substr(0, open), value.text);
    pattern.remove_prefix(close + 1);
  }
  text += pattern;
}

Message& Message::add(const Message& more) {
  return more.empty() ? *this : *this = empty() ? more : Message("{}; {}", *this, more);
}

} // namespace cudashim
