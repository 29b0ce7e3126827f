// The comparison rules, each on a few lines of made-up facts for releases 1.0 and 2.0.
#include "abi/judge.h"
#include "tests/abi/spans.h"
#include "tests/support/checks.h"

using namespace cudashim;
using namespace cudashim::abi;

namespace {

FunctionFit judge_f(const std::string& lines, const Releases& built = {{1, 0}},
                    const Releases& offered = {{2, 0}}, Span offered_span = only(2, 0)) {
  std::string text = "enum status 1.0-2.9 4 OK=0\n" + lines;
  Facts facts(text);
  return Judge(facts, built, offered, offered_span, 7).judge("f");
}

// "" for no difference, else the reason.
std::string outcome(const FunctionFit& found) {
  CHECK((found.fit == Fit::same) == found.reason.empty());
  return found.fit == Fit::adapted ? "adapted: " + found.reason : found.reason;
}

std::string signatures(std::string_view old, std::string_view now) {
  return outcome(judge_f(cat("function f 1.0 status ", old, "\nfunction f 2.0 status ", now)));
}

std::string types(std::string_view use, std::string_view kind, std::string_view old,
                  std::string_view now) {
  return outcome(judge_f(
      cat("function f 1.0-2.0 ", use, '\n', kind, " T 1.0 ", old, '\n', kind, " T 2.0 ", now)));
}

constexpr std::string_view by_value = "status x:T", by_pointer = "status x:&T", returned = "T";

} // namespace

TEST_CASE("names, const and signedness do not matter") {
  CHECK(signatures("a:*f32 n:i32", "matrix:&f32 count:u32").empty());
  CHECK(outcome(judge_f("function f 1.0 status x:*A\nfunction f 2.0 status x:*B\n"
                        "struct A 1.0 4 n:0:i32\nstruct B 2.0 4 n:0:i32"))
            .empty());
}

TEST_CASE("the width, kind, order and number of arguments matter") {
  CHECK(signatures("n:i32", "n:i64") == "n: i32 became i64");
  CHECK(signatures("n:*i32", "n:*f32") == "n: i32 became f32");
  CHECK(signatures("n:i32", "n:i32 m:i32") == "takes 2 arguments, not 1");
  CHECK(signatures("to:*void from:*void", "from:*void to:*void") == "the argument to moved");
  CHECK(outcome(judge_f("function f 1.0 i32\nfunction f 2.0 i64")) == "i32 became i64");
}

TEST_CASE("enumerators may be added, and lose one of two names") {
  CHECK(types(by_pointer, "enum", "4 A=0 OLD_A=0", "4 A=0 B=1").empty());
  CHECK(types(by_pointer, "enum", "4 A=0 Reserved1=1", "4 A=0 B=1").empty());
}

TEST_CASE("a renumbered enumerator matters in both directions") {
  CHECK(types(GENERATE(by_value, by_pointer, returned), "enum", "4 A=0 B=1", "4 A=0 B=2") ==
        "B was renumbered from 1 to 2");
}

TEST_CASE("an end marker may move, but not an operation named MAX") {
  CHECK(types(by_value, "enum", "4 A=0 T_MAX=1", "4 A=0 B=1 T_MAX=2 T_RESERVED=127").empty());
  CHECK_GOLDEN("rule: a renumbered MAX",
               types(by_value, "enum", "4 OP_MAX=0 OP_AVG=1", "4 OP_AVG=1 OP_MAX=2"));
  CHECK_GOLDEN("rule: a lost MAX", types(by_pointer, "enum", "4 OP_MIN=0 OP_MAX=1", "4 OP_MIN=0"));
}

TEST_CASE("a removed enumerator matters where the caller can pass it") {
  CHECK(types(by_value, "enum", "4 A=0 B=1", "4 A=0") ==
        "adapted: returns \"not supported\" for B");
  CHECK(types(by_pointer, "enum", "4 A=0 B=1", "4 A=0") == "T lost B");
  CHECK(types(by_value, "enum", "4 A=0 B=1 C=2", "4 A=0") == "T lost B");
  CHECK(types(returned, "enum", "4 A=0 B=1", "4 A=0").empty());
  CHECK(types(returned, "enum", "4 A=0 B=1", "4 A=0 C=1") == "the value of B now means C");
}

TEST_CASE("reserved bytes may become fields, but a gap may not") {
  CHECK(types(by_pointer, "struct", "16 a:0:i32 reserved:4:[3]i32",
              "16 a:0:i32 b:4:i32 reserved:8:[2]i32")
            .empty());
  CHECK(types(by_pointer, "struct", "16 a:0:i32 c:8:i64", "16 a:0:i32 b:4:i32 c:8:i64") ==
        "T gained b");
  CHECK(types(by_pointer, "struct", "4 reservedBytes:0:i32", "4 b:0:i32") ==
        "T lost reservedBytes");
  CHECK(types(by_pointer, "union", "8 a:0:i64", "8 a:0:i64 b:0:f32").empty());
}

TEST_CASE("a struct's size, offsets and field types matter") {
  CHECK(types(by_pointer, "struct", "4 a:0:i32", "8 a:0:i32 b:4:i32") ==
        "T grew from 4 to 8 bytes");
  CHECK(types(by_pointer, "struct", "8 a:0:i32 b:4:i32", "8 b:0:i32 a:4:i32") ==
        "T moved a from byte 0 to 4");
  CHECK(types(by_pointer, "struct", "4 a:0:i32", "4 a:0:f32") == "T.a: i32 became f32");
  CHECK(types(by_pointer, "struct", "4 a:0:bits0+3", "4 a:0:bits1+3") ==
        "T.a: bits0+3 became bits1+3");
}

TEST_CASE("a change is found behind a callback and a pointer in a struct") {
  CHECK(outcome(judge_f("function f 1.0-2.0 status hook:*H\ncallback H 1.0-2.0 void 1:&S\n"
                        "struct S 1.0-2.0 8 inner:0:*T\n"
                        "struct T 1.0 4 a:0:i32\nstruct T 2.0 8 a:0:i64")) ==
        "S.inner: T grew from 4 to 8 bytes");
}

TEST_CASE("a function is judged over all the releases that have it, and only those") {
  Releases built{{1, 0}, {1, 1}, {1, 2}};
  CHECK(judge_f("function f 1.1-2.0 status n:i32", built).fit == Fit::same);
  CHECK(judge_f("function f 1.0,1.2-2.0 status n:i32\nfunction f 1.1 status n:i64", built).fit ==
        Fit::changed);
  CHECK(outcome(judge_f("function f 1.0-2.0 status x:T\nenum T 1.0 4 A=0 B=1\n"
                        "enum T 1.1-1.2 4 A=0 C=2\nenum T 2.0 4 A=0",
                        built)) == "adapted: returns \"not supported\" for B, C");
}

TEST_CASE("another version of a function serves only if it fits") {
  FunctionFit renamed = judge_f("function f 1.0 status n:i32\nfunction f_v2 2.0 status n:i32");
  CHECK(renamed.fit == Fit::adapted);
  CHECK(renamed.target == "f_v2");
  CHECK(renamed.recipe.empty());
  CHECK(outcome(judge_f("function f 1.0 status n:i32\nfunction f_v2 2.0 status n:i64")) ==
        "removed by 2.0");
  CHECK(judge_f("function f 1.0 status\nfunction f_v2_ptsz 2.0 status").fit == Fit::changed);
}

TEST_CASE("a refused value gives a function two meanings only if the target has reused it") {
  std::string old = "function f 1.0-2.0 status x:T\nenum T 1.0 4 A=0 B=1\n";
  CHECK_FALSE(judge_f(old + "enum T 2.0 4 A=0 C=2").has_two_meanings);
  CHECK(judge_f(old + "enum T 2.0 4 A=0 C=1").has_two_meanings);
}

TEST_CASE("a function that only one neighbour of the target has is unknown") {
  Releases around{{2, 0}, {2, 4}};
  CHECK(judge_f("function f 1.0-2.0 status", {{1, 0}}, around, only(2, 2)).fit == Fit::unknown);
  CHECK(judge_f("function f 1.0 status", {{1, 0}}, around, only(2, 2)).fit == Fit::changed);
  CHECK(judge_f("function f 1.0-2.4 status", {{1, 0}}, around, only(2, 2)).fit == Fit::same);
}

TEST_CASE("releases without headers are spoken for only within a major or a soname") {
  const Releases known{{11, 2}, {11, 7}, {12, 0}, {12, 1}};
  CHECK(witnesses_of_target(known, only(11, 4)) == Releases{{11, 2}, {11, 7}});
  CHECK(witnesses_of_target(known, cuda12) == Releases{{12, 0}, {12, 1}});
  CHECK(witnesses_of_consumer(known, {{10, 1}, {11, 7}}) == Releases{{11, 2}, {11, 7}});
  CHECK(witnesses_of_target(known, {{10, 1}, {11, 7}}).empty());
  for (Span span : {only(11, 0), only(11, 8), only(12, 2), cuda13, Span{{12, 1}, {11, 2}}})
    CHECK(witnesses_of_consumer(known, span).empty());
}

TEST_CASE("malformed facts are reported") {
  CHECK_THROWS_AS(judge_f("function f 1.0-2.0 status x:Undefined"), std::runtime_error);
  CHECK_THROWS_AS(judge_f("function f one status"), std::runtime_error);
}
