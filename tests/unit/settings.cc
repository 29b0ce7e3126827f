// Rules and variables: every form, their precedence, and input as people write it.
#include "config/settings.h"

#include "inventory/timeout.h"
#include "tests/support/checks.h"

#include <sys/stat.h>

using namespace cudashim;
using namespace cudashim::test;
using namespace std::string_literals;

namespace {

Settings settings_from(Environment environment) {
  environment.emplace("HOME", "/home/me");
  return read_settings(environment, "/start");
}

Settings with_rules(const std::string& variable, const std::string& file) {
  Sandbox box;
  return settings_from(
      {{"CUDASHIM_REDIRECT", variable}, {"CUDASHIM_RULES", box.write("rules", file)}});
}

// What happens to `name`: "auto", "named TARGET", "nothing", or the problem.
std::string decision(const Settings& settings, const std::string& name) {
  if (!settings.problem.empty())
    return settings.problem;
  const Rule* rule = settings.rules.rule_for(name);
  if (!rule)
    return "nothing";
  const char* kinds[] = {"off", "exact", "auto", "try ", "named ", "force ", "never"};
  return kinds[static_cast<int>(rule->kind)] + rule->target;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (char16_t unit : text)
    for (int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  return bytes;
}

} // namespace

TEST_CASE("each form of rule is read from the variable") {
  const std::pair<const char*, const char*> cases[] = {
      {"", "nothing"},
      {"off", "nothing"},
      {"exact", "exact"},
      {"auto", "auto"},
      {"libx.so.1=libx.so.2", "named libx.so.2"},
      {"libx.so.1=/opt/libx.so.2", "named /opt/libx.so.2"},
      {"libx.so.1=lib/libx.so.2", "named /start/lib/libx.so.2"},
      {"libx.so.1=~/libx.so.2", "named /home/me/libx.so.2"},
      {"libx.so.1=/a:b/c=d/#e/libx.so", "named /a:b/c=d/#e/libx.so"},
      {"liby.so.1=liby.so.2", "nothing"},
      {"force:libx.so.1=libx.so.2", "force libx.so.2"},
      {"try,auto", "try "},
      {"try:libx.so.1=libx.so.2", "try libx.so.2"},
      {"exact:libx.so.1=/a/libx.so.1,try", "exact/a/libx.so.1"},
      {"auto:libx.so.1=/a/libx.so.2,exact:libx.so.1=/b/libx.so.1", "auto/b/libx.so.1"},
      {"auto,never:libx*", "nothing"},
      {"auto,never:lib?.so.1", "nothing"},
      {"auto,never:libx", "auto"},
      {"liby.so=libz.so\nexact", "exact"},
      {"libx.so.1=\"/a,b/libx.so\",auto", "named /a,b/libx.so"},
      {"\"libx.so.1=/a,b/libx.so\"", "named /a,b/libx.so"}};
  for (auto [rules, expected] : cases) {
    CAPTURE(rules);
    CHECK(decision(settings_from({{"CUDASHIM_REDIRECT", rules}}), "libx.so.1") == expected);
  }
}

TEST_CASE("a rule for a name covers its paths, and a rule for a path only that path") {
  Settings settings = settings_from({{"CUDASHIM_REDIRECT", "ptxas=/p,/a/nvcc=/n,never:~/x/*"}});
  CHECK(decision(settings, "/usr/bin/ptxas") == "named /p");
  CHECK(decision(settings, "/a/nvcc") == "named /n");
  CHECK(decision(settings, "/b/nvcc") == "nothing");
  CHECK(decision(settings, "/home/me/x/ptxas") == "nothing");
}

TEST_CASE("never beats a named rule, that beats auto, and between equals the variable wins") {
  struct {
    const char *variable, *file, *expected;
  } const cases[] = {{"", "auto", "auto"},
                     {"x=a,never:x", "", "nothing"},
                     {"never:x,force:x=a", "", "nothing"},
                     {"force:x=a", "never:x", "nothing"},
                     {"never:x", "x=a", "nothing"},
                     {"x=a,auto", "", "named a"},
                     {"auto", "x=a", "named a"},
                     {"x=a", "auto", "named a"},
                     {"x=a", "force:x=b", "named a"},
                     {"x=a,x=b", "", "named b"},
                     {"exact", "auto", "exact"},
                     {"auto", "exact", "auto"},
                     {"auto,exact", "", "auto"},
                     {"off", "auto\nx=a", "nothing"},
                     {"'OFF'", "not a rule", "nothing"},
                     {"auto,off", "x=a", "nothing"},
                     {"", "auto\noff", "nothing"},
                     {"exact", "off\nx=a", "exact"}};
  for (auto [variable, file, expected] : cases) {
    CAPTURE(variable, file);
    CHECK(decision(with_rules(variable, file), "x") == expected);
  }
}

TEST_CASE("untidy variables mean the same as clean ones") {
  for (const char* rules :
       {"AUTO,x=/é/x", " auto , x = /é/x \r\n", ",auto,,x=/é/x,", "\"auto,x=/é/x\"",
        "'auto, x=/é/x'", "“auto,x=/é/x”", "‘auto,x=/é/x’", "\"auto\",\"x=/é/x\"",
        "'auto',x='/é/x'", "\ufeffauto\u00a0,\u00a0x=“/é/x”", "auto\r\n\r\nx=/é/x"}) {
    CAPTURE(rules);
    Settings settings = settings_from({{"CUDASHIM_REDIRECT", rules}});
    CHECK(decision(settings, "x") == "named /é/x");
    CHECK(decision(settings, "y") == "auto");
  }
  Settings settings = settings_from({{"CUDASHIM_LOG", "\"Debug\"\r"},
                                     {"CUDASHIM_LOG_FORMAT", " JSON "},
                                     {"CUDASHIM_LOG_FILE", "'~/my log'"},
                                     {"CUDASHIM_IGNORE", "“libx*”"},
                                     {"CUDASHIM_VERIFY", "'require'"},
                                     {"CUDASHIM_CACHE", "~"},
                                     {"CUDASHIM_RULES", "\"\""},
                                     {"CUDASHIM_SMOKE_TIMEOUT", "\"5\""},
                                     {"CUDASHIM_SEARCH_DEFAULTS", "0\r"},
                                     {"CUDASHIM_SEARCH", ":~/a b: \"/ü\"::c\n/d:\r"}});
  CHECK(settings.problem.empty());
  CHECK(settings.level == Level::debug);
  CHECK(settings.json);
  CHECK(settings.log_file == "/home/me/my log");
  CHECK(settings.ignore == "libx*");
  CHECK(settings.verify == Verify::require);
  CHECK(settings.cache == "/home/me");
  CHECK(settings.smoke_timeout.count() == 5);
  CHECK(!settings.search_defaults);
  CHECK(settings.search == Strings{"/home/me/a b", "/ü", "/start/c", "/d"});
}

TEST_CASE("a rules file means the same however an editor saved it") {
  std::u16string wide = u"# it's \"odd\r\nauto\r\nx=/é😀/x\r\n";
  for (const std::string& file :
       {"auto\nx=/é😀/x"s, "auto\rx=/é😀/x\r"s, "\ufeff# a, b\r\n\r\nauto # all\r\n\tx=/é😀/x \r\n"s,
        "\ufeffauto\n\ufeff# joined\nx=“/é😀/x”\u00a0# pasted\n"s, utf16(u"\ufeff" + wide, false),
        utf16(u"\ufeff" + wide, true), utf16(wide, false), utf16(wide, true)}) {
    CAPTURE(printable(file));
    Settings settings = with_rules("", file);
    CHECK(decision(settings, "x") == "named /é😀/x");
    CHECK(decision(settings, "y") == "auto");
  }
}

TEST_CASE("a relative target in a rules file is beside that file") {
  Sandbox box;
  box.write("project/rules", "x=lib/x");
  Settings settings = settings_from({{"CUDASHIM_RULES", "~/project/rules"}, {"HOME", box.root}});
  CHECK(decision(settings, "x") == "named " + box / "project/lib/x");
}

TEST_CASE("a bad rule is named with its position, and turns all rules off") {
  Strings in_variable, in_file;
  for (const char* rule : {"auot",
                           "nevre:x",
                           "auto exact",
                           "auto;x=y",
                           "x=y z=w",
                           "x=/y;z=/w",
                           "never:x auto",
                           "never:",
                           "libnvidia\u2013ml.so=y",
                           "x=/my\u00a0cuda/x",
                           "x=\033[32my",
                           "force:x",
                           "=x",
                           "x=",
                           "lib*=x",
                           "x=\"y",
                           "CUDASHIM_REDIRECT=auto",
                           "x=~other/x",
                           "x=$HOME/x",
                           "x=C:\\cuda\\x"}) {
    CAPTURE(rule);
    Settings variable = with_rules(cat("é=b, ", rule), "auto");
    CHECK(variable.bad_variable == "CUDASHIM_REDIRECT");
    CHECK(variable.rules.empty());
    in_variable.push_back(variable.problem);

    Settings file = with_rules("auto", cat("# é\r\n\r\n  ", rule, "\r\nexact\r\n"));
    CHECK(file.bad_variable == "CUDASHIM_RULES");
    CHECK(file.rules.empty());
    in_file.push_back(file.problem);
  }
  CHECK_GOLDEN("bad rules in the variable", join(in_variable, "\n"));
  CHECK_GOLDEN("bad rules in a file", join(in_file, "\n"));
}

TEST_CASE("a bad variable is named, and turns all rules off") {
  const std::pair<const char*, const char*> cases[] = {
      {"CUDASHIM_LOG", "warning"},      {"CUDASHIM_LOG_FORMAT", "xml"},
      {"CUDASHIM_VERIFY", "required"},  {"CUDASHIM_FOLLOW", "2"},
      {"CUDASHIM_SMOKE_TIMEOUT", "5m"}, {"CUDASHIM_HELPER_TIMEOUT", "0"},
      {"CUDASHIM_SEARCH", "C:\\cuda"},  {"CUDASHIM_SEARCH", "/a:$CONDA_PREFIX"},
      {"CUDASHIM_RULES", "/nowhere"},   {"CUDASHIM_RULES", "/"},
      {"CUDASHIM_RULES", "/dev/fd/63"}};
  Strings problems;
  for (auto [name, value] : cases) {
    Settings settings = settings_from({{name, value}, {"CUDASHIM_REDIRECT", "auto"}});
    CHECK(settings.bad_variable == name);
    CHECK(settings.rules.empty());
    problems.push_back(settings.problem);
  }
  CHECK_GOLDEN("bad variables", join(problems, "\n"));
  CHECK_GOLDEN("no home", settings_from({{"CUDASHIM_CACHE", "~/c"}, {"HOME", ""}}).problem);
}

TEST_CASE("a rules file that is no text, or is beyond a limit, is refused") {
  Sandbox box;
  REQUIRE(mkfifo((box / "pipe").c_str(), 0600) == 0);
  CHECK_GOLDEN("rules file: a pipe", settings_from({{"CUDASHIM_RULES", box / "pipe"}}).problem);
  CHECK(settings_from({{"CUDASHIM_RULES", "/dev/null"}}).problem.empty());
  for (const std::string& file :
       {"\xff\xfe\0\0a\0\0\0"s, "\0\0\xfe\xff\0\0\0a"s, "a\0\0\0"s, "\0\0\0a"s})
    CHECK_GOLDEN("rules file: UTF-32", with_rules("", file).problem);
  CHECK_GOLDEN("rules file: bytes after UTF-16",
               with_rules("", utf16(u"\ufeffauto\n", false) + "off").problem);
  CHECK_GOLDEN("rules file: broken UTF-16", with_rules("", "\xff\xfe\x3d\xd8x\0"s).problem);
  CHECK_GOLDEN("rules file: a NUL byte", with_rules("", "auto\0"s).problem);

  CHECK(with_rules("", std::string(1 << 20, '\n')).problem.empty());
  CHECK_GOLDEN("rules file: too large", with_rules("", std::string((1 << 20) + 1, '\n')).problem);
  CHECK_GOLDEN("rules file: a long line", with_rules("", std::string(20000, 'x')).problem);
  std::string most = join(Strings(10000, "x=y"), "\n");
  CHECK(decision(with_rules("", most + "\n# end\n"), "x") == "named y");
  CHECK_GOLDEN("rules file: too many rules", with_rules("", most + "\nauto").problem);
}

TEST_CASE("a misspelt variable gets a suggestion, and leaves the rules on") {
  Strings messages;
  for (const char* name :
       {"CUDASHIM_REDIRECTS", "CUDASHIM_LOGFILE", "CUDASHIM_LOG_LEVEL", "CUDASHIM_SERACH",
        "CUDASHIM_SEARCH_PATH", "CUDA_SHIM_VERIFY", "cudashim_rules", "CUDASHIM_LOG "}) {
    Settings settings = settings_from({{name, "1"}, {"CUDASHIM_REDIRECT", "auto"}});
    REQUIRE(settings.misspelt.size() == 1);
    CHECK(settings.misspelt[0].variable == name);
    CHECK(decision(settings, "x") == "auto");
    messages.push_back(settings.misspelt[0].message);
  }
  CHECK_GOLDEN("misspelt variables", join(messages, "\n"));
  CHECK_GOLDEN("unknown variable",
               settings_from({{"CUDASHIM_BANANA", "1"}}).misspelt.at(0).message);
  for (const char* name : {"CUDASHIM_SESSION", "CUDASHIM_SESSION_PID", "CUDASHIM_TEST_SYSROOT",
                           "CUDASHIM_REAL", "CUDASHIM_CMAKE_FLAGS", "CUDA_HOME", "cudashim_ROOT"})
    CHECK(settings_from({{name, "1"}}).misspelt.empty());
}

TEST_CASE("the search gets the timeout that the settings accept") {
  std::string value = GENERATE("30", "\"30\"", "'30'\r", " \u201c30\u201d ");
  CHECK(settings_from({{"CUDASHIM_SEARCH_TIMEOUT", value}}).problem.empty());
  CHECK(search_timeout({{"CUDASHIM_SEARCH_TIMEOUT", value}}).count() == 30);
  CHECK(search_timeout({{"CUDASHIM_SEARCH_TIMEOUT", "soon"}}).count() == 10);
}
