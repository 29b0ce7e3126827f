// How long it takes to plan PyTorch's whole set of libraries among 10 installs. The libraries are
// stand-ins with every function of their release. Nothing here fails for being slow.
#include "abi/abi.h"
#include "diagnose/diagnose.h"
#include "tests/redirect/world.h"

#include <cstdio>
#include <sys/wait.h>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// What libtorch_cuda.so and libtorch_cpu.so of PyTorch 2.5.1 import, by soname.
std::map<std::string, Strings> imports_of_torch() {
  std::map<std::string, Strings> imports;
  for (const std::string& line : split(text_in(source("tests/bench/torch.txt"), 1 << 20), '\n'))
    if (Strings words = split(line, ' '); line.starts_with("lib"))
      imports[words[0]].assign(words.begin() + 1, words.end());
  return imports;
}

void add_toolkit(World& world, const std::string& root, const std::string& release,
                 const std::map<std::string, Strings>& imports) {
  Span span = parse_span(release);
  for (const auto& [wanted, used] : imports) {
    const Family& family = *family_of(wanted);
    bool is_own = family.versioning == Versioning::own;
    std::string soname = is_own ? wanted : soname_in(stem_of(wanted), span);
    Strings functions = is_own ? used : abi::api(family.id, span);
    for (const std::string& name : is_own ? Strings{} : abi::undeclared_exports(family.id, span))
      add_unique(functions, name);
    world.install(cat(root, "/lib64/", soname), returning(0, functions));
  }
  world.library(cat(root, "/lib64/libnvrtc-builtins.so.", release), "");
}

} // namespace

TEST_CASE("planning PyTorch's set") {
  World world;
  std::map<std::string, Strings> imports = imports_of_torch();
  std::string code;
  Strings needs;
  for (const auto& [soname, functions] : imports) {
    needs.push_back(world.library("gone/" + soname, returning(0, functions)));
    for (const std::string& name : functions)
      code += cat("int ", name, "(void); void* use_", name, " = ", name, ";\n");
  }
  std::string torch = world.library("env/site-packages/torch/lib/libtorch_cuda.so", code, needs);
  auto add_installs = [&](const Strings& releases) {
    for (const std::string& release : releases)
      add_toolkit(world, cat("cuda", world.environment["CUDASHIM_SEARCH"].size()), release,
                  imports);
  };
  auto measure = [&](const char* what) {
    world.environment["CUDASHIM_REDIRECT"] = "try";
    std::vector<double> times[2];
    for (int round = 0; round < 22; ++round) {
      Context context(world.environment);
      Cache cache(context.settings.cache, context.environment);
      context.cache = round % 2 ? &cache : nullptr;
      loader::LinkMap map = context.map_of("/bin/sh");
      map.start({});
      // Each plan is made in a process of its own, as a helper's is.
      std::string file = world / "time";
      if (pid_t child = fork(); child == 0) {
        auto start = std::chrono::steady_clock::now();
        Diagnosis found =
            diagnose(context, foresee({map, torch, loader::LinkMap::program, {}, torch}));
        std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
        write_file_atomically(file, found.plan->works() ? std::to_string(time.count()) : "", 0600);
        _exit(0);
      } else {
        waitpid(child, nullptr, 0);
      }
      REQUIRE(!text_in(file, 100).empty());
      times[round % 2].push_back(std::stod(text_in(file, 100)));
    }
    for (std::vector<double>& list : times)
      ranges::sort(list);
    printf("plan:   %zu libraries, %s: %.0f ms with no cache, %.0f ms warm\n", imports.size(), what,
           times[0][5], times[1][5]);
  };
  add_installs({"13.0"});
  measure("1 install");
  add_installs({"11.2", "11.4", "11.6", "11.7", "11.8", "13.0", "13.1", "13.1", "13.2"});
  measure("10 installs, none of its major");
}
