// NPP is a dozen libraries. Most have kernels of their own, so each has its own computation here.
// libnppc and libnppisu have none, and are tested together with a library that lies beside them.
#include "base/files.h"
#include "smoke/runner/families.h"

namespace cudashim::smoke {
namespace {

// Every result is a square of this side, with no gaps between its rows.
constexpr int side = 64, count = side * side, to_step = side * sizeof(float);
constexpr Pair square{side, side};
// An input has room for three channels, and a margin, because a filter reads outside the square.
constexpr int stride = 4 * side, from_step = stride * sizeof(float);
constexpr int input_count = (side + 8) * stride, origin = 4 * stride + 16;

constexpr float threshold = 0.5F;

// Two inputs, at their origins.
struct Inputs {
  const float *a, *b;
};

struct Call {
  // A status above 0 is a warning, and the values decide.
  template <typename Signature, typename... Arguments>
  void operator()(Function<Signature> function, Arguments... arguments) const {
    if (!library.find(function))
      throw NoKernel(phrase("this NPP loaded, but has no {}; such functions came with CUDA 10.1",
                            function.name));
    if (int status = library.get(function)(arguments..., context); status < 0)
      throw CallFailed(library.describe(function.name, status));
  }

  const Library& library;
  NppContext context;
};

struct Part {
  const char *stem, *function;
  void (*run)(const Call& call, Inputs in, float* out);
  float (*expected)(Inputs in, int x, int y);
  float tolerance = 0;
  bool is_in_place = false; // The output starts as the first values of `b`.
};

float largest_around(Inputs in, int x, int y) {
  float largest = 0;
  for (int row = y - 1; row <= y + 1; ++row)
    for (int column = x - 1; column <= x + 1; ++column)
      largest = std::max(largest, in.a[row * stride + column]);
  return largest;
}

constexpr Part parts[] = {
    {"libnppial", nppiAdd_32f_C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiAdd_32f_C1R_Ctx, in.a, from_step, in.b, from_step, out, to_step, square);
     },
     [](Inputs in, int x, int y) { return in.a[y * stride + x] + in.b[y * stride + x]; }},
    {"libnppicc", nppiRGBToGray_32f_C3C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiRGBToGray_32f_C3C1R_Ctx, in.a, from_step, out, to_step, square);
     },
     [](Inputs in, int x, int y) {
       const float* pixel = &in.a[y * stride + 3 * x];
       return 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
     },
     0.005F},
    {"libnppidei", nppiTranspose_32f_C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiTranspose_32f_C1R_Ctx, in.a, from_step, out, to_step, square);
     },
     [](Inputs in, int x, int y) { return in.a[x * stride + y]; }},
    {"libnppif", nppiFilterMax_32f_C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiFilterMax_32f_C1R_Ctx, in.a, from_step, out, to_step, square, Pair{3, 3},
            Pair{1, 1});
     },
     largest_around},
    {"libnppig", nppiMirror_32f_C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiMirror_32f_C1R_Ctx, in.a, from_step, out, to_step, square, NPP_BOTH_AXIS);
     },
     [](Inputs in, int x, int y) { return in.a[(side - 1 - y) * stride + side - 1 - x]; }},
    {"libnppim", nppiDilate3x3_32f_C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiDilate3x3_32f_C1R_Ctx, in.a, from_step, out, to_step, square);
     },
     largest_around},
    {"libnppist", nppiMaxEvery_32f_C1IR_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiMaxEvery_32f_C1IR_Ctx, in.a, from_step, out, to_step, square);
     },
     [](Inputs in, int x, int y) { return std::max(in.a[y * stride + x], in.b[y * side + x]); }, 0,
     true},
    {"libnppitc", nppiThreshold_LT_32f_C1R_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppiThreshold_LT_32f_C1R_Ctx, in.a, from_step, out, to_step, square, threshold);
     },
     [](Inputs in, int x, int y) { return std::max(in.a[y * stride + x], threshold); }},
    {"libnpps", nppsAdd_32f_Ctx.name,
     [](const Call& call, Inputs in, float* out) {
       call(nppsAdd_32f_Ctx, in.a, in.b, out, Length{count});
     },
     [](Inputs in, int x, int y) { return in.a[y * side + x] + in.b[y * side + x]; }},
};

// Multiples of 1/128 between 0 and 1, the usual range of a pixel. Their sums are exact.
Floats pixels(unsigned seed) {
  Floats values = small_integers(input_count, seed), fine = small_integers(input_count, seed + 1);
  for (int at = 0; at < input_count; ++at)
    values[at] = (64 + 10 * values[at] + fine[at]) / 128;
  // At the square's edge, a filter may read the next pixel or repeat the last one. Within a frame
  // of zeros, the largest value is the same either way.
  for (int along = -1; along <= side; ++along)
    for (int edge : {-1, side})
      values[origin + edge * stride + along] = values[origin + along * stride + edge] = 0;
  return values;
}

// For the default stream. CUDA 13's headers have no function that fills this in.
NppContext context_of(const Gpu& gpu) try {
  auto attribute = [&gpu](int which) {
    int value = 0;
    gpu.call(cuDeviceGetAttribute, &value, which, gpu.device.id);
    return value;
  };
  return {.device = gpu.device.id,
          .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .threads_per_multiprocessor =
              attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .shared_bytes_per_block =
              static_cast<size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)),
          .major = gpu.device.capability / 10,
          .minor = gpu.device.capability % 10};
} catch (const CallFailed& failure) {
  throw Skipped(phrase("{} does not answer: {}", gpu.device.name, failure.what()));
}

Checked run_part(const Part& part, const Library& library, const Gpu& gpu) {
  Floats a = pixels(1), b = pixels(3), expected;
  for (int at = 0; at < count; ++at)
    expected.push_back(part.expected({&a[origin], &b[origin]}, at % side, at / side));
  Floats before =
      part.is_in_place ? Floats(&b[origin], &b[origin + count]) : Floats(count, unwritten);
  float* out = gpu.upload(before);
  part.run({library, context_of(gpu)}, {gpu.upload(a) + origin, gpu.upload(b) + origin}, out);
  Floats got = gpu.download(out, count);
  if (got == before)
    throw NoResult(part.function);
  return {phrase("{} of {}", part.function, part.stem),
          compare(part.function, got, expected, part.tolerance)};
}

} // namespace

Checked run_npp(const Target& target, const Gpu& gpu) {
  Library library = target.load();
  std::string path = real_path(target.path), name = base_name(path);
  size_t stem_size = std::min(name.find_first_of(".-"), name.size());
  for (const Part& part : parts)
    if (name.substr(0, stem_size) == part.stem)
      return run_part(part, library, gpu);

  // The files of one release end alike. The target is loaded, so the other file binds to it.
  for (const Part& part : parts) {
    std::optional<Library> beside;
    try {
      beside.emplace(cat(dir_name(path), '/', part.stem, name.substr(stem_size)));
    } catch (const Failed&) {
      continue; // The program may never need that file.
    }
    return run_part(part, *beside, gpu);
  }
  throw NoKernel(phrase("{} loaded, but has no smoke kernel, nor has a library beside it", name));
}

} // namespace cudashim::smoke
