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

class Events final : public nlohmann::json::json_sax_t {
public:
  explicit Events(const JsonReader& take) : take_(take) {}

  bool string(string_t& value) override { return tell(JsonType::text, value); }
  bool number_unsigned(number_unsigned_t value) override {
    return tell(JsonType::number, cat(value));
  }
  bool start_object(size_t) override {
    tell(JsonType::object, "");
    outer_sizes_.push_back(name_.size());
    return true;
  }
  bool key(string_t& key) override {
    name_.resize(outer_sizes_.back());
    name_.append(outer_sizes_.size() > 1 ? "." : "").append(key);
    return true;
  }
  bool end_object() override {
    name_.resize(outer_sizes_.back());
    outer_sizes_.pop_back();
    return true;
  }
  bool start_array(size_t) override { return true; }
  bool end_array() override { return true; }
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }

private:
  bool tell(JsonType type, std::string_view value) {
    take_(name_, type, value);
    return true;
  }

  const JsonReader& take_;
  std::string name_;
  std::vector<size_t> outer_sizes_; // Of the name, at the start of each object that is open.
};

} // namespace

bool read_json(std::string_view text, const JsonReader& take) {
  Events events(take);
  return nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &events);
}

struct JsonObject::Value {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
};

JsonObject::JsonObject() : value_(std::make_shared<Value>()) {}

JsonObject::JsonObject(const std::vector<std::pair<std::string, std::string>>& texts)
    : JsonObject() {
  for (const auto& [key, value] : texts)
    add(key, value);
}

JsonObject& JsonObject::add_if_any(const std::string& key, const std::string& value) {
  return value.empty() ? *this : add(key, value);
}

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

JsonObject& JsonObject::details_of(const Message& message) {
  for (const auto& [key, value] : message.details)
    value_->json["details"][key] = encodable(value);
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
