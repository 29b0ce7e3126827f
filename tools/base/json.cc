#include "base/json.h"

#include <nlohmann/json.hpp>

namespace cudashim {
namespace {

// JSON has escapes for the ASCII control characters, so only the other bytes need ours.
std::string encodable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    bool ascii = (text[0] & 0x80) == 0;
    size_t size = ranges::find_if(text, [ascii](char c) { return ((c & 0x80) == 0) != ascii; }) -
                  text.begin();
    result += ascii ? std::string(text.substr(0, size)) : printable(text.substr(0, size));
    text.remove_prefix(size);
  }
  return result;
}

} // namespace

struct JsonObject::Value {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
};

JsonObject::JsonObject() : value_(std::make_shared<Value>()) {}

JsonObject& JsonObject::add(const std::string& key, const std::string& value) {
  value_->json[key] = encodable(value);
  return *this;
}

JsonObject& JsonObject::add(const std::string& key, long value) {
  value_->json[key] = value;
  return *this;
}

JsonObject& JsonObject::add(const std::string& key, const Strings& value) {
  auto& list = value_->json[key] = nlohmann::ordered_json::array();
  for (const std::string& item : value)
    list.push_back(encodable(item));
  return *this;
}

JsonObject& JsonObject::add(const std::string& key, const std::vector<JsonObject>& value) {
  auto& list = value_->json[key] = nlohmann::ordered_json::array();
  for (const JsonObject& item : value)
    list.push_back(item.value_->json);
  return *this;
}

JsonObject& JsonObject::object(const std::string& key, const JsonObject& value) {
  value_->json[key] = value.value_->json;
  return *this;
}

JsonObject& JsonObject::flag(const std::string& key, bool value) {
  value_->json[key] = value;
  return *this;
}

std::string JsonObject::text(int indent) const {
  return value_->json.dump(indent);
}

} // namespace cudashim
