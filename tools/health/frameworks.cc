#include "health/frameworks.h"

#include "base/files.h"

namespace cudashim {
namespace {

constexpr int never = Release::any;

// Paths are patterns below site-packages.
struct Kind {
  const char* title;
  const char* mark;
  Strings distributions;
  Strings binaries;
  const char* facts; // A Python file that states the build's versions, and the key for CUDA's.
  const char* cuda_key;
  Strings opens;         // Stems of libraries that it opens and is not linked to.
  int loads_wheels_from; // Its own major version.
  bool has_xla = false;
  const char* remedy = "";
  const char* linked =
      ""; // In builds that are linked to CUDA and open nothing, the topmost binary.
};

// clang-format off
const Strings xla_opens{"libcudart", "libcublas", "libcufft", "libcusolver", "libcusparse", "libcudnn"};
const Kind kinds[] = {
    {"PyTorch", "torch/version.py", {"torch"}, {"torch/lib/libtorch_cuda.so", "torch/lib/libcaffe2_gpu.so", "torch/lib/libc10_cuda.so"},
     "torch/version.py", "\ncuda", {}, 2},
    {"TensorFlow", "tensorflow*/libtensorflow_framework.so*", {"tensorflow", "tensorflow_?pu", "tf_nightly*"},
     {"tensorflow*/libtensorflow_framework.so*"},
     "tensorflow*/python/platform/build_info.py", "cuda_version", xla_opens, never, true, "",
     "tensorflow*/python/_pywrap_tensorflow_internal.so"},
    {"JAX", "jaxlib/version.py", {"jax_cuda*_plugin", "jaxlib"},
     {"jax_plugins/xla_cuda*/xla_cuda_plugin.so", "jaxlib/cuda/_solver.so"}, "", "", xla_opens, 0, true},
    {"ONNX Runtime", "onnxruntime/capi", {"onnxruntime_gpu", "onnxruntime"},
     {"onnxruntime/capi/libonnxruntime_providers_cuda.so"},
     "onnxruntime/capi/build_and_package_info.py", "cuda_version", {"libcudnn"}, never, false,
     "call onnxruntime.preload_dlls() first"},
    {"CTranslate2", "ctranslate2/version.py", {"ctranslate2"}, {"ctranslate2.libs/libctranslate2*.so*"},
     "", "", {"libcublas"}, never},
    {"CuPy", "cupy/__init__.py", {"cupy_cuda*", "cupy"}, {"cupy_backends/cuda/libs/cublas.*.so"},
     "", "", {"libnvrtc", "libcufft", "libcurand", "libcusolver", "libcusparse"}, 14},
    {"bitsandbytes", "bitsandbytes/cextension.py", {"bitsandbytes"}, {"bitsandbytes/libbitsandbytes_cuda*.so"},
     "", "", {}, 0},
};
// clang-format on

// With a newline before it, so that a key can ask for the start of a line.
std::string text_of(const Strings& paths) {
  return paths.empty() ? "" : '\n' + read_file(paths[0], 1 << 20).value_or("");
}

// The digits and dots at the first digit between `key` and the end of its line or tuple.
std::string number_after(std::string_view text, std::string_view key) {
  size_t at = key.empty() ? std::string_view::npos : text.find(key);
  if (at == std::string_view::npos)
    return "";
  text.remove_prefix(at + key.size());
  text = text.substr(0, text.find_first_of(")\n"));
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  text = text.substr(0, text.find_first_not_of("0123456789."));
  return std::string(text.substr(0, text.find_last_not_of('.') + 1));
}

// cuDNN's major in a requirement such as "nvidia-cudnn-cu12<10.0,>=9.3".
std::string required_cudnn(std::string_view metadata) {
  size_t at = metadata.find("\nRequires-Dist: nvidia-cudnn-cu");
  return at == std::string_view::npos
             ? ""
             : number_after(metadata.substr(at, metadata.find_first_of(";\n", at + 1) - at), "=");
}

// "118" is 11.8, and "12" any 12.
Span packed_release(const std::string& digits) {
  bool has_minor = digits.size() == 3 || (digits.size() == 2 && digits[0] != '1');
  return parse_span(has_minor ? cat(digits.substr(0, digits.size() - 1), '.', digits.back())
                              : digits);
}

Span release_in_name(const std::string& path) {
  return packed_release(number_after(base_name(path), "cuda"));
}

// "" if no single soname goes with those toolkits.
std::string soname_for(const std::string& stem, const Span& toolkits, const std::string& cudnn) {
  if (stem == "libcudnn")
    return cudnn.empty() ? "" : cat(stem, ".so.", cudnn.substr(0, cudnn.find('.')));
  if (!toolkits.known() || toolkits.first.major != toolkits.last.major)
    return "";
  std::string suffix = toolkits.first.major >= 11        ? cat(toolkits.first.major)
                       : toolkits.first == toolkits.last ? to_string(toolkits)
                                                         : "";
  for (const Soname& known : family_of(stem)->sonames)
    if (known.releases.overlaps(toolkits))
      suffix = known.suffix;
  if (stem == "libnvrtc" && toolkits.first.major == 11 && toolkits.last < Release{11, 2})
    suffix = to_string(toolkits);
  return suffix.empty() ? "" : cat(stem, ".so.", suffix);
}

// Of its builds, bitsandbytes takes the nearest to PyTorch's CUDA within that major.
Strings build_for(const Strings& builds, const Span& torch) {
  auto distance = [&torch](const std::string& path) {
    Release release = release_in_name(path).first;
    int behind = torch.first.minor - release.minor;
    return release.major != torch.first.major ? 1000 : behind >= 0 ? behind : 100 - behind;
  };
  auto best = ranges::min_element(
      builds, [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  return best == builds.end() || distance(*best) == 1000 ? Strings{} : Strings{*best};
}

Span toolkits_used_by(const std::string& binary, const Strings& opens) {
  Span toolkits;
  for (const std::string& name : elf::read(binary).needed)
    toolkits = toolkits.narrowed(toolkits_of(name));
  if (!toolkits.known() && !opens.empty())
    for (const std::string& name : elf::words_in_constants(binary, {opens[0] + ".so."}))
      toolkits = toolkits.narrowed(toolkits_of(name));
  return toolkits;
}

Framework describe(const Kind& kind, const std::string& packages, const Framework* torch) {
  Framework found{kind.title, "", packages};
  std::string distribution;
  for (const std::string& name : kind.distributions)
    for (const std::string& folder : expand_pattern(packages, name + "-*-info"))
      distribution = distribution.empty() ? folder : distribution;
  if (Strings parts = split(base_name(distribution), '-'); parts.size() > 1)
    found.version = parts[1].substr(0, std::min(parts[1].rfind(".dist"), parts[1].rfind(".egg")));
  for (const std::string& pattern : kind.binaries)
    if (Strings paths = expand_pattern(packages, pattern); found.binaries.empty())
      found.binaries = paths;

  bool follows_torch = found.title == "bitsandbytes";
  if (follows_torch && !found.binaries.empty()) {
    Span wanted = torch ? torch->toolkits : Span{};
    found.binaries = build_for(found.binaries, wanted);
    found.lacks_build_for = found.binaries.empty() ? wanted : Span{};
  }
  std::string facts = *kind.facts ? text_of(expand_pattern(packages, kind.facts)) : "";
  if (found.binaries.empty() || contains(facts, "'is_cuda_build', False") ||
      contains(facts, "is_cuda_build = False"))
    return found;
  found.binaries.resize(1);

  // The most exact source comes first, and one that contradicts it is ignored.
  std::string metadata = text_of({distribution + "/METADATA"});
  for (const Span& evidence :
       {parse_span(number_after(facts, kind.cuda_key)), release_in_name(found.binaries[0]),
        release_in_name(contains(base_name(distribution), "cuda") ? distribution : ""),
        parse_span(number_after(metadata, "\nRequires-Dist: nvidia-cuda-runtime-cu"))})
    found.toolkits = found.toolkits.narrowed(evidence);
  if (!found.toolkits.known())
    found.toolkits = toolkits_used_by(found.binaries[0], kind.opens);
  found.for_cuda = found.toolkits.known() || contains(base_name(found.binaries[0]), "cuda") ||
                   contains(facts, "'is_cuda_build', True");

  std::string cudnn = number_after(facts, "cudnn_version");
  for (const std::string& stem : kind.opens)
    if (std::string soname =
            soname_for(stem, found.toolkits, cudnn.empty() ? required_cudnn(metadata) : cudnn);
        !soname.empty())
      found.opens.push_back(soname);
  if (*kind.linked && toolkits_used_by(found.binaries[0], {}).known()) {
    found.opens.clear();
    if (Strings top = expand_pattern(packages, kind.linked); !top.empty())
      found.binaries = top;
  }
  if (follows_torch && torch)
    found.binaries.insert(found.binaries.begin(), torch->binaries.begin(), torch->binaries.end());
  found.loads_wheels = parse_span(found.version).first.major >= kind.loads_wheels_from;
  found.has_xla = kind.has_xla && !found.version.starts_with("1.");
  found.remedy = kind.remedy;
  return found;
}

} // namespace

std::vector<Framework> find_frameworks(const Strings& packages) {
  std::vector<Framework> found;
  for (const Kind& kind : kinds) {
    const Framework* torch = !found.empty() && found[0].title == "PyTorch" ? found.data() : nullptr;
    auto folder = ranges::find_if(packages, [&kind](const std::string& path) {
      return !expand_pattern(path, kind.mark).empty();
    });
    if (folder != packages.end())
      found.push_back(describe(kind, *folder, torch));
  }
  return found;
}

} // namespace cudashim
