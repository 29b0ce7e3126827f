// A wheel's requirements.
#include "inventory/records.h"
#include "tests/support/catch.h"

#include <random>

using namespace cudashim;

TEST_CASE("a requirement allows the versions that pip would") {
  auto [versions, version, allowed] = GENERATE(table<std::string, std::string, bool>(
      {{"", "1", true},
       {"==2.10.0", "2.10", true},
       {"==2.10.0", "2.10.0+cu128", true},
       {"==2.10.0", "2.1.0", false},
       {"==2.10.0+cu126", "2.10.0+cu128", false},
       {"==9.*", "9.19.0.56", true},
       {"==9.*", "90.1", false},
       {"!=9.1.*", "9.1.0", false},
       {">=9.3,<10", "9.10", true},
       {">=9.3,<10", "10.0", false},
       {">=9.3,<10", "9.2.9", false},
       {">2", "2.0", false},
       {"<=2", "2.0", true},
       {"~=2.1.0", "2.1.9", true},
       {"~=2.1.0", "2.2", false},
       {"~=2.1", "2.9", true},
       {"~=2.1", "3.0", false},
       // Unlike pip, nothing is held against a source build or a version that cannot be read.
       {"==2.10.0", "2.10.0a0+git1", true},
       {"==2.10.0", "unknown", true},
       {"==2..1", "3", true},
       {"==99999999999999999999999", "3", true},
       {"!=2.10.0+cu1", "2.10.0", true},
       {"==1!2", "3", true}}));
  CAPTURE(versions, version);
  CHECK(Requirement{"x", versions}.allows(version) == allowed);
}

const std::string metadata =
    "Name: x\r\nRequires-Dist: Flash_Attn[a,b] (>=2, <3)\r\nrequires-dist: torch==2.10.0; "
    "platform_system == \"Linux\" and sys_platform != 'win32'\n"
    "Requires-Dist: scipy<1; extra == \"test\"\nRequires-Dist: old<1; python_version < "
    "\"3.9\"\nRequires-Dist: mac<1; sys_platform == \"darwin\"\n"
    "Requires-Dist: url @ file:///a==1\nRequires-Dist: plain\n\r\nRequires-Dist: description<1\n";

TEST_CASE("only the requirements that surely apply are read") {
  Strings found;
  for (const Requirement& requirement : parse_metadata(metadata, "").requirements)
    if (requirement.for_extra.empty())
      found.push_back(requirement.text());
  CHECK(found == Strings{"flash-attn>=2,<3", "torch==2.10.0", "plain"});
}

TEST_CASE("a damaged byte in METADATA costs no earlier requirement") {
  std::mt19937 random(11); // NOLINT(bugprone-random-generator-seed): the runs must repeat
  size_t first_end = metadata.find("requires-dist");
  for (int round = 0; round < 3000; ++round) {
    std::string text = metadata;
    for (int change = 0; change < 6; ++change)
      text[first_end + random() % (text.size() - first_end)] =
          round % 2 ? static_cast<char>(random()) : ";,=~<*!+.\n("[random() % 11];
    std::vector<Requirement> requirements = parse_metadata(text, "").requirements;
    REQUIRE(requirements.at(0).name == "flash-attn");
    REQUIRE(ranges::all_of(requirements, [](const Requirement& one) {
      return one.allows("unknown") && (one.allows("2.10.0") || !one.versions.empty());
    }));
  }
}
