// The readers of files and messages, on sound input and on seeded damage to it.
#include "elf/file.h"
#include "elf/reader.h"
#include "helper/protocol.h"
#include "loader/system.h"
#include "tests/fuzz/shim_side.h"
#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"

#include <cstring>
#include <random>

using namespace cudashim;
using namespace cudashim::test;

namespace {

std::string content(const std::string& path) {
  return read_file(path, 1 << 20).value_or("");
}

// The seeds of the fuzzers, by file name.
std::map<std::string, std::string> seeds_for(const std::string& reader) {
  Sandbox box;
  Run made = box.run({source("tests/fuzz/seeds"), box.root});
  INFO(made.err);
  REQUIRE(made.status == 0);
  std::map<std::string, std::string> seeds;
  for (const std::string& name : list_folder(box / reader))
    seeds[name] = content(box / cat(reader, '/', name));
  return seeds;
}

void damage(std::string& bytes, std::mt19937& random) {
  constexpr uint32_t edges[] = {0, 1, 0x7f, 0xff, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff};
  size_t at = random() % bytes.size();
  size_t from = random() % bytes.size();
  switch (random() % 8) {
  case 0:
    bytes.resize(at + 1);
    break;
  case 1:
    bytes.insert(at, bytes.substr(from, random() % 16));
    break;
  case 2:
  case 3:
    at &= ~size_t{3};
    memcpy(&bytes[at], &edges[random() % std::size(edges)], std::min<size_t>(4, bytes.size() - at));
    break;
  case 4:
  case 5:
    bytes[at] = bytes[from];
    break;
  default:
    bytes[at] = static_cast<char>(random());
  }
}

// Returns how many of the damaged inputs were still accepted.
int check_properties(const std::string& reader, bool (*check)(std::string_view), int rounds) {
  std::mt19937 random(20240607); // NOLINT(bugprone-random-generator-seed): runs must repeat.
  int accepted = 0;
  for (const auto& [name, seed] : seeds_for(reader)) {
    INFO(name);
    CHECK(check(seed));
    for (int round = 0; round < rounds; ++round) {
      std::string bytes = seed;
      for (size_t count = 1 + random() % 6; count > 0; --count)
        damage(bytes, random);
      try {
        accepted += check(bytes);
      } catch (const std::exception& broken) {
        FAIL("round " << round << ": " << broken.what() << "\n" << printable(bytes));
      }
    }
  }
  return accepted;
}

template <typename T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// A library that needs one name of `length` bytes, `times` over.
std::string library_that_needs(size_t length, size_t times) {
  Elf64_Ehdr header = elf::Reader("/bin/sh").at<Elf64_Ehdr>(0);
  header.e_type = ET_DYN;
  header.e_phnum = 2;
  header.e_phoff = sizeof header;
  size_t dynamic = sizeof header + 2 * sizeof(Elf64_Phdr);
  size_t strings = dynamic + (times + 2) * sizeof(Elf64_Dyn);
  std::string bytes;
  append(bytes, header);
  append(bytes, Elf64_Phdr{PT_LOAD, PF_R, 0, 0, 0, strings + length + 1});
  append(bytes, Elf64_Phdr{PT_DYNAMIC, PF_R, dynamic, dynamic, 0, strings - dynamic});
  append(bytes, Elf64_Dyn{DT_STRTAB, {strings}});
  for (size_t index = 0; index < times; ++index)
    append(bytes, Elf64_Dyn{DT_NEEDED, {0}});
  append(bytes, Elf64_Dyn{});
  return bytes + std::string(length, 'x') + '\0';
}

} // namespace

// Damage that always ended at the first check would prove little, hence the counts.
TEST_CASE("the ELF reader keeps its properties on damaged files") {
  CHECK(check_properties("elf", fuzz::check_elf, 2000) > 1000);
}

TEST_CASE("the reader of GPU code keeps its properties on damaged files") {
  CHECK(check_properties("gpu_code", fuzz::check_gpu_code, 3000) > 1000);
}

TEST_CASE("the readers of package records keep their properties on damaged files") {
  CHECK(check_properties("metadata", fuzz::check_metadata, 3000) > 300);
  CHECK(check_properties("record", fuzz::check_record, 3000) > 300);
  CHECK(check_properties("conda_record", fuzz::check_conda_record, 3000) > 100);
}

TEST_CASE("the reader of the loader's cache keeps its properties on damaged files") {
  CHECK(check_properties("cache", fuzz::check_cache, 5000) > 1000);
}

TEST_CASE("the rules reader keeps its properties on damaged text") {
  CHECK(check_properties("rules", fuzz::check_rules, 2000) > 1000);
}

TEST_CASE("both sides of the protocol keep their properties on damaged messages") {
  CHECK(check_properties("protocol", fuzz::check_protocol, 3000) > 1000);
}

TEST_CASE("the ELF reader gives what the linker wrote") {
  Sandbox box;
  std::string needed = box.library("libb.so.2", "int b(void) { return 2; }");
  std::string hash = GENERATE("gnu", "sysv");
  std::string path = box.library(
      "liba.so.1", "int b(void); const char* a(void) { return b() ? \"libcuda.so.1\" : 0; }",
      {needed, "-Wl,--enable-new-dtags,-rpath,/x:/y,-z,nodefaultlib,-z,execstack",
       "-Wl,--hash-style=" + hash});
  elf::File file = elf::read(path);
  CHECK(file.soname == "liba.so.1");
  CHECK(file.needed.at(0) == "libb.so.2");
  CHECK(file.runpath == "/x:/y");
  CHECK(file.versions == Strings{"liba.so.1"});
  CHECK((file.no_default_folders && !file.is_program));

  auto describe = [](const std::optional<elf::Symbols>& symbols) {
    Strings names;
    for (const elf::Symbol& symbol : symbols.value_or(elf::Symbols{}))
      names.push_back(cat(symbol.name, '@', symbol.version));
    return names;
  };
  CHECK(has(describe(elf::imports(path)), "b@libb.so.2"));
  CHECK(has(describe(elf::exports(path)), "a@liba.so.1"));
  CHECK(elf::words_in_constants(path, {"libcu"}) == Strings{"libcuda.so.1"});
}

TEST_CASE("a library that is cut off anywhere in its segments is never called sound") {
  Sandbox box;
  std::string whole = seeds_for("elf").at("gnu-hash");
  elf::Reader reader(box.write("whole", whole));
  uint64_t end = 0;
  for (const Elf64_Phdr& segment : elf::Image(reader).segments)
    end = std::max(end, segment.p_offset + segment.p_filesz);
  CHECK(fuzz::check_elf(whole.substr(0, end)));
  for (size_t size = 0; size < end; ++size)
    if (fuzz::check_elf(whole.substr(0, size)))
      FAIL("sound at " << size << " of " << end << " bytes");
}

TEST_CASE("an ELF file beyond a limit is refused, and the limit is named") {
  Sandbox box;
  auto read = [&box](size_t length, size_t times) {
    return elf::read(box.write("lib", library_that_needs(length, times)));
  };
  CHECK(read(20, 4095).needed.size() == 4095);
  CHECK_GOLDEN("library: too many dynamic entries", read(20, 4096).problem);
  CHECK_GOLDEN("library: too long a name", read(300000, 1).problem);
  CHECK_GOLDEN("library: names beyond its size", read(200000, 4000).problem);
}

TEST_CASE("the cache gives the best copy that the processor can use, in both formats") {
  for (const auto& [format, bytes] : seeds_for("cache")) {
    INFO(format);
    loader::System system;
    system.cache_bytes = bytes;
    system.subfolders = {""};
    CHECK(system.cached_path("libcublas.so.9.0") == "/lib/libcublas.so.9.0");
    CHECK(system.cached_path("libcublas.so.9").empty());
    system.subfolders = {"glibc-hwcaps/x86-64-v3/", "glibc-hwcaps/x86-64-v2/", ""};
    if (contains(bytes, "glibc-hwcaps")) // ldconfig knows these from glibc 2.33.
      CHECK(system.cached_path("libcublas.so.9.0") ==
            "/lib/glibc-hwcaps/x86-64-v3/libcublas.so.9.0");
  }
}

TEST_CASE("the shim reads the answer that the tool wrote") {
  Answer answer{{{Event::load_failed, "x", std::string("a=\0b\n", 5)}},
                {.preloads = {"/a=b/libx.so"}, .use = "/new\nline"}};
  fuzz::Fields fields = fuzz::read_as_shim(encode(answer, {Level::info, false, 7}));
  std::map<std::string, std::string> by_key(fields.begin(), fields.end());
  CHECK(by_key["preload"] == "/a=b/libx.so");
  CHECK(by_key["use"] == "/new\nline");
  CHECK(by_key["first"] == "cudashim[7] a=\\x00b\\x0a\n");
  CHECK(fields.back().first == "end");
}
