#include "smoke/runner/kernel.h"

namespace cudashim::smoke {
namespace {

// NVIDIA does not document these two. They hold what its fatbinary tool writes for one uncompressed
// PTX file, and a test compares them with the tool's output.
struct FatbinHeader {
  uint32_t magic = 0xba55ed50;
  uint16_t version = 1, header_size = sizeof(FatbinHeader);
  uint64_t content_size = 0;
};

struct PtxHeader {
  uint16_t kind = 1, version = 0x101;
  uint32_t header_size = sizeof(PtxHeader);
  uint64_t content_size = 0;
  uint32_t compressed_size = 0, options_field_offset = 64;
  uint16_t ptx_minor = 0, ptx_major = 6;
  uint32_t architecture = 30;
  uint32_t name_offset = 0, name_size = 0;
  uint64_t flags = 0x11; // 64 bits, Linux.
  uint64_t unused[2] = {};
  uint32_t options_offset = 72, options_size = 0;
  char options[8] = {};
};

template <typename Header>
std::string with_header(const std::string& content) {
  Header header;
  header.content_size = content.size();
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + content;
}

} // namespace

const char* const Kernel::source = R"(
extern "C" __global__ void cudashim_smoke(const float* a, const float* b, float* c) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  c[i] = a[i] * b[i] + i;
}
)";

const char* const Kernel::ptx = R"(
.version 6.0
.target sm_30
.address_size 64
.visible .entry cudashim_smoke(.param .u64 a, .param .u64 b, .param .u64 c)
{
  .reg .u32 %block, %size, %index;
  .reg .u64 %offset, %address;
  .reg .f32 %x, %y, %z;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %block, %size, %index;
  mul.wide.u32 %offset, %index, 4;
  ld.param.u64 %address, [a];
  add.u64 %address, %address, %offset;
  ld.f32 %x, [%address];
  ld.param.u64 %address, [b];
  add.u64 %address, %address, %offset;
  ld.f32 %y, [%address];
  cvt.rn.f32.u32 %z, %index;
  fma.rn.f32 %z, %x, %y, %z;
  ld.param.u64 %address, [c];
  add.u64 %address, %address, %offset;
  st.f32 [%address], %z;
  ret;
}
)";

std::string Kernel::fatbin() {
  std::string text = ptx;
  text.append(8 - text.size() % 8, '\0');
  return with_header<FatbinHeader>(with_header<PtxHeader>(text));
}

Kernel::Kernel() {
  for (unsigned at = 0; at < count; ++at)
    c.push_back(a[at] * b[at] + at);
}

size_t run_image(const Gpu& gpu, const std::string& image) {
  Handle module = nullptr, function = nullptr;
  gpu.call(cuModuleLoadData, &module, image.c_str());
  gpu.call(cuModuleGetFunction, &function, module, Kernel::name);

  Kernel kernel;
  float* a = gpu.upload(kernel.a);
  float* b = gpu.upload(kernel.b);
  float* c = gpu.output(Kernel::count);
  void* parameters[] = {&a, &b, &c};
  gpu.call(cuLaunchKernel, function, Kernel::blocks, 1, 1, Kernel::threads, 1, 1, 0, nullptr,
           parameters, nullptr);
  return compare("the compiled kernel", gpu.download(c, Kernel::count), kernel.c);
}

void require_ptx_compiler(const Gpu& gpu, const std::string& image) try {
  Handle module = nullptr;
  gpu.call(cuModuleLoadData, &module, image.c_str());
} catch (const CallFailed& failure) {
  throw Skipped(phrase("the driver cannot compile PTX: {}", failure.what()));
}

} // namespace cudashim::smoke
