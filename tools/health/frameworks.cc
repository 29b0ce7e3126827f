// Finds each framework of the catalog, and reads its CUDA from files: a Python file of the build,
// the names of its binary and distribution, its requirements, and last the binary itself.
#include "health/checks.h"

#include "base/files.h"
#include "catalog/families.h"
#include "elf/file.h"

namespace cudashim {
namespace {

// With a newline before it, so that a key can ask for the start of a line.
std::string text_of(const Strings& paths) {
  return paths.empty() ? "" : '\n' + text_in(paths[0], 1 << 20);
}

// For a family with releases of its own. The major is in the build's facts, or in a requirement
// such as "nvidia-cudnn-cu12<10.0,>=9.3".
std::string required_soname(const Family& family, std::string_view facts,
                            std::string_view metadata) {
  std::string version = number_after(facts, family.id + "_version");
  if (size_t at = metadata.find(cat("\nRequires-Dist: ", family.wheel, "-cu"));
      version.empty() && at != std::string_view::npos)
    version = number_after(metadata.substr(at, metadata.find_first_of(";\n", at + 1) - at), "=");
  return version.empty() ? "" : cat(family.stems[0], ".so.", split(version, '.')[0]);
}

// "cuda118" is 11.8, and "cuda12" any 12.
Span release_in_name(const std::string& path) {
  std::string digits = number_after(base_name(path), "cuda");
  bool has_minor = digits.size() == 3 || (digits.size() == 2 && digits[0] >= '8');
  return parse_span(has_minor ? digits.insert(digits.size() - 1, ".") : digits);
}

// A framework that follows another takes its build for the nearest CUDA of the same major.
Strings build_for(const Strings& builds, const Span& leader) {
  auto distance = [&leader](const std::string& path) {
    Release release = release_in_name(path).first;
    int behind = leader.first.minor - release.minor;
    return release.major != leader.first.major ? 1000 : behind >= 0 ? behind : 100 - behind;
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

Framework describe(const FrameworkKind& kind, const std::string& packages,
                   const Framework* leader) {
  Framework found{&kind, kind.title, "", packages};
  std::string distribution;
  for (const std::string& name : kind.distributions)
    for (const std::string& folder : expand_pattern(packages, name + "-*-info"))
      distribution = distribution.empty() ? folder : distribution;
  if (Strings parts = split(base_name(distribution), '-'); parts.size() > 1)
    found.version = parts[1].substr(0, std::min(parts[1].rfind(".dist"), parts[1].rfind(".egg")));
  for (const std::string& pattern : kind.binaries)
    if (Strings paths = expand_pattern(packages, pattern); found.binaries.empty())
      found.binaries = paths;

  if (!kind.follows.empty() && !found.binaries.empty()) {
    Span wanted = leader ? leader->toolkits : Span{};
    found.binaries = build_for(found.binaries, wanted);
    found.lacks_build_for = found.binaries.empty() ? wanted : Span{};
  }
  std::string facts = kind.facts.empty() ? "" : text_of(expand_pattern(packages, kind.facts));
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

  for (const std::string& stem : kind.opens) {
    const Family& family = *family_of(stem);
    found.opens.push_back(family.versioning == Versioning::own
                              ? required_soname(family, facts, metadata)
                              : soname_in(stem, found.toolkits));
  }
  std::erase(found.opens, "");
  if (!kind.linked.empty() && toolkits_used_by(found.binaries[0], {}).known()) {
    found.opens.clear();
    if (Strings top = expand_pattern(packages, kind.linked); !top.empty())
      found.binaries = top;
  }
  if (leader)
    found.binaries.insert(found.binaries.begin(), leader->binaries.begin(), leader->binaries.end());
  found.loads_wheels = parse_span(found.version).first.major >= kind.loads_wheels_from;
  found.has_xla = kind.compiler == GpuCompiler::xla && !found.version.starts_with("1.");
  return found;
}

} // namespace

std::vector<Framework> find_frameworks(const Strings& packages) {
  std::vector<Framework> found;
  for (const FrameworkKind& kind : framework_kinds()) {
    auto leader = ranges::find(found, kind.follows, &Framework::title);
    auto folder = ranges::find_if(packages, [&kind](const std::string& path) {
      return !kind.mark.empty() && !expand_pattern(path, kind.mark).empty();
    });
    if (folder != packages.end())
      found.push_back(describe(kind, *folder, leader == found.end() ? nullptr : &*leader));
  }
  return found;
}

} // namespace cudashim
