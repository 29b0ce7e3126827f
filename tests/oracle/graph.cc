// Each library defines a few of the names that all share, and prints whose definition it gets. It
// also prints when its constructor and destructor run, what dlsym gives it, and whether it can open
// a plug-in that only some run paths lead to. So any change in the loader's work changes the
// output.
//
// A few things do change behind a guide, and docs/limits.md names them. They are left out of the
// output where they would show: see is_fresh, destructor_of and is_old_order_.
#include "tests/oracle/graph.h"

#include "base/release.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <random>
#include <set>

namespace cudashim::test {
namespace {

constexpr int shared_names = 4;

// A C++ static that several libraries have a copy of. The loader makes them one object.
const char* const counter = R"(
  template <typename T> struct Shared { static T count; };
  template <typename T> T Shared<T>::count;
  extern "C" __attribute__((visibility("hidden"))) int count_once_more() {
    return ++Shared<int>::count;
  })";

bool has_old_glibc() {
  Environment environment = current_environment();
  std::string other = value_of(environment, "CUDASHIM_TEST_GLIBC");
  return parse_span(other.empty() ? gnu_get_libc_version() : other).first < Release{2, 35};
}

struct Node {
  std::string name, folder;
  std::vector<int> needs; // An index that is not above its own closes a cycle.
  std::set<int> defines;
  std::set<std::string> run_path;
  bool is_runpath = false, has_soname = true;
};

class Builder {
public:
  Builder(const Sandbox& sandbox, const GraphParts& parts, unsigned seed)
      : sandbox_(sandbox), parts_(parts), random_(seed) {}

  Job build() {
    is_old_order_ = chance(30) || has_old_glibc();
    draw_nodes();
    draw_run_paths();
    sandbox_.link(parts_.plugin, "plugins/libplugin.so");
    for (int index = count() - 1; index > 0; --index) {
      const Node& node = nodes_[index];
      compile(index, node.folder, index);
      // Another build under the same name, which the loader takes unless an RPATH comes first.
      if (node.folder.starts_with("side") && chance(20))
        compile(index, "path", 100 + index);
    }
    Job job{steps(), {sandbox_ / "off"}, {sandbox_ / "off"}, chance(50) ? "exact" : "auto"};
    job.under_run = !nodes_[0].needs.empty() || chance(30);
    job.environment["LD_LIBRARY_PATH"] = sandbox_ / "path";
    if (is_old_order_)
      job.environment["GLIBC_TUNABLES"] = "glibc.rtld.dynamic_sort=1";
    return job;
  }

private:
  int count() const { return static_cast<int>(nodes_.size()); }
  // The standard's distributions differ between libraries.
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool chance(int percent) { return below(100) < percent; }

  void add_need(Node& node, int need) {
    if (!std::count(node.needs.begin(), node.needs.end(), need))
      node.needs.insert(node.needs.begin() + below(static_cast<int>(node.needs.size()) + 1), need);
  }

  // Node 0 is the program.
  void draw_nodes() {
    nodes_.resize(4 + below(6));
    bool is_linked = chance(35);
    int surely_off = 2 + below(count() - 2);
    for (int index = 0; index < count(); ++index) {
      Node& node = nodes_[index];
      node.name = cat("libnode", index, ".so.1");
      node.folder = index == surely_off || chance(25) ? "off"
                    : chance(50)                      ? "path"
                                                      : cat("side", index);
      node.is_runpath = chance(30);
      node.has_soname = chance(92);
      for (int name = 0; name < shared_names; ++name)
        if (chance(index > 0 ? 40 : 10))
          node.defines.insert(name);
      if (index > 1)
        add_need(nodes_[1 + below(index - 1)], index);
      for (int earlier = is_linked ? 0 : 1; earlier < index; ++earlier)
        if (chance(20))
          add_need(nodes_[earlier], index);
      if (index > 2 && !is_old_order_ && chance(4)) {
        add_need(node, 1 + below(index - 1));
        has_cycle_ = true;
      }
    }
    if (is_linked && chance(70))
      add_need(nodes_[0], 1);
  }

  void draw_run_paths() {
    for (int index = 0; index < count(); ++index) {
      Node& node = nodes_[index];
      if (chance(25))
        node.run_path.insert("plugins");
      // An RPATH also serves the needs of what it has brought in.
      std::vector<int> parents;
      for (int other = 0; other < index; ++other)
        if (std::count(nodes_[other].needs.begin(), nodes_[other].needs.end(), index))
          parents.push_back(other);
      bool may_inherit = !node.is_runpath && parents.size() == 1 && !nodes_[parents[0]].is_runpath;
      for (int need : node.needs)
        if (nodes_[need].folder.starts_with("side"))
          (may_inherit && chance(50) ? nodes_[parents[0]] : node)
              .run_path.insert(nodes_[need].folder);
    }
  }

  bool can_call(int index, int name) const {
    const Node& node = nodes_[index];
    return node.defines.contains(name) ||
           std::any_of(node.needs.begin(), node.needs.end(),
                       [&](int need) { return need > index && can_call(need, name); });
  }

  std::string definitions(const Node& node, int id) {
    std::string code;
    for (int name : node.defines)
      code += cat(chance(30) ? "__attribute__((weak)) " : "", "int shared", name,
                  "(void) { return ", id, "; }\nint data", name, " = ", id, ";\n");
    return code;
  }

  std::string source_of(int index, int id) {
    const Node& node = nodes_[index];
    std::string head = R"(
      int printf(const char*, ...), dlclose(void*), count_once_more(void);
      void *dlopen(const char*, int), *dlsym(void*, const char*);
      char* getenv(const char*);
      static char* unloads;
      // Whether no library has been unloaded since this one came.
      static int is_fresh(void) { return unloads == getenv("UNLOADS"); }
      static int call(int (*function)(void)) { return function ? function() : -1; }
      )" + definitions(node, id);
    std::string body = cat("printf(\" [", id, " count=%d\", count_once_more());\n");
    for (int name = 0; name < shared_names; ++name) {
      std::string function = cat("shared", name);
      bool is_there = can_call(index, name);
      if (!node.defines.contains(name))
        head += cat("int ", function, "(void)", is_there ? "" : " __attribute__((weak))", ";\n");
      body +=
          cat("printf(\" %d\", ", is_there ? function + "()" : cat("call(", function, ")"), ");\n");
      if (node.defines.contains(name))
        body += cat("printf(\" data=%d\", data", name, "++);\n");
    }
    body += cat("if (is_fresh()) printf(\" next=%d\", call(dlsym((void*)-1, \"shared",
                below(shared_names), "\")));\n");
    if (chance(30))
      body +=
          cat("printf(\" default=%d\", call(dlsym(0, \"shared", below(shared_names), "\")));\n");
    if (chance(30))
      body += "void* plugin = is_fresh() ? dlopen(\"libplugin.so\", 2) : 0;\n"
              "printf(\" plugin=%d\", plugin ? !dlclose(plugin) : 0);\n";
    for (int need : node.needs) {
      if (need > index) {
        head += cat("int report", need, "(void);\n");
        body += cat("report", need, "();\n");
      }
    }
    std::string first = chance(50) && can_call(index, 0) ? "shared0()" : "0";
    return cat(head, "int report", index, "(void) {\n", body, "return printf(\"]\"); }\n",
               "__attribute__((constructor)) static void start(void) {\n",
               "unloads = getenv(\"UNLOADS\"); printf(\" start", id, "=%d\", ", first, "); }\n",
               destructor_of(index));
  }

  // It must run before those of its needs. The loader does not promise more.
  std::string destructor_of(int index) const {
    std::string checks;
    for (int need : is_old_order_ || has_cycle_ ? std::vector<int>{} : nodes_[index].needs)
      checks += cat("extern int ended", need, "; if (ended", need, ") printf(\" late\");\n");
    return cat("int ended", index, ";\n__attribute__((destructor)) static void end(void) {\n",
               checks, "ended", index, " = 1; printf(\" end\"); }\n");
  }

  Strings link_flags(int index) {
    const Node& node = nodes_[index];
    Strings flags;
    for (int need : node.needs) {
      const Node& other = nodes_[need];
      std::string folder = need > index ? other.folder : "cycle";
      if (need <= index)
        sandbox_.compile("cycle/" + other.name, "", {"-shared"});
      flags.insert(flags.end(), {"-L" + sandbox_ / folder, "-l:" + other.name});
    }
    flags.emplace_back(node.is_runpath ? "-Wl,--enable-new-dtags" : "-Wl,--disable-new-dtags");
    for (const std::string& folder : node.run_path)
      flags.push_back("-Wl,-rpath,$ORIGIN/../" + folder);
    return flags;
  }

  void compile(int index, const std::string& folder, int id) {
    const Node& node = nodes_[index];
    Strings flags = link_flags(index);
    flags.insert(flags.end(), {"-shared", "-w", "-ldl"});
    // A library that defines the C++ static can no longer be unloaded.
    bool is_cpp = chance(15);
    if (is_cpp)
      flags.push_back(parts_.counter_object);
    if (node.has_soname)
      flags.push_back("-Wl,-soname," + node.name);
    if (node.has_soname && id == index && !folder.starts_with("side") && chance(20))
      flags.emplace_back("-Wl,--default-symver");
    if (chance(10))
      flags.emplace_back("-Wl,-Bsymbolic");
    if (chance(20))
      flags.emplace_back("-Wl,-z,now");
    sandbox_.compile(
        cat(folder, '/', node.name),
        cat(is_cpp ? "" : "static int count_once_more(void) { static int n; return ++n; }",
            source_of(index, id)),
        flags);
  }

  std::string program() {
    const Node& node = nodes_[0];
    if (node.needs.empty() && node.defines.empty() && node.run_path.empty())
      return parts_.job_program;
    Strings flags = link_flags(0);
    flags.insert(flags.end(),
                 {parts_.job_object, "-rdynamic", "-Wl,--unresolved-symbols=ignore-all"});
    return sandbox_.program("bin/job", definitions(node, 0), flags);
  }

  Strings steps() {
    Strings steps{program()};
    auto add = [&steps](const Strings& step) {
      steps.insert(steps.end(), step.begin(), step.end());
    };
    for (int need : nodes_[0].needs)
      add({"call", "0", cat("report", need)});
    std::vector<std::pair<int, int>> open; // Each handle's number, and its library.
    for (int handle = 1, last = 1 + below(4); handle <= last; ++handle) {
      int index = chance(60) ? 1 : 1 + below(count() - 1);
      const Node& node = nodes_[index];
      int mode = (chance(50) ? RTLD_LAZY : RTLD_NOW) | (chance(30) ? RTLD_GLOBAL : 0) |
                 (chance(20) ? RTLD_DEEPBIND : 0) | (chance(8) ? RTLD_NODELETE : 0);
      bool by_name = node.folder == "off" || (node.folder == "path" && chance(50));
      add({"open", cat(mode), by_name ? node.name : sandbox_ / cat(node.folder, '/', node.name)});
      open.emplace_back(handle, index);
      for (auto [number, library] : open)
        if (chance(70))
          add({"call", cat(number), cat("report", library)});
      add({"call", cat(handle), cat("shared", below(shared_names))});
      add({"call", "0", cat("shared", below(shared_names)), "list"});
      while (!open.empty() && chance(45)) {
        auto closed = open.begin() + below(static_cast<int>(open.size()));
        add({"close", cat(closed->first), "list"});
        open.erase(closed);
      }
    }
    for (auto [number, library] : open)
      add({"call", cat(number), cat("report", library)});
    return steps;
  }

  const Sandbox& sandbox_;
  const GraphParts& parts_;
  std::mt19937 random_;
  std::vector<Node> nodes_;
  // Before glibc 2.35, the order within a cycle depends even on how many libraries there are.
  bool is_old_order_ = false;
  bool has_cycle_ = false;
};

} // namespace

GraphParts::GraphParts(const Sandbox& sandbox)
    : job_object(sandbox.compile("job.o", source("tests/oracle/fixtures/job.c"), {"-c"})),
      job_program(sandbox.program("job", "", {job_object})),
      counter_object(sandbox.compile("counter.o", sandbox.write("counter.cc", counter), {"-c"})),
      plugin(sandbox.library("libplugin.so", "")) {}

Job build_graph(const Sandbox& sandbox, const GraphParts& parts, unsigned seed) {
  return Builder(sandbox, parts, seed).build();
}

} // namespace cudashim::test
