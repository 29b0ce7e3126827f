#include "shim_side.h"

#include "shim/ask/helper.h"
#include "targets.h"

namespace cudashim::fuzz {

Fields read_as_shim(std::string_view answer) {
  Fields fields;
  shim::Answer(answer).for_each([&](shim::View key, shim::View value) {
    // The shim uses a value as a C string.
    PROPERTY(value.empty() || shim::View(value.data()) == value);
    long number = shim::parse_number(value);
    PROPERTY(number == 0 || value.ends_with(std::to_string(number)));
    fields.emplace_back(key, value);
  });
  return fields;
}

std::string write_as_shim(const Fields& fields, size_t capacity) {
  std::vector<char> memory(capacity);
  shim::Text text(memory.data(), capacity);
  for (const auto& [key, value] : fields)
    text << shim::View(key) << '=' << shim::View(value) << '\0';
  PROPERTY(text.size() == 0 || text.size() < capacity);
  return text.whole() ? std::string(text.str()) : "";
}

} // namespace cudashim::fuzz
