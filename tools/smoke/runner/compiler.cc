// Tests a compiler. Architectures are tried in turn, because not every release can list its own.
#include "smoke/runner/families.h"
#include "smoke/runner/kernel.h"

#include <cstring>
#include <elf.h>

namespace cudashim::smoke {
namespace {

using Architectures = std::vector<Architecture>;

struct Compiled {
  Architecture architecture;
  std::string image;
};

// Zeros if it lies outside the image.
template <typename T>
T read_at(std::string_view image, uint64_t offset) {
  T value{};
  if (offset <= image.size() && sizeof value <= image.size() - offset)
    memcpy(&value, image.data() + offset, sizeof value);
  return value;
}

bool is_cubin_with_kernel(const std::string& image) {
  auto header = read_at<Elf64_Ehdr>(image, 0);
  if (!image.starts_with(ELFMAG) || header.e_machine != EM_CUDA)
    return false;
  auto section = [&](size_t index) {
    return read_at<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (size_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr code = section(index);
    uint64_t name = section(header.e_shstrndx).sh_offset + code.sh_name;
    if (name < image.size() && cat(".text.", Kernel::name) == &image[name])
      return code.sh_size > 0 && code.sh_offset + code.sh_size <= image.size();
  }
  return false;
}

bool is_ptx_with_kernel(std::string_view image, Architecture architecture) {
  return contains(image, phrase(".target sm_{}", architecture.number)) &&
         contains(image, phrase(".entry {}", Kernel::name)) && contains(image, "st.global");
}

bool blames_architecture(std::string_view refusal) {
  return contains(refusal, "-arch") || contains(refusal, "gpu-name");
}

// If the compiler refuses them all, throws the refusal that says most about why.
Compiled compile_first(const Compiler& compiler, const Architectures& candidates) {
  std::string reason;
  for (Architecture architecture : candidates) {
    try {
      std::string image = compiler.compile(architecture);
      if (architecture.ptx ? is_ptx_with_kernel(image, architecture) : is_cubin_with_kernel(image))
        return {architecture, image};
      throw Failed(phrase("the output for {} is not {} that holds the kernel", architecture.name(),
                          architecture.ptx ? "PTX" : "a cubin"));
    } catch (const CallFailed& refused) {
      if (reason.empty() || (blames_architecture(reason) && !blames_architecture(refused.what())))
        reason = refused.what();
    }
  }
  throw CallFailed(reason);
}

// The GPUs of Tegra chips, as on Jetson boards.
bool is_tegra(int capability) {
  return ranges::count(std::array{32, 53, 62, 72, 87, 88, 101}, capability) > 0;
}

// A cubin runs on GPUs of its own major and an equal or higher minor, and PTX on any later GPU.
// Tegra is the exception: its cubins run on no other GPU, and no other cubin is sure to run on it.
// Cubins come first because a driver rejects PTX from a release newer than itself.
Architectures runnable_on(const Compiler& compiler, int capability) {
  Architectures candidates;
  if (compiler.makes_cubin)
    for (int number = capability; number >= capability / 10 * 10; --number)
      if (number == capability || (!is_tegra(number) && !is_tegra(capability)))
        candidates.push_back({number, false});
  if (compiler.makes_ptx)
    for (int number : {120, 100, 90, 80, 75, 70, 60, 50, 35, 30})
      if (number <= capability)
        candidates.push_back({number, true});
  return candidates;
}

Checked compile_and_run(const Compiler& compiler, const Gpu& gpu) {
  Compiled compiled{};
  try {
    compiled = compile_first(compiler, runnable_on(compiler, gpu.device.capability));
  } catch (const CallFailed&) {
    // Whether it can compile at all is settled without the GPU.
    throw TooOld(phrase("this release cannot compile for {} (sm_{})", gpu.device.name,
                        gpu.device.capability));
  }
  if (compiled.architecture.ptx)
    require_ptx_compiler(gpu, Kernel::ptx);
  return {phrase("a kernel compiled for {}", compiled.architecture.name()),
          run_image(gpu, compiled.image)};
}

} // namespace

std::string test_compiler(const Compiler& compiler) {
  bool too_old = false;
  try {
    return run_on_usable_gpu([&](const Gpu& gpu) {
      try {
        return compile_and_run(compiler, gpu);
      } catch (const TooOld&) {
        too_old = true;
        throw;
      }
    });
  } catch (const Skipped& skipped) {
    // CUDA 10 to 13 know 75, and CUDA 9 knows 70. The others are for releases that drop 75.
    Architectures candidates;
    for (int number : {75, 70, 90, 120})
      candidates.push_back({number, !compiler.makes_cubin});
    std::string reason =
        phrase("compiled a kernel for {} but ran nothing on a GPU: {}",
               compile_first(compiler, candidates).architecture.name(), skipped.what());
    if (too_old)
      throw TooOld(reason);
    throw Skipped(reason);
  }
}

CallFailed refusal(std::string_view error, std::string_view log) {
  log = trim(log.substr(0, log.find('\0')));
  log = trim(log.substr(0, std::min<size_t>(log.find('\n'), 200)));
  return CallFailed(cat(error, log.empty() ? "" : ": ", log));
}

} // namespace cudashim::smoke
