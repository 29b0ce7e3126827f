// Writes JSON. It keeps nlohmann/json, which is slow to compile, within one file.
#pragma once

#include "base/strings.h"

#include <memory>

namespace cudashim {

// Members keep their order. Bytes that are not UTF-8 become \xNN.
class JsonObject {
public:
  JsonObject();
  JsonObject& add(const std::string& key, const std::string& value);
  JsonObject& add(const std::string& key, long value);
  JsonObject& add(const std::string& key, const Strings& value);
  JsonObject& add(const std::string& key, const std::vector<JsonObject>& value);
  JsonObject& object(const std::string& key, const JsonObject& value);
  JsonObject& flag(const std::string& key, bool value);
  // On one line, unless `indent` is given.
  std::string text(int indent = -1) const;

private:
  struct Value;
  std::shared_ptr<Value> value_;
};

} // namespace cudashim
