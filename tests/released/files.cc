// The rules files and logs of earlier releases mean what they meant.
#include "tests/released/release.h"

#include <nlohmann/json.hpp>

using namespace cudashim;
using namespace cudashim::test;
using Json = nlohmann::json;

namespace {

std::string replaced(std::string text, const std::string& part, const std::string& by) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + by.size()))
    text.replace(at, part.size(), by);
  return text;
}

// An object may gain members, and a note may be reworded. Nothing else may change.
void check_kept(const Json& then, const Json& now, const std::string& path) {
  INFO(path);
  if (then.is_object()) {
    REQUIRE(now.is_object());
    for (const auto& member : then.items())
      check_kept(member.value(), now.value(member.key(), Json()), cat(path, '.', member.key()));
  } else if (then.is_array()) {
    REQUIRE(now.is_array());
    REQUIRE(now.size() == then.size());
    for (size_t index = 0; index < then.size() && path != "report.notes"; ++index)
      check_kept(then[index], now[index], cat(path, '.', index));
  } else {
    CHECK(now.dump() == then.dump());
  }
}

Strings rules_in(const std::string& file) {
  Strings lines = split(file, '\n');
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line[0] == '#'; });
  return lines;
}

// The page as plain text, with each label and its text on one line.
std::string without_markup(const std::string& html) {
  std::string text;
  bool in_tag = false;
  for (char c : replaced(replaced(replaced(html, "<dt", "\n<"), "</dt>", " "), "</dd>", "\n")) {
    if (c == '<' || c == '>')
      in_tag = c == '<';
    else if (!in_tag)
      text += c;
  }
  for (char c : {'<', '>', '"', '\'', '&'})
    text = replaced(text, cat("&#", int{c}, ';'), cat(c));
  return text;
}

// The lines, without the blanks that only align them.
Strings rows_of(const std::string& text) {
  Strings rows;
  for (const std::string& line : split(text, '\n')) {
    Strings words = split(line, ' ');
    std::erase(words, "");
    rows.push_back(join(words, " "));
  }
  return rows;
}

// The stored records have the sentence of their cause only inside the message.
std::string cause_in(const std::string& message) {
  constexpr std::string_view label = "; cause: ";
  size_t start = message.find(label);
  REQUIRE(start != std::string::npos);
  std::string rest = message.substr(start + label.size());
  return rest.substr(0, std::min(rest.find("; matters: "), rest.find("; fix: ")));
}

} // namespace

TEST_CASE("each released rules file redirects the job") {
  Job job;
  // A real GPU would show that the stand-in is no cuBLAS.
  job.environment["CUDASHIM_VERIFY"] = "off";
  REQUIRE(job.cudashim({"run", "--", job.path}).status == 1);
  for (const std::string& release : releases()) {
    Strings files = expand_pattern(release, "*.rules");
    REQUIRE_FALSE(files.empty());
    for (const std::string& file : files) {
      std::string rules = job.write("rules", replaced(stored(file), "/srv/job", job.root));
      Run run = job.cudashim({"run", "--rules", rules, "--", job.path});
      INFO(file << '\n' << run.err);
      CHECK(run.out == "902\n");
      CHECK(run.all("bad-setting").empty());
      CHECK_FIELDS(run.one("redirect"), {{"name", "libcublas.so.9.0"}, {"target", job.cublas}});
    }
  }
}

TEST_CASE("a released log gives the report and the rules that it gave") {
  Sandbox box;
  for (const std::string& release : releases()) {
    INFO(release);
    Run report = box.cudashim({"report", "--json", release + "/job.jsonl"});
    check_kept(Json::parse(stored(release + "/report.json")), Json::parse(report.out), "report");
    Run pin = box.cudashim({"pin", release + "/job.jsonl"});
    CHECK(pin.status == 0);
    CHECK(rules_in(pin.out) == rules_in(stored(release + "/pinned.rules")));
  }
}

TEST_CASE("each report of a released log shows every cause and fix") {
  std::string format = GENERATE("", "--markdown", "--html");
  Sandbox box;
  // Markdown masks the user's name, which could be a word of the log.
  box.environment["USER"] = "somebody";
  for (const std::string& release : releases()) {
    Strings command{"report", format, release + "/job.jsonl"};
    std::erase(command, "");
    std::string out = box.cudashim(command).out;
    Strings rows = rows_of(format == "--html" ? without_markup(out) : out);
    INFO(join(command, " ") << '\n' << out);
    const Json report = Json::parse(stored(release + "/report.json"));
    Strings expected;
    for (const Json& finding : report.at("findings")) {
      if (finding.contains("cause"))
        expected.push_back("cause " + cause_in(finding.at("message").get<std::string>()));
      if (finding.contains("fix") && finding.at("state") != "repaired")
        expected.push_back("fix " + finding.at("fix").get<std::string>());
    }
    REQUIRE_FALSE(expected.empty());
    for (const std::string& row : expected) {
      INFO("looking for the row: " << row);
      CHECK(has(rows, row));
    }
  }
}
