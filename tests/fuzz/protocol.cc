#include "helper/protocol.h"

#include "shim/shared/protocol.h"
#include "shim_side.h"
#include "targets.h"

namespace cudashim::fuzz {

bool check_protocol(std::string_view bytes) {
  if (Question::parse(bytes))
    PROPERTY(bytes.starts_with(protocol::greeting) && bytes.ends_with({"\0end=\0", 6}));

  // Whatever fields the shim reads and writes again, the tool must read as the same fields.
  Fields fields = read_as_shim(std::string(bytes));
  Fields framed = read_as_shim(protocol::greeting);
  framed.insert(framed.end(), fields.begin(), fields.end());
  framed.emplace_back("end", "");
  std::string written = write_as_shim(framed, 1 << 16);
  if (written.empty())
    return false;
  PROPERTY(write_as_shim(framed, written.size()).empty());
  PROPERTY(write_as_shim(framed, written.size() + 1) == written);
  PROPERTY(read_as_shim(written) == framed);
  PROPERTY(!Question::parse({written.data(), written.size() - 1}));

  std::optional<Question> question = Question::parse(written);
  PROPERTY(question.has_value());
  std::string key = fields.empty() ? "kind" : fields.back().first;
  Strings values;
  for (const auto& [name, value] : framed)
    if (name == key)
      values.push_back(value);
  PROPERTY(question->all(key) == values);
  PROPERTY(question->get(key) == (values.empty() ? "" : values.front()));
  PROPERTY(question->number(key) == parse_number(question->get(key)).value_or(0));
  return !fields.empty();
}

} // namespace cudashim::fuzz
