// The records of packages, and their requirements.
#include "inventory/records.h"
#include "tests/support/catch.h"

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
    "Name: x\r\nLicense: two\r\n  lines\r\nRequires-Dist: Flash_Attn[a,b] (>=2, "
    "<3)\r\nrequires-dist: torch==2.10.0; "
    "platform_system == \"Linux\" and sys_platform != 'win32'\n"
    "Requires-Dist: scipy<1; (os_name == 'nt' or sys_platform == 'linux') and extra == "
    "\"And_CUDA\"\n"
    "Requires-Dist: old<1; python_version < \"3.9\"\nRequires-Dist: new>1; python_version >= "
    "\"3.9\"\n"
    "Requires-Dist: mac<1; sys_platform == \"darwin\"\nRequires-Dist: odd<1; platform_release > "
    "'5'\n"
    "Requires-Dist: --index-url\nRequires-Dist: cut<1; (os_name == 'posix'\n"
    "Requires-Dist: url @ file:///a==1\nRequires-Dist: plain\n\r\nRequires-Dist: description<1\n";
const std::string record =
    "a/__init__.py,sha256=x,0\r\na/b.so,sha256=x,12\r\n\"a/c,\"\"d\"\".so.1\",sha256=x,3\n"
    "../../../bin/tool,,\n\na-1.dist-info/RECORD,,";
const std::string conda_record =
    R"({"channel": "nvidia", "depends": ["__glibc >=2.17", "cuda-version >=12.4,<12.5.0a0", "pytorch 2.5.* cuda*",
        "blas * mkl", "a 1.2|1.4"], "constrains": ["cudnn =9"], "files": ["lib/libx.so.1", "include/x.h"]})";

Strings texts_of(const Declared& declared) {
  Strings texts;
  for (const Requirement& it : declared.requirements)
    texts.push_back(cat(it.text(), it.for_extra.empty() ? "" : " for ", it.for_extra,
                        it.build.empty() ? "" : " ", it.build, it.only_limits ? " if there" : ""));
  return texts;
}

TEST_CASE("only the requirements that surely apply are read") {
  Declared declared = parse_metadata(GENERATE("", "\xEF\xBB\xBF") + metadata, "3.11");
  CHECK(texts_of(declared) ==
        Strings{"flash-attn>=2,<3", "torch==2.10.0", "scipy<1 for and-cuda", "new>1", "plain"});
  CHECK(declared.requirements.at(0).extras == Strings{"a", "b"});
  CHECK(declared.problem.empty());
  CHECK_FALSE(has(texts_of(parse_metadata(metadata, "")), "new>1"));
}

TEST_CASE("RECORD gives the libraries and programs, whatever their names") {
  Listed listed = parse_record(GENERATE("", "\xEF\xBB\xBF") + record);
  Strings found;
  for (const Listed::File& file : listed.files)
    found.push_back(cat(file.path, ' ', file.size));
  CHECK(found == Strings{"a/b.so 12", "a/c,\"d\".so.1 3", "../../../bin/tool -1"});
  CHECK(listed.problem.empty());
}

TEST_CASE("conda's requirements are read in its own grammar") {
  Declared declared = parse_conda_record(conda_record).declared;
  REQUIRE(texts_of(declared) == Strings{"cuda-version>=12.4,<12.5.0a0", "pytorch==2.5.* cuda*",
                                        "blas mkl", "a==1.2.*|==1.4.*", "cudnn==9.* if there"});
  CHECK(declared.requirements[0].allows("12.4"));
  CHECK_FALSE(declared.requirements[0].allows("12.5"));
  CHECK(declared.requirements[3].allows("1.4.2"));
  CHECK_FALSE(declared.requirements[3].allows("1.3"));
}

TEST_CASE("two requirements overlap if one version satisfies both") {
  auto [first, second, overlap] =
      GENERATE(table<std::string, std::string, bool>({{"", "==1", true},
                                                      {"==9.*", "==9.1.0.70", true},
                                                      {"==8.*", ">=9.3,<10", false},
                                                      {">12.1.105,<13", "==12.1.105", false},
                                                      {">12.1.105", "<12.2", true},
                                                      {"<2", ">=2", false},
                                                      {"<2", ">=1.26", true},
                                                      {"<2", "<3", true},
                                                      {"~=9.0", "==10.*", false}}));
  CAPTURE(first, second);
  CHECK(Requirement{"x", first}.overlaps({"x", second}) == overlap);
  CHECK(Requirement{"x", second}.overlaps({"x", first}) == overlap);
}
