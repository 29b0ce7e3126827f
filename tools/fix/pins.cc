// A pin is an exact: or auto: rule, and so is judged for each program as strictly as it was for the
// first. A package for another CUDA major, or another environment's child, does not get its target.
#include "fix/pins.h"

#include "config/rules.h"
#include "elf/file.h"
#include "fix/steps.h"

#include <filesystem>
#include <set>

namespace cudashim::fix {
namespace {

constexpr std::string_view heading =
                               "# Written by cudashim fix. `cudashim fix --undo` removes it.\n",
                           second_heading = "# In case they are opened later:\n";

std::string line_for(const Pin& pin, const std::string& folder, const std::string& prefix) {
  bool is_inside = !prefix.empty() && pin.target.starts_with(prefix + '/');
  std::string path =
      is_inside ? "/./" + std::filesystem::path(pin.target).lexically_relative(folder).native()
                : pin.target;
  std::string line = rule_line(
      pin.name, path, pin.verdict == Verdict::exact ? Rule::Kind::exact : Rule::Kind::automatic);
  if (line.empty())
    throw Failure(phrase("no rule can hold the path {}; choose a plainer one", pin.target));
  return (is_inside ? line.erase(line.find("=/./") + 1, 3) : line) + '\n';
}

} // namespace

std::vector<Pin> pins_in(const std::string& file) {
  std::string text = text_in(file, 16 << 20);
  size_t second = std::min(text.find(second_heading), text.size());
  std::vector<Pin> pins;
  try {
    for (const auto& [part, asker] :
         {std::pair{text.substr(0, second), "?"}, {text.substr(second), ""}})
      for (const Rule& rule : parse_rules(part, {file, true, real_path(dir_name(file)), ""}))
        if (!rule.target.empty())
          pins.push_back({rule.name, std::filesystem::path(rule.target).lexically_normal(), asker,
                          rule.kind == Rule::Kind::exact ? Verdict::exact : Verdict::compatible});
  } catch (const BadSetting&) {
    return {};
  }
  return pins;
}

bool is_dead(const Pin& pin) {
  return !(contains(pin.name, ".so") ? elf::read(pin.target).ok() : is_executable(pin.target)) ||
         !open_folder_above(dir_name(pin.target)).empty();
}

std::string text_with_pins(const std::string& file, const std::vector<Pin>& added,
                           const std::string& prefix) {
  std::vector<Pin> pins = pins_in(file);
  std::erase_if(pins, is_dead);
  std::string folder = std::filesystem::weakly_canonical(dir_name(file));
  std::set<std::string> asked, others;
  for (const Pin& pin : append(pins, added))
    (pin.asker.empty() ? others : asked).insert(line_for(pin, folder, prefix));
  std::erase_if(others, [&asked](const std::string& line) { return asked.contains(line); });
  return cat(heading, join({asked.begin(), asked.end()}, ""), others.empty() ? "" : second_heading,
             join({others.begin(), others.end()}, ""));
}

} // namespace cudashim::fix
