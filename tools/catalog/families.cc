#include "catalog/families.h"

#include "base/files.h"

namespace cudashim {

const std::vector<Family>& families() {
  using namespace trait;
  constexpr int any = Release::any;
  constexpr Soname late_10{"10", {{10, 1}, {10, 2}}};
  static const std::vector<Family> table{
// clang-format off
#define FAMILY(name, globs, numbering, facts, flags, ...) \
  {.id = #name, .stems = split(globs, ' '), .versioning = Versioning::numbering, .traits = (flags), \
   .has_smoke = ((flags) & (kernel | compiler)) != 0, __VA_ARGS__},
// clang-format on
#include "catalog/families.def"
  };
  return table;
}

const std::vector<Tool>& tools() {
  using namespace trait;
  static const std::vector<Tool> table{
#define TOOL(id, flags, ...)                                                                       \
  {.name = #id, .traits = (flags), .has_smoke = ((flags)&compiler) != 0, __VA_ARGS__},
#include "catalog/families.def" // NOLINT(readability-duplicate-include)
  };
  return table;
}

const Family* family_of(std::string_view library) {
  std::string stem = stem_of(library);
  for (const Family& family : families())
    for (const std::string& glob : family.stems)
      if (glob_matches(glob.data(), glob.data() + glob.size(), stem.c_str()))
        return &family;
  return nullptr;
}

const Tool* tool_of(std::string_view program) {
  for (const Tool& tool : tools())
    if (tool.name == base_name(program))
      return &tool;
  return nullptr;
}

const Family* family_of_function(std::string_view function) {
  const Family* best = nullptr;
  size_t longest = 0;
  for (const Family& family : families()) {
    for (const std::string& prefix : family.function_prefixes) {
      if (function.starts_with(prefix) && prefix.size() > longest) {
        best = &family;
        longest = prefix.size();
      }
    }
  }
  return best;
}

const Family* family_named(std::string_view id) {
  auto found = ranges::find(families(), id, &Family::id);
  return found == families().end() ? nullptr : &*found;
}

Strings library_prefixes() {
  Strings prefixes;
  for (const Family& family : families())
    for (const std::string& stem : family.stems)
      add_unique(prefixes, stem.substr(0, 5));
  return prefixes;
}

std::string stem_of(std::string_view library) {
  std::string name = base_name(library);
  return name.substr(0, name.find(".so"));
}

std::string suffix_of(std::string_view library) {
  std::string name = base_name(library);
  size_t at = name.find(".so.");
  return at == std::string::npos ? "" : name.substr(at + 4);
}

std::string other_stem_of(std::string_view library) {
  const Family* family = family_of(library);
  if (!family || family->successor.soname.empty())
    return "";
  std::string stem = stem_of(library), later = stem_of(family->successor.soname);
  return stem == family->stems[0] ? later : stem == later ? family->stems[0] : "";
}

bool are_versions_of_one(std::string_view library, std::string_view other) {
  std::string stem = stem_of(other);
  return stem_of(library) == stem || (!stem.empty() && other_stem_of(library) == stem);
}

Span releases_of(std::string_view soname) {
  const Family* family = family_of(soname);
  if (!family || family->versioning == Versioning::driver)
    return {};
  if ((base_name(soname) + '.').starts_with(family->successor.soname + '.'))
    return family->successor.releases;
  std::string suffix = suffix_of(soname);
  for (const Soname& known : family->sonames)
    if (suffix == known.suffix && stem_of(soname) != family->builtins)
      return known.releases;
  return parse_span(suffix);
}

Span toolkits_of(std::string_view soname) {
  const Family* family = family_of(soname);
  return family && family->versioning == Versioning::toolkit ? releases_of(soname) : Span{};
}

std::string soname_in(const std::string& stem, const Span& toolkits) {
  int major = toolkits.first.major;
  if (!toolkits.known() || major != toolkits.last.major)
    return "";
  // Before CUDA 11, a soname has the minor too.
  std::string exact = toolkits.first == toolkits.last ? to_string(toolkits) : "";
  std::string suffix = major >= 11 ? cat(major) : exact;
  for (const Soname& known : family_of(stem)->sonames) {
    if (known.releases.overlaps(toolkits))
      suffix = known.suffix;
    else if (contains(known.suffix, ".") && known.releases.first.major == major)
      suffix = exact; // libnvrtc.so.11.2 serves from 11.2 on. Each earlier minor has its own.
  }
  return suffix.empty() ? "" : cat(stem, ".so.", suffix);
}

std::string describe_release(const Family& family, const Span& releases) {
  return cat(family.versioning == Versioning::toolkit ? "CUDA" : family.title, ' ',
             to_string(releases));
}

} // namespace cudashim
