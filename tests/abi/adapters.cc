// Recipes, run by the real interpreter the way an alias enters it.
#include "abi/difference.h"
#include "abi/known.h"
#include "tests/abi/call.h"
#include "tests/abi/spans.h"
#include "tests/support/catch.h"

#include <array>
#include <cstring>

using namespace cudashim;
using namespace cudashim::abi;

namespace {

constexpr char guard = 0x5a;

// Never zero, and a function of the field's name alone.
std::string content_of(const Field& field) {
  std::string bytes;
  while (bytes.size() < field.type->size)
    bytes += digest(cat(field.path, bytes.size()));
  return bytes.substr(0, field.type->size);
}

struct OldPointer {
  int memory_type, type, device;
  void *device_pointer, *host_pointer;
  int is_managed;
};

struct Location {
  int type, id;
};

} // namespace

TEST_CASE("an output struct gets each field by name, and nothing beyond its end") {
  using Case = std::tuple<std::string, std::string, Release, Release>;
  auto [function, record, from, to] =
      GENERATE(Case{"cudaGetDeviceProperties", "cudaDeviceProp", {9, 0}, {9, 2}},
               Case{"cudaGetDeviceProperties", "cudaDeviceProp", {9, 2}, {10, 0}},
               Case{"cudaGetDeviceProperties", "cudaDeviceProp", {10, 1}, {11, 2}},
               Case{"cudaGetDeviceProperties", "cudaDeviceProp", {11, 8}, {12, 0}},
               Case{"cudaGetDeviceProperties_v2", "cudaDeviceProp", {12, 9}, {13, 0}},
               Case{"cudaFuncGetAttributes", "cudaFuncAttributes", {11, 8}, {12, 0}},
               Case{"cudaPointerGetAttributes", "cudaPointerAttributes", {12, 9}, {13, 0}},
               Case{"cudaPointerGetAttributes", "cudaPointerAttributes", {13, 0}, {12, 9}});
  INFO(function << " from " << to_string(from) << " to " << to_string(to));
  const Type& old = runtime_type(record, from);
  static const Type* now;
  now = &runtime_type(record, to);
  auto fill = [](char* bytes, long second) {
    std::memset(bytes, 0x77, now->size);
    for (const Field& field : flatten(*now))
      content_of(field).copy(bytes + field.offset, field.type->size);
    return second == 3 ? 0 : 1;
  };

  std::string memory(16 + old.size + 2048, guard);
  REQUIRE(call(fit_of("cudart", function, {from, from}, {to, to}), fill, &memory[16], 3L) == 0);
  CHECK(memory.substr(0, 16) + memory.substr(16 + old.size) == std::string(16 + 2048, guard));
  Fields new_fields = flatten(*now);
  for (const Field& field : flatten(old)) {
    INFO(field.path);
    std::string expected(field.type->size, 0);
    if (find_field(new_fields, field.path) && !field.reserved) {
      expected = content_of(field);
    } else if (field.path == "deviceOverlap") {
      expected[0] = 1;
    } else if (std::optional<AskedField> asked = asked_field(record, field.path)) {
      int64_t value = 1000 + runtime_type("cudaDeviceAttr", to).find(asked->attribute)->value;
      std::memcpy(expected.data(), &value, expected.size());
    }
    CHECK(memory.substr(16 + field.offset, field.type->size) == expected);
  }
}

TEST_CASE("a failure or a null pointer leaves the caller's memory alone") {
  FunctionFit fit = fit_of("cudart", "cudaGetDeviceProperties", cuda11, cuda12);
  std::string memory(728, guard);
  CHECK(call(
            fit, [](void*, int) { return 101; }, memory.data(), 0) == 101);
  CHECK(memory == std::string(728, guard));
  CHECK(call(
            fit, [](void* given, int) { return given ? 999 : 1; }, nullptr, 0) == 1);
  CHECK(call(
            fit, [](void*, int) { return 0; }, nullptr, 0) == 0);
}

TEST_CASE("pointer attributes keep the meaning that they had before 11.0") {
  struct NewPointer {
    int type, device;
    const void *device_pointer, *host_pointer;
  };
  auto target = [](NewPointer* attributes, int* type) {
    *attributes = {*type, 4, type, nullptr};
    return 0;
  };
  FunctionFit fit = fit_of("cudart", "cudaPointerGetAttributes", only(10, 1), only(11, 2));
  auto [type, memory_type, is_managed] =
      GENERATE(std::array{1, 1, 0}, std::array{2, 2, 0}, std::array{3, 2, 1});
  OldPointer found{-1, -1, -1, &found, &found, -1};
  REQUIRE(call(fit, target, &found, &type) == 0);
  CHECK(std::array{found.memory_type, found.type, found.device, found.is_managed} ==
        std::array{memory_type, int{type}, 4, is_managed});
  CHECK(found.device_pointer == &type);
  CHECK(found.host_pointer == nullptr);

  int unregistered = 0;
  CHECK(call(fit, target, &found, &unregistered) == 1);
}

TEST_CASE("an input struct is widened with zeros, and an absent one stays absent") {
  static std::string seen;
  auto target = [](long*, const char* resource, const void* texture, const void* view) {
    seen.assign(resource, 144);
    return texture && !view ? 0 : 999;
  };
  std::string resource(144, guard);
  long object = 0;
  CHECK(call(fit_of("cudart", "cudaCreateTextureObject", cuda12, cuda13), target, &object,
             resource.data(), &object, nullptr) == 0);
  CHECK(seen.substr(0, 4) == std::string(4, guard));
  CHECK(seen.substr(40, 24) == std::string(24, guard));
  CHECK(seen.substr(64) == std::string(80, 0));
}

TEST_CASE("cudaGraphInstantiate gets no flags, and its caller an empty log") {
  FunctionFit fit = fit_of("cudart", "cudaGraphInstantiate", cuda11, cuda12);
  auto target = [](long exec, long graph, long flags) {
    return exec == 1 && graph == 2 && !flags ? 910 : 999;
  };
  std::string log = "old";
  void* node = &log;
  CHECK(call(fit, target, 1L, 2L, &node, log.data(), size_t{0}) == 910);
  CHECK(log == "old");
  CHECK(node == nullptr);
  CHECK(call(fit, target, 1L, 2L, nullptr, log.data(), size_t{1} << 32) == 910);
  CHECK(log == std::string("\0ld", 3));
  CHECK(call(fit, target, 1L, 2L, nullptr, nullptr, size_t{8}) == 910);

  node = &log;
  CHECK(call(
            fit, [] { return 0; }, 1L, 2L, &node, nullptr, size_t{0}) == 0);
  CHECK(node == &log);
}

TEST_CASE("a device number becomes a location") {
  static Location seen;
  auto target = [](long memory, long size, Location location, unsigned flags, long stream) {
    seen = location;
    return memory == 1 && size == 2 && flags == 0 && stream == 3 ? 0 : 999;
  };
  FunctionFit fit = fit_of("cudart", "cudaMemPrefetchAsync", cuda12, cuda13);
  // The upper half of an int's register is undefined.
  CHECK(call(fit, target, 1L, 2L, 0x7700000005L, 3L) == 0);
  CHECK(std::array{seen.type, seen.id} == std::array{1, 5});
  CHECK(call(fit, target, 1L, 2L, -1, 3L) == 0);
  CHECK(seen.type == 2);
}

TEST_CASE("an added argument pushes the last one onto the stack") {
  static std::array<long, 7> seen;
  auto target = [](long a, long b, long c, long d, long e, long f, long g) {
    seen = {a, b, c, d, e, f, g};
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) % 16 == 0 ? 0 : 999;
  };
  CHECK(call(fit_of("cudart", "cudaStreamGetCaptureInfo_v2", cuda12, cuda13), target, 1L, 2L, 3L,
             4L, 0L, 6L) == 0);
  CHECK(seen == std::array<long, 7>{1, 2, 3, 4, 0, 0, 6});
}

TEST_CASE("a caller that asks for a capture's dependencies need not take their edge data") {
  auto target = [](long, long, long, long, long* nodes, long* edges, long) {
    if (!edges)
      return 912;
    *nodes = 5;
    *edges = 6;
    return 0;
  };
  long nodes = 0;
  CHECK(call(fit_of("cudart", "cudaStreamGetCaptureInfo_v2", cuda12, cuda13), target, 1L, 2L, 3L,
             4L, &nodes, 6L) == 0);
  CHECK(nodes == 5);
}

TEST_CASE("a removed enumerator is refused, and any other call arrives untouched") {
  auto target = [](long a, long, long, long, long, long f, long g, long, long, long, long, long,
                   long, int algorithm, long last, double x) {
    return a == 1 && f == 6 && g == 7 && last == 15 && x == 0.5 ? 100 + algorithm : 999;
  };
  FunctionFit fit = fit_of("cusparse", "cusparseCsr2cscEx2", cuda11, cuda12);
  auto with = [&](int algorithm) {
    return call(fit, target, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L, 11L, 12L, 13L, algorithm, 15L,
                0.5);
  };
  CHECK(with(1) == 101);
  CHECK(with(2) == not_supported("cusparse", cuda11));
  CHECK(last_refused == "CUSPARSE_CSR2CSC_ALG2");
}
