// nvJPEG undoes a picture's Huffman code on the CPU, and its cosine transform in a kernel. So the
// picture here is made from chosen coefficients, and the CPU's result is their inverse transform.
// It is a grey baseline JPEG (ITU-T T.81).
#include "smoke/runner/families.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace cudashim::smoke {
namespace {

using Bytes = std::vector<unsigned char>;

constexpr int side = 64, count = side * side, blocks_across = side / 8;
// The standard lets a decoder be off by 1 from the rounded result.
constexpr float tolerance = 2;

// Each block has only the first coefficients of the zigzag order. These are their frequencies,
// across and down, and their quantisation steps. Every pixel stays between 40 and 216.
constexpr int terms = 6;
constexpr Pair frequencies[terms] = {{0, 0}, {1, 0}, {0, 1}, {0, 2}, {1, 1}, {2, 0}};
constexpr unsigned char steps[terms] = {48, 20, 18, 14, 12, 10};

// Both Huffman tables give the symbols 0 to 11 their own number, in four bits, as their code. A
// symbol is the size of the value that follows, and in the second table 0 ends a block.
constexpr unsigned char symbols = 12, code_size = 4;

void add_segment(Bytes& jpeg, unsigned char marker, const Bytes& content) {
  append(jpeg, {0xff, marker, 0, static_cast<unsigned char>(content.size() + 2)});
  append(jpeg, content);
}

Bytes huffman_table(unsigned char kind, unsigned char used) {
  Bytes table(17);
  table[0] = kind;
  table[code_size] = used;
  for (unsigned char symbol = 0; symbol < used; ++symbol)
    table.push_back(symbol);
  return table;
}

Bytes scan_of(const Floats& coefficients) {
  std::vector<bool> bits;
  auto add_bits = [&bits](int value, int size) {
    while (size-- > 0)
      bits.push_back((value >> size) & 1);
  };
  auto add_value = [&](int value) {
    int size = static_cast<int>(std::bit_width(static_cast<unsigned>(std::abs(value))));
    add_bits(size, code_size);
    add_bits(value < 0 ? value - 1 : value, size);
  };
  for (size_t start = 0; start < coefficients.size(); start += terms) {
    add_value(static_cast<int>(coefficients[start] - (start ? coefficients[start - terms] : 0)));
    for (int term = 1; term < terms; ++term) // None of them is 0.
      add_value(static_cast<int>(coefficients[start + term]));
    add_bits(0, code_size);
  }
  bits.resize((bits.size() + 7) / 8 * 8, true);

  Bytes scan;
  for (size_t start = 0; start < bits.size(); start += 8) {
    int byte = 0;
    for (size_t at = start; at < start + 8; ++at)
      byte = 2 * byte + bits[at];
    scan.push_back(byte);
    if (byte == 0xff) // Or it would start a marker.
      scan.push_back(0);
  }
  return scan;
}

Bytes jpeg_of(const Floats& coefficients) {
  Bytes jpeg{0xff, 0xd8}, quantisation(65, 16);
  quantisation[0] = 0;
  ranges::copy(steps, quantisation.begin() + 1);
  add_segment(jpeg, 0xe0, {'J', 'F', 'I', 'F', 0, 1, 1, 0, 0, 1, 0, 1, 0, 0});
  add_segment(jpeg, 0xdb, quantisation);
  add_segment(jpeg, 0xc0, {8, 0, side, 0, side, 1, 1, 0x11, 0}); // 8 bits, one component.
  add_segment(jpeg, 0xc4, huffman_table(0x00, symbols));
  add_segment(jpeg, 0xc4, huffman_table(0x10, symbols - 1)); // It has no values of size 11.
  add_segment(jpeg, 0xda, {1, 1, 0, 0, 63, 0});
  append(jpeg, scan_of(coefficients));
  append(jpeg, {0xff, 0xd9});
  return jpeg;
}

Floats pixels_of(const Floats& coefficients) {
  auto wave = [](int frequency, int place) {
    return frequency == 0 ? std::sqrt(0.125)
                          : std::cos((2 * (place % 8) + 1) * frequency * std::numbers::pi / 16) / 2;
  };
  Floats pixels;
  for (int y = 0; y < side; ++y)
    for (int x = 0; x < side; ++x) {
      const float* block = &coefficients[(y / 8 * blocks_across + x / 8) * terms];
      double sum = 128;
      for (int term = 0; term < terms; ++term)
        sum += block[term] * steps[term] * wave(frequencies[term][0], x) *
               wave(frequencies[term][1], y);
      pixels.push_back(static_cast<float>(std::round(sum)));
    }
  return pixels;
}

// nvJPEG also pins memory of the host, of which the GPU's free memory says nothing.
template <typename Signature, typename... Arguments>
void call(const Library& nvjpeg, Function<Signature> function, Arguments... arguments) {
  int status = nvjpeg.get(function)(arguments...);
  if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE)
    throw Skipped(phrase("nvJPEG got no memory: {}", nvjpeg.describe(function.name, status)));
  if (status != 0)
    throw CallFailed(nvjpeg.describe(function.name, status));
}

} // namespace

Checked run_nvjpeg(const Target& target, const Gpu& gpu) {
  Library nvjpeg = target.load();
  if (!nvjpeg.find(nvjpegCreateSimple))
    throw NoKernel("this nvJPEG loaded, but has no nvjpegCreateSimple, which came with CUDA 10.1");
  Floats coefficients = small_integers(blocks_across * blocks_across * terms, 1);
  Bytes jpeg = jpeg_of(coefficients);
  JpegImage image{{gpu.upload(Bytes(count, 0))}, {side}};

  Handle handle = nullptr, state = nullptr;
  call(nvjpeg, nvjpegCreateSimple, &handle);
  call(nvjpeg, nvjpegJpegStateCreate, handle, &state);
  call(nvjpeg, nvjpegDecode, handle, state, jpeg.data(), jpeg.size(), NVJPEG_OUTPUT_Y, &image,
       nullptr);
  Floats got;
  for (unsigned char pixel : gpu.download(image.planes[0], count))
    got.push_back(pixel == 0 ? unwritten : pixel);
  size_t values = compare(nvjpegDecode.name, got, pixels_of(coefficients), tolerance);
  nvjpeg.call(nvjpegJpegStateDestroy, state);
  nvjpeg.call(nvjpegDestroy, handle);
  return {"the decoding of a 64x64 JPEG", values};
}

} // namespace cudashim::smoke
