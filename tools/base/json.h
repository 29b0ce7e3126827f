// Reads and writes JSON. It keeps nlohmann/json, which is slow to compile, within one file.
#pragma once

#include "base/message.h"

#include <functional>
#include <memory>

namespace cudashim {

// Members keep their order. Bytes that are not UTF-8 become \xNN.
class JsonObject {
public:
  JsonObject();
  explicit JsonObject(const std::vector<std::pair<std::string, std::string>>& texts);
  // An empty text adds no member.
  JsonObject& add_if_any(const std::string& key, const std::string& value);
  JsonObject& add(const std::string& key, const std::string& value);
  JsonObject& add(const std::string& key, long value);
  JsonObject& add(const std::string& key, const Strings& value);
  JsonObject& add(const std::string& key, const std::vector<JsonObject>& value);
  JsonObject& object(const std::string& key, const JsonObject& value);
  // Adds nothing if the message has none.
  JsonObject& details_of(const Message& message);
  JsonObject& flag(const std::string& key, bool value);
  // On one line, unless `indent` is given.
  std::string text(int indent = -1) const;

private:
  struct Value;
  std::shared_ptr<Value> value_;
};

enum class JsonType { text, number, object };
using JsonReader = std::function<void(std::string_view name, JsonType, std::string_view value)>;

// Calls `take` for each text and whole number, and at the start of each object, without building a
// document. The name is that of the members around the value, such as "package.name"; a list adds
// nothing to it. Returns whether all of `text` is JSON.
bool read_json(std::string_view text, const JsonReader& take);

} // namespace cudashim
