#include "tests/support/checks.h"

#include "base/arch.h"

#include <fcntl.h>
#include <stdexcept>
#include <sys/file.h>

namespace cudashim::test {
namespace {

using Sections = std::map<std::string, std::string>;
constexpr std::string_view heading = "== ";

bool is_in_name(char c) {
  return isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '-';
}

// Calls `length` at each `start` in the text. That many characters become `by`, unless it says 0.
std::string replace(const std::string& text, const std::string& start, const std::string& by,
                    const std::function<size_t(size_t)>& length) {
  if (start.empty())
    return text;
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(start); at != std::string::npos;
       at = text.find(start, std::max(done, at + 1)))
    if (size_t count = length(at); count > 0) {
      result += text.substr(done, at - done) + by;
      done = std::min(at + count, text.size());
    }
  return result + text.substr(done);
}

std::string replace_all(const std::string& text, const std::string& part, const std::string& by) {
  return replace(text, part, by, [&](size_t) { return part.size(); });
}

// Not inside a longer name, and not where the word is a placeholder's own name.
std::string replace_word(const std::string& text, const std::string& word, const std::string& by) {
  return replace(text, word, by, [&](size_t at) {
    char before = at > 0 ? text[at - 1] : ' ', after = text[at + word.size()];
    bool is_whole = !is_in_name(before) && !is_in_name(after) && !(before == '<' && after == '>');
    return is_whole ? word.size() : 0;
  });
}

// A host may be called "cuda", and a checkout "/src". The stored text goes through this function
// too, so that such a name changes both texts in the same way.
std::string without_machine_names(std::string text) {
  Replacements folders{{dir_name(built("bin")), "<build>"},
                       {dir_name(source("tests")), "<source>"}};
  // One of the two may be inside the other.
  if (folders[0].first.size() < folders[1].first.size())
    std::swap(folders[0], folders[1]);
  for (const auto& [folder, by] : folders)
    text = replace_word(text, folder, by);
  return replace_word(replace_all(text, CUDASHIM_TRIPLET, "<triplet>"), host_name(), "<host>");
}

std::string without_run_names(std::string text) {
  std::string box = real_path("/tmp") + "/cudashim-test-", prefix = "cudashim[";
  text = replace(text, box, "<box>", [&](size_t) { return box.size() + 6; });
  return replace(text, prefix, prefix + "<pid>", [&](size_t at) {
    size_t end = std::min(text.find_first_not_of("0123456789", at + prefix.size()), text.size());
    return end > at + prefix.size() ? end - at : 0;
  });
}

// Whole lines, none of which looks like a heading.
std::string as_section(const std::string& text) {
  std::string lines = text.empty() || text.ends_with('\n') ? text : text + '\n';
  return replace_all('\n' + lines, cat('\n', heading), cat("\n\\", heading)).substr(1);
}

Sections read_sections(const std::string& path) {
  Strings lines = split(read_file(path, 16 << 20).value_or(""), '\n');
  if (!lines.empty() && lines.back().empty())
    lines.pop_back();
  Sections sections;
  std::string name;
  for (const std::string& line : lines) {
    if (!line.starts_with(heading)) {
      sections[name] += line + '\n';
      continue;
    }
    name = line.substr(heading.size());
    if (!sections.emplace(name, "").second)
      throw std::runtime_error(cat(path, " has two sections called ", name));
  }
  return sections;
}

void write_section(const std::string& path, const std::string& name, const std::string& text) {
  // Tests run in parallel. The file is replaced at each write, so the lock is on its folder.
  Fd folder(open(dir_name(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || flock(folder.get(), LOCK_EX) != 0)
    throw std::runtime_error(cat("cannot lock the folder of ", path, ": ", error_text(errno)));
  Sections sections = read_sections(path);
  sections[name] = text;
  std::string content;
  for (const auto& [title, lines] : sections)
    content += cat(heading, title, '\n', lines);
  if (!write_file_atomically(path, content, 0644))
    throw std::runtime_error(cat("cannot write ", path, ": ", error_text(errno)));
}

} // namespace

std::string fields_mismatch(const Record& record,
                            const std::map<std::string, std::string>& expected) {
  std::string wrong;
  for (const auto& [name, value] : expected)
    if (record[name] != value)
      wrong += cat(name, " is \"", record[name], "\", not \"", value, "\"\n");
  if (wrong.empty())
    return "";
  wrong += "in the record:\n";
  for (const auto& [name, value] : record.fields)
    wrong += cat("  ", name, ": ", printable(value), '\n');
  return wrong;
}

GoldenFile GoldenFile::of_suite() {
  std::string program = base_name(real_path("/proc/self/exe"));
  return {source(cat("tests/golden/", program.substr(0, program.rfind("-tests")), ".txt")),
          value_of(current_environment(), "CUDASHIM_TEST_UPDATE_GOLDEN") == "1"};
}

std::string GoldenFile::mismatch(const std::string& name, const std::string& text,
                                 const Replacements& more) const {
  if (name.empty() || contains(name, "\n"))
    throw std::runtime_error("the name of a golden section must be one line: " + name);
  std::string actual = text;
  for (const auto& [part, by] : more)
    actual = replace_all(actual, part, by);
  actual = as_section(without_machine_names(without_run_names(actual)));

  Sections sections = read_sections(path);
  auto stored = sections.find(name);
  if (stored != sections.end() && without_machine_names(stored->second) == actual)
    return "";
  if (update) {
    write_section(path, name, actual);
    return "";
  }
  return cat("section \"", name, "\" of ", path,
             stored == sections.end() ? " is missing\n" : " has:\n" + stored->second,
             "but the text is:\n", actual,
             "If the text is right, run the test with CUDASHIM_TEST_UPDATE_GOLDEN=1.");
}

} // namespace cudashim::test
