#include "tests/support/sandbox.h"

#include <stdexcept>
#include <sys/stat.h>
#include <unistd.h>

namespace cudashim::test {
namespace {

constexpr size_t file_limit = size_t{1} << 30;

void require(bool worked, const std::string& what) {
  if (!worked)
    throw std::runtime_error(cat(what, ": ", error_text(errno)));
}

// CUDASHIM_TEST_SYSROOT names another glibc, which fixtures are then built for and run under.
Strings sysroot_flags(bool shared) {
  std::string sysroot = value_of(current_environment(), "CUDASHIM_TEST_SYSROOT");
  if (sysroot.empty())
    return {};
  Strings flags{"--sysroot=" + sysroot, cat("-B", sysroot, "/usr/lib64"),
                cat("-L", sysroot, "/usr/lib64"), cat("-L", sysroot, "/lib64"),
                cat("-Wl,--disable-new-dtags,-rpath,", sysroot, "/lib64"),
                // The kernel's headers are the host's.
                "-idirafter/usr/include", "-idirafter/usr/include/x86_64-linux-gnu"};
  if (!shared)
    flags.push_back(cat("-Wl,--dynamic-linker=", sysroot, "/lib64/ld-linux-x86-64.so.2"));
  return flags;
}

} // namespace

std::string built(std::string_view path) {
  return cat(dir_name(dir_name(real_path("/proc/self/exe"))), '/', path);
}

std::string source(std::string_view path) {
  return cat(CUDASHIM_SOURCE_DIR, '/', path);
}

std::string find_program(std::string_view name) {
  for (const std::string& folder : split(value_of(current_environment(), "PATH"), ':'))
    if (std::string path = cat(folder, '/', name); is_executable(path))
      return path;
  return "";
}

Sandbox::Sandbox() {
  std::string folder = "/tmp/cudashim-test-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, folder);
  root = real_path(folder);
  environment = {{"PATH", "/usr/bin:/bin"},
                 {"HOME", *this / "home"},
                 {"LC_ALL", "C"},
                 {"CUDASHIM_CACHE", *this / "cache"},
                 {"CUDASHIM_SEARCH_DEFAULTS", "0"}};
}

Sandbox::~Sandbox() {
  remove_tree(root);
}

std::string Sandbox::operator/(std::string_view path) const {
  std::string full = cat(root, '/', path);
  make_folders(dir_name(full), 0755);
  return full;
}

std::string Sandbox::write(std::string_view path, std::string_view content, int mode) const {
  std::string full = *this / path;
  require(write_file_atomically(full, content, mode), full);
  return full;
}

std::string Sandbox::copy(const std::string& from, std::string_view path) const {
  std::optional<std::string> content = read_file(from, file_limit);
  require(content.has_value(), from);
  return write(path, *content, 0755);
}

std::string Sandbox::link(const std::string& target, std::string_view path) const {
  std::string full = *this / path;
  require(symlink(target.c_str(), full.c_str()) == 0, full);
  return full;
}

std::string Sandbox::compile(std::string_view path, const std::string& code,
                             const Strings& flags) const {
  std::string output = *this / path;
  std::string input =
      code.starts_with('/') && is_file(code) ? code : write(cat("src/", digest(code), ".c"), code);
  Strings arguments{CUDASHIM_C_COMPILER, "-D_GNU_SOURCE", "-fPIC", "-pipe", "-o", output, input,
                    "-Wl,--no-as-needed"};
  for (const Strings& more : {sysroot_flags(has(flags, "-shared")), flags})
    arguments.insert(arguments.end(), more.begin(), more.end());
  Outcome compiler = run_to_end({arguments, current_environment()});
  if (compiler.status != 0)
    throw std::runtime_error(cat("cannot build ", path, ":\n", compiler.err));
  return output;
}

std::string Sandbox::library(std::string_view path, const std::string& code, Strings flags) const {
  flags.insert(flags.begin(),
               {"-shared", "-Wl,--default-symver", "-Wl,-soname," + base_name(path)});
  return compile(path, code, flags);
}

std::string Sandbox::program(std::string_view path, const std::string& code, Strings flags) const {
  flags.insert(flags.end(), {"-ldl", "-pthread", "-Wl,--allow-shlib-undefined"});
  return compile(path, code, flags);
}

Run Sandbox::run(const Strings& arguments, const Environment& extra) const {
  Environment merged = environment;
  for (const auto& [name, value] : extra)
    merged[name] = value;
  std::erase_if(merged, [](const auto& entry) { return entry.second == unset; });
  Run result{run_to_end({arguments, merged, time_limit, root})};
  if (result.start_error)
    throw std::runtime_error(
        cat("cannot run ", arguments[0], ": ", error_text(result.start_error)));
  return result;
}

Run Sandbox::preloaded(const Strings& arguments, Environment extra) const {
  extra.emplace("LD_PRELOAD", built("lib/libcudashim.so"));
  return run(arguments, extra);
}

Run Sandbox::observed(const Strings& arguments, Environment extra) const {
  extra.emplace("LD_PRELOAD", built("lib/libcudashim.so"));
  return logged(arguments, extra);
}

Run Sandbox::cudashim(Strings arguments, Environment extra) const {
  arguments.insert(arguments.begin(), built("bin/cudashim"));
  return logged(arguments, std::move(extra));
}

Run Sandbox::logged(const Strings& arguments, Environment extra) const {
  std::string log = *this / "log.json";
  unlink(log.c_str());
  extra.insert({{"CUDASHIM_LOG_FILE", log}, {"CUDASHIM_LOG_FORMAT", "json"}});
  Run result = run(arguments, extra);
  result.log = read_file(log, file_limit).value_or("");
  result.records = parse_records(result.log);
  return result;
}

} // namespace cudashim::test
