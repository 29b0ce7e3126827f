// NVRTC and nvJitLink make GPU code at run time. Another release of one has the same functions, but
// takes other architectures, and an older nvJitLink cannot read a newer NVRTC's output.
#include "catalog/releases.h"
#include "compat/objections.h"

namespace cudashim {
namespace {

constexpr char compiler_stem[] = "libnvrtc", linker_stem[] = "libnvJitLink";

bool is_other_release(const RequiredSymbols& required, const Library& target) {
  std::string stem = stem_of(target.soname);
  return (stem == compiler_stem || stem == linker_stem) && required.releases.known() &&
         target.releases.known() && !is_same_library(required.wanted, target);
}

bool is_too_old(int capability, const RequiredSymbols& required, const Library& target) {
  return cuda_release(required.releases.first).oldest_capability <= capability &&
         capability < cuda_release(target.releases.last).oldest_capability;
}

bool is_too_new(int capability, const RequiredSymbols& required, const Library& target) {
  return cuda_release(target.releases.first).newest_capability < capability &&
         capability <= cuda_release(required.releases.last).newest_capability;
}

// 90 for "sm_90a", and 0 for a word that is no architecture.
int capability_in(std::string_view word) {
  word.remove_prefix(word.find('_') + 1);
  if (word.ends_with('a') || word.ends_with('f'))
    word.remove_suffix(1);
  return word.size() <= 3 ? static_cast<int>(parse_number(word).value_or(0)) : 0;
}

struct Partner {
  Library library;
  bool stands_in; // For another release.
};

// The libraries with that stem which the process has. With `looks_ahead`, also those that a
// consumer names and would find.
std::vector<Partner> find_partners(const loader::LinkMap& map, Inventory& inventory,
                                   const RequiredSymbols& required, const std::string& stem,
                                   bool looks_ahead) {
  std::vector<Partner> partners;
  auto add = [&](const elf::File& file, const Strings& names) {
    std::string behind = target_behind(file);
    bool has_other_name = ranges::any_of(names, [&](const std::string& name) {
      return !releases_of(name).overlaps(releases_of(file.soname));
    });
    partners.push_back({inventory.library_at(behind.empty() ? file.path : behind),
                        !behind.empty() || has_other_name});
  };
  for (const loader::Object& object : map.objects())
    if (stem_of(object.file.soname) == stem)
      add(object.file, object.names);
  for (const std::string& consumer : looks_ahead ? required.consumers : Strings{})
    for (const std::string& name : elf::words_in_constants(consumer, {stem + ".so"}))
      if (map.find(name) == loader::nobody)
        if (std::optional<elf::File> found = map.search(name, elf::read(consumer)).found)
          add(*found, {});
  return partners;
}

} // namespace

Judgement judge_architectures_named(const RequiredSymbols& required, const Library& target) {
  if (!is_other_release(required, target))
    return {};
  Strings rejected;
  for (const std::string& consumer : required.consumers)
    for (const std::string& word : elf::words_in_constants(consumer, {"compute_", "sm_", "lto_"}))
      if (int capability = capability_in(word);
          capability > 0 &&
          (is_too_old(capability, required, target) || is_too_new(capability, required, target)))
        add_unique(rejected, word);
  if (rejected.empty())
    return {};
  return {Verdict::unsafe,
          {"the program names {architectures}, which {} of {target_release} rejects",
           join_some(rejected, 3), target.family->title, target.version()}};
}

Judgement judge_gpu_too_new(const RequiredSymbols& required, const Library& target,
                            int capability) {
  if (!is_other_release(required, target) || !is_too_new(capability, required, target))
    return {};
  return {Verdict::unsafe,
          {"{} of {target_release} cannot make code for this GPU, of capability {capability}",
           target.family->title, target.version(), capability_text(capability)}};
}

Judgement judge_compiler_and_linker(const loader::LinkMap& map, Inventory& inventory,
                                    const RequiredSymbols& required, const Library& target) {
  bool is_compiler = stem_of(target.soname) == compiler_stem;
  if (!is_compiler && stem_of(target.soname) != linker_stem)
    return {};
  bool stands_in = is_other_release(required, target);
  for (const Partner& partner : find_partners(
           map, inventory, required, is_compiler ? linker_stem : compiler_stem, stands_in)) {
    const Library& compiler = is_compiler ? target : partner.library;
    const Library& linker = is_compiler ? partner.library : target;
    Message clash(
        "nvJitLink of {linker_release} cannot link what NVRTC of {compiler_release} makes",
        linker.version(), compiler.version());
    if ((stands_in || partner.stands_in) && linker.releases.last < compiler.releases.first)
      return {Verdict::unsafe,
              {"{}, and this process takes {conflicts_with}", clash, partner.library.path()},
              clash.text};
  }
  return {};
}

} // namespace cudashim
