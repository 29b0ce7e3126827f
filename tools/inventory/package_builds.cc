// What a package was built for, and how it came here.
#include "base/files.h"
#include "base/json.h"
#include "catalog/families.h"
#include "catalog/frameworks.h"
#include "inventory/layouts.h"
#include "inventory/packages.h"

namespace cudashim {
namespace {

// The release in "cu118", "cuda12x", "cuda11.8" or "cuda92", anywhere in `text`.
Span cuda_in(const std::string& text) {
  for (size_t at = 0; (at = text.find("cu", at)) != std::string::npos;) {
    bool starts_word = at == 0 || !isalpha(static_cast<unsigned char>(text[at - 1]));
    at += text.compare(at, 4, "cuda") == 0 ? 4 : 2;
    std::string digits = text.substr(at, text.find_first_not_of("0123456789", at) - at);
    if (!starts_word || digits.size() < 2 || digits.size() > 3)
      continue;
    bool has_minor = digits.size() == 3 || digits[0] >= '8';
    if (Span span = parse_span(has_minor ? digits.insert(digits.size() - 1, ".") : digits);
        span.first.major >= 8 && span.first.major < 20)
      return span;
  }
  return {};
}

// The file in which a framework states how it was built, or "".
std::string build_facts(const Package& package) {
  const FrameworkKind* kind = framework_of(package);
  Strings paths =
      kind && !kind->facts.empty() ? expand_pattern(package.root, kind->facts) : Strings{};
  return paths.empty() ? "" : '\n' + text_in(paths[0], 1 << 20);
}

// The one CUDA major that a requirement leaves open.
Span cuda_required(const Requirement& it) {
  constexpr std::string_view numbered_as_cuda[] = {
      "cuda-toolkit", "nvidia-cuda-runtime", "nvidia-cuda-nvrtc", "cuda-version",
      "cudatoolkit",  "pytorch-cuda",        "cuda-cudart"};
  if (ranges::count(numbered_as_cuda, it.name) == 0)
    return it.name.starts_with("nvidia-") ? cuda_in(it.name) : Span{};
  Span span;
  for (int major = 8; major < 20; ++major)
    if (it.overlaps({"", cat("==", major, ".*")}))
      span = span.known() ? Span{span.first, {major, Release::any}} : parse_span(cat(major));
  // ">=13.0.48" is written by one who has only seen 13.
  return span.last.major == 19 && span.first.major > 8 ? parse_span(cat(span.first.major))
         : span.first.major == span.last.major         ? span
                                                       : Span{};
}

} // namespace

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

const FrameworkKind* framework_of(const Package& package) {
  for (const FrameworkKind& kind : framework_kinds())
    for (const std::string& pattern : kind.distributions)
      if (!package.is_conda() && package.name.starts_with(pattern[0]) &&
          matches(wheel_name(pattern), package.name))
        return &kind;
  return nullptr;
}

bool has_loaded(const Package& framework, const Strings& files) {
  const FrameworkKind* kind = framework_of(framework);
  return kind && ranges::any_of(files, [start = cat(framework.root, '/', kind->package)](
                                           const std::string& path) {
           return path.starts_with(start) && contains("/_.", path.substr(start.size(), 1));
         });
}

// The most exact source comes first, and one that contradicts it is ignored.
Span cuda_of(const Package& package, Packages& packages) {
  const FrameworkKind* kind = framework_of(package);
  Span cuda = kind ? parse_span(number_after(build_facts(package), kind->cuda_key)) : Span{};
  for (const std::string& text : {package.version, package.build, package.name})
    cuda = cuda.narrowed(cuda_in(text));
  // Extras count only if they agree, since one package may offer several majors.
  std::optional<Span> of_extras;
  for (const Requirement& it : packages.requirements_of(package)) {
    Span span = it.only_limits ? Span{} : cuda_required(it);
    if (it.for_extra.empty())
      cuda = cuda.narrowed(span);
    else if (span.known())
      of_extras = of_extras.value_or(span) == span ? span : Span{};
  }
  return cuda.narrowed(of_extras.value_or(Span{}));
}

bool is_cpu_build(const Package& package) {
  if (contains(package.version, "+cpu") || package.name.ends_with("-cpu") ||
      package.build.starts_with("cpu") || contains(package.build, "_cpu"))
    return true;
  const FrameworkKind* kind = framework_of(package);
  std::string facts = build_facts(package);
  size_t at = kind ? facts.find(kind->cuda_key) : std::string::npos;
  return contains(facts, "'is_cuda_build', False") || contains(facts, "is_cuda_build = False") ||
         (at < facts.size() &&
          trim(facts.substr(at, facts.find('\n', at + 1) - at)).ends_with("= None"));
}

Origin origin_of(const Package& wheel) {
  constexpr size_t small = 64 << 10;
  Origin origin;
  std::string installer = lower(trim(text_in(wheel.record + "/INSTALLER", small))), url, vcs,
              commit, below;
  origin.installer = installer.substr(0, installer.find(' '));
  // An egg-info names no installer, and conda's own package need not have the same name.
  if (installer.empty() && !wheel.record.ends_with(".dist-info") &&
      !expand_pattern(prefix_of_packages(wheel.root), cat("conda-meta/*", wheel.name, '-',
                                                          public_version(wheel.version), "-*.json"))
           .empty())
    origin.installer = "conda";
  std::string json = text_in(wheel.record + "/direct_url.json", small);
  bool is_folder_url = false;
  read_json(json, [&](std::string_view name, JsonType, std::string_view value) {
    url = name == "url" ? value : url;
    vcs = name == "vcs_info.vcs" ? value : vcs;
    commit = name == "vcs_info.commit_id" ? value : commit;
    below = name == "subdirectory" ? cat("#subdirectory=", value) : below;
    is_folder_url = is_folder_url || name == "dir_info";
  });
  // An address with a password in it must not get into a log.
  if (origin.installer != "conda" && !contains(url, "@"))
    origin.source = is_folder_url && url.starts_with("file://") ? url
                    : vcs == "git"                              ? cat("git+", url, '@', commit)
                                                                : "";
  origin.source += origin.source.empty() ? "" : below;
  std::erase(json, ' ');
  origin.is_editable = contains(json, "\"editable\":true");
  // PyTorch's own wheels, such as torchtext, keep the tag inside and change only the file's name.
  bool is_pytorchs = wheel.name.starts_with("torch") && !contains(wheel.name, "-");
  // PyPI takes no wheel with this tag. One from elsewhere has its address recorded, or "+cu121".
  origin.is_built_here =
      origin.installer != "conda" &&
      (!origin.source.empty() ||
       (!wheel.record.ends_with(".dist-info") && !wheel.root.starts_with("/usr/lib")) ||
       (url.empty() && !contains(wheel.version, "+") && !is_pytorchs &&
        contains(text_in(wheel.record + "/WHEEL", small), "-linux_")));
  return origin;
}

} // namespace cudashim
