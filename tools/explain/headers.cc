// Finds a header of CUDA's or Python's that a failed compiler cannot have found. It follows the
// #include lines from the source file. Macros are not evaluated, so it follows only lines that no
// #if surrounds, apart from one around the whole file.
#include "explain/builds.h"

#include "base/arch.h"
#include "base/files.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "shim/shared/build_steps.h"

#include <set>

namespace cudashim {
namespace {

constexpr size_t most_headers_read = 3000, header_size_limit = 1 << 20;

// The id of the family that each header comes with, by the start of its name.
constexpr std::pair<std::string_view, std::string_view> header_families[] = {
    {"cuda.h", "cudart"},      {"cuda_runtime", "cudart"},
    {"cuda_fp16.h", "cudart"}, {"cuda_bf16.h", "cudart"},
    {"cuda_fp8.h", "cudart"},  {"cublas", "cublas"},
    {"cufft", "cufft"},        {"curand", "curand"},
    {"cusolver", "cusolver"},  {"cusparseLt.h", "cusparseLt"},
    {"cusparse", "cusparse"},  {"nvrtc.h", "nvrtc"},
    {"cudnn.h", "cudnn"},      {"nccl.h", "nccl"},
    {"cupti.h", "cupti"},      {"nvjpeg.h", "nvjpeg"},
    {"cufile.h", "cufile"},    {"NvInfer", "tensorrt"},
    {"crt/host_", "cudart"}};

const Family* family_of_header(std::string_view header) {
  for (const auto& [start, id] : header_families)
    if (header.starts_with(start) && header.ends_with(".h") &&
        !contains(header.substr(start.size()), "/"))
      return family_named(id);
  return nullptr;
}

std::string without_block_comments(std::string_view text) {
  std::string rest;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "/*")
      at = std::min(text.find("*/", at + 2), text.size()) + 1;
    else if (text.substr(at, 2) == "//")
      at = std::min(text.find('\n', at), text.size()) - 1;
    else
      rest += text[at];
  }
  return rest;
}

// Whether the #if at `start` is an include guard, or has only an #error as its #else. PyTorch's
// wheels put each header in such a block.
bool is_surely_compiled(const Strings& lines, size_t start) {
  auto operand = [&lines](size_t at) { return trim(std::string_view(lines[at]).substr(6)); };
  size_t at = start + 1;
  for (int depth = 0; at < lines.size(); ++at) {
    if (depth == 0 && (lines[at].starts_with("el") || lines[at].starts_with("endif")))
      break;
    depth += lines[at].starts_with("if") ? 1 : lines[at].starts_with("endif") ? -1 : 0;
  }
  if (at < lines.size() && lines[at].starts_with("endif"))
    return lines[start].starts_with("ifndef") && lines[start + 1].starts_with("define") &&
           operand(start) == operand(start + 1);
  return at + 1 < lines.size() && lines[at].starts_with("else") &&
         lines[at + 1].starts_with("error");
}

// Each name keeps its opening < or ".
Strings certain_includes(const std::string& path) {
  Strings lines, names;
  for (const std::string& line :
       split(without_block_comments(text_in(path, header_size_limit)), '\n'))
    if (std::string_view text = trim(line); text.starts_with('#'))
      lines.emplace_back(trim(text.substr(1)));
  size_t open_blocks = 0, sure_blocks = 0; // The sure ones are the outermost.
  for (size_t at = 0; at < lines.size(); ++at) {
    const std::string& line = lines[at];
    if (line.starts_with("if")) {
      // Only the first lines can open such a block, which also bounds the work.
      sure_blocks += at < 4 && sure_blocks == open_blocks && is_surely_compiled(lines, at) ? 1 : 0;
      ++open_blocks;
    } else if (open_blocks > 0 && (line.starts_with("el") || line.starts_with("endif"))) {
      sure_blocks = std::min(sure_blocks, open_blocks - 1);
      open_blocks -= line.starts_with("endif") ? 1 : 0;
    }
    std::string_view name =
        line.starts_with("include") ? trim(std::string_view(line).substr(7)) : "";
    if (open_blocks == sure_blocks && (name.starts_with('<') || name.starts_with('"')))
      names.emplace_back(name.substr(0, name.find_first_of(">\"", 1)));
  }
  return names;
}

// A folder that the compiler may search counts as searched.
Strings include_folders(const FailedStep& step, const Environment& environment) {
  Strings folders = option_values(step.arguments, {"-I", "--include-directory"});
  for (size_t at = 0; at < step.arguments.size(); ++at)
    for (std::string_view option : {"-isystem", "-iquote", "-idirafter"})
      if (const std::string& argument = step.arguments[at]; argument.starts_with(option))
        folders.push_back(argument == option && at + 1 < step.arguments.size()
                              ? step.arguments[at + 1]
                              : argument.substr(option.size()));
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"})
    append(folders, split(value_of(environment, name), ':'));
  for (std::string& folder : folders)
    folder = step.file(folder);
  std::string prefix = dir_name(dir_name(real_path(step.path)));
  Strings roots = option_values(step.arguments, {"--sysroot", "-isysroot"});
  if (roots.empty() && is_folder(prefix + "/conda-meta"))
    roots = expand_pattern(prefix, "*/sysroot");
  for (const std::string& root : roots.empty() ? Strings{""} : roots)
    for (const char* inner :
         {"/usr/local/include", "/usr/include/" CUDASHIM_TRIPLET, "/usr/include"})
      add_unique(folders, root + inner);
  add_unique(folders, prefix + "/include");
  return folders;
}

Cause absent_python_header(const Strings& searched, const Strings& chain, Inventory& inventory) {
  Cause cause(CauseId::not_installed, "none of the build's folders has Python.h",
              {"install Python's development files, and add their folder with -I"});
  for (const std::string& folder : searched) {
    if (!folder.starts_with("/usr/include/python"))
      continue;
    cause.why = {"{folder} has no Python.h, which the system ships apart from Python", folder};
    Fix fix = Installer(chain, inventory).compiler();
    auto* install =
        fix.actions.empty() ? nullptr : std::get_if<action::Install>(fix.actions.data());
    if (install && install->channel.empty()) {
      install->requirements = {base_name(folder) + (install->manager == "apt" ? "-dev" : "-devel")};
      cause.fixes = {fix};
    }
  }
  return cause;
}

// The CUDA major of the headers in a folder, from the runtime's.
Span major_of_headers(const std::string& folder) {
  constexpr std::string_view mark = "#define CUDART_VERSION";
  std::string text = text_in(folder + "/cuda_runtime_api.h", 64 << 10);
  size_t at = text.find(mark);
  return at == std::string::npos
             ? Span{}
             : parse_span(cat(strtol(&text[at + mark.size()], nullptr, 10) / 1000));
}

} // namespace

Cause absent_header(const std::string& header, const Strings& searched, const std::string& variable,
                    const Strings& chain, Inventory& inventory) {
  const Family* family = family_of_header(header);
  if (!family)
    return absent_python_header(searched, chain, inventory);
  Span major;
  Strings folders;
  for (const std::string& folder : searched) {
    major = major.known() ? major : major_of_headers(folder);
    append(folders, expand_pattern(dir_name(folder), "targets/*/include"));
  }
  for (const Install& install : inventory.installs())
    for (const char* pattern :
         {"include", "targets/*/include", "nvidia/*/include", "extras/CUPTI/include"})
      for (const std::string& folder : expand_pattern(install.root, pattern))
        if (why_place_is_excluded(cat(folder, '/', header), &install).empty())
          folders.push_back(folder);
  auto serves = [&](const std::string& folder) {
    return is_file(cat(folder, '/', header)) && folder != "/usr/include" &&
           major_of_headers(folder).overlaps(major);
  };
  // Whole toolkits come first: the runtime's wheel lacks the crt folder that its headers include.
  ranges::stable_partition(folders,
                           [](const std::string& folder) { return is_folder(folder + "/crt"); });
  if (auto folder = ranges::find_if(folders, serves); folder != folders.end())
    return {CauseId::not_on_path,
            {"{file} is in a folder that the build does not search", cat(*folder, '/', header)},
            {put_first(variable, *folder)}};
  return {CauseId::not_installed,
          major.known() ? Message("no copy of {wanted} for CUDA {release} was found", header, major)
                        : Message("no copy of {wanted} was found", header),
          {phrase("install the development files of {}",
                  header.starts_with("crt/") ? "nvcc" : family->title)}};
}

std::optional<Finding> explain_includes(const FailedStep& step, Inventory& inventory) {
  // For CUDA source, clang adds a toolkit's folders by itself.
  bool is_clang = contains(base_name(real_path(step.path)), "clang");
  Strings searched = include_folders(step, inventory.environment()), missing, queue;
  for (const std::string& argument : step.arguments) {
    if (is_clang && (argument.ends_with(".cu") || argument.ends_with("cuda")))
      return std::nullopt;
    if (is_source_name(argument) && is_file(step.file(argument)))
      queue.push_back(step.file(argument));
  }
  std::set<std::string> seen;
  auto follow = [&](const std::string& name, const std::string& beside) {
    std::string path = beside.empty() || name.starts_with('/') ? name : cat(beside, '/', name);
    bool found = path.starts_with('/') && is_file(path);
    if (!found && !seen.insert(name).second)
      return;
    for (auto folder = searched.begin(); !found && folder != searched.end(); ++folder)
      found = is_file(path = cat(*folder, '/', name));
    if (found && seen.insert(real_path(path)).second)
      queue.push_back(path);
    else if (!found && (family_of_header(name) || name == "Python.h"))
      missing.push_back(name);
  };
  for (const std::string& name : option_values(step.arguments, {"-include"}))
    follow(name, step.file("."));
  for (size_t at = 0; at < std::min(queue.size(), most_headers_read); ++at)
    for (std::string file = queue[at]; const std::string& name : certain_includes(file))
      follow(name.substr(1), name[0] == '"' ? dir_name(file) : "");
  if (missing.empty())
    return std::nullopt;
  std::vector<Cause> causes;
  for (const std::string& header : missing)
    causes.push_back(absent_header(header, searched, "CPATH", step.chain, inventory));
  Finding finding =
      step_finding(step, missing[0], phrase("the compiler cannot find {}", join_some(missing, 4)),
                   all_of_these(causes));
  finding.tried = searched;
  return finding;
}

} // namespace cudashim
