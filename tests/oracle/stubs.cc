// A generated stub names its function whether the program uses it or not. Only a stub that nothing
// can reach may be left out of the judgement.
#include "base/arch.h"
#include "tests/oracle/oracle.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

constexpr bool reads_code = arch::elf_machine == EM_X86_64;
constexpr Expect where_code_is_read = reads_code ? Expect::repaired : Expect::unchanged;

// The second is gone in 12.
const Strings header{"cudaFree", "cudaBindTexture", "cudaGetLastError", "cudaDeviceReset"};

constexpr char loader_code[] = R"(#include <dlfcn.h>
  #include <stdlib.h>
  typedef int Function(void);
  __attribute__((noinline)) Function* look_up(const char* name) {
    void* library = dlopen("libcudart.so.11.0", RTLD_NOW);
    if (!library) exit(3);
    return (Function*)dlsym(library, name);
  }
)";

// As in TensorFlow 2.13.
std::string compiled_stubs(const std::string& visibility) {
  std::string code = "typedef int Function(void); Function* look_up(const char*);\n";
  for (const std::string& name : header)
    code += cat("__attribute__((visibility(\"", visibility, "\"))) int ", name,
                "(void) { return look_up(\"", name, "\")(); }\n");
  return code;
}

// Of the form that Implib.so generates. The names are a table of pointers, or of offsets.
std::string trampolines(bool has_offsets) {
  std::string text =
      ".text; resolve_it: mov 8(%rsp), %rdi; push %rax; call resolve; pop %rax; ret;";
  std::string strings = ".section .rodata.str1.1, \\\"aMS\\\", @progbits, 1;";
  std::string table = cat(has_offsets ? ".section .rodata" : ".data", "; .p2align 3; names:");
  std::string code =
      cat("Function* slots[", header.size(), "] __attribute__((visibility(\"hidden\")));");
  for (size_t index = 0; index < header.size(); ++index) {
    const std::string& name = header[index];
    std::string slot = cat("slots+", 8 * index, "(%rip);");
    text += cat(".globl ", name, "; .hidden ", name, "; .p2align 4;", name, ": cmpq $0, ", slot,
                "je 2f; 1: jmp *", slot, "2: pushq $", index,
                "; call resolve_it; add $8, %rsp; jmp 1b;");
    strings += cat(".Lname", index, ": .string \\\"", name, "\\\";");
    table += has_offsets ? cat(".long .Lname", index, "-names;") : cat(".quad .Lname", index, ';');
    code += cat("int ", name, "(void);");
  }
  return cat(code, "asm(\"", text, strings, table, ".text\");\nextern const ",
             has_offsets ? "int" : "char* const",
             " names[] __attribute__((visibility(\"hidden\")));",
             "static __attribute__((used)) void resolve(int index) { slots[index] = look_up(",
             has_offsets ? "(const char*)names + " : "", "names[index]); }\n");
}

struct Stubbed : World {
  Stubbed() {
    skip_if_installed("libcudart.so.11.0");
    library("real/libcudart.so.11.0", returning(7, header));
    library("new/libcudart.so.12", returning(7, {header[0], header[2], header[3]}));
  }

  std::string packaged(const std::string& name, const std::string& code, Strings flags = {}) const {
    append(flags, {"-ldl", "-Wl,-rpath," + *this / "site-packages/pkg"});
    return library("site-packages/pkg/" + name, code, flags);
  }

  // Opens each file in turn, and calls its `answer`.
  Run run_job(const Strings& files, Expect expect) const {
    Strings steps;
    for (const std::string& file : files)
      append(steps, {file, "+answer"});
    return check_sound(*this, {opening(steps), {*this / "real"}, {*this / "new"}}, expect);
  }
};

constexpr char calls_free[] = "int cudaFree(void); int answer(void) { return cudaFree(); }\n";

} // namespace

TEST_CASE_METHOD(Stubbed, "a stub that nothing reaches is no use of its function") {
  std::string kind = GENERATE("default", "hidden", "pointers", "offsets");
  CAPTURE(kind);
  bool is_compiled = kind == "default" || kind == "hidden";
  if (!is_compiled && !reads_code)
    return;
  std::string stubs = is_compiled ? compiled_stubs(kind) : trampolines(kind == "offsets");
  Run run =
      run_job({packaged("stubs.so", cat(loader_code, stubs, calls_free), {"-O2", "-fno-inline"})},
              where_code_is_read);
  if (reads_code)
    CHECK_FIELDS(run.one("redirect"), {{"verdict", "compatible"},
                                       {"details.function_count", "1"},
                                       {"details.unused_stubs", "3"}});
}

TEST_CASE_METHOD(Stubbed, "a stub counts, however its own file reaches it or its name") {
  std::string kind = GENERATE("default", "hidden", "offsets");
  std::string use = GENERATE(
      "int answer(void) { return cudaBindTexture() + 1; }",
      "int answer(void) { return cudaBindTexture(); }",
      "int answer(void) { Function* volatile it = cudaBindTexture; return it(); }",
      "Function* volatile it = cudaBindTexture; int answer(void) { return it(); }",
      "int answer(void) { return look_up(\"cudaBindTexture\")(); }",
      "const char* volatile it = \"cudaBindTexture\"; int answer(void) { return look_up(it)(); }",
      "const char it[2][32] = {\"a\", \"cudaBindTexture\"}; volatile int index = 1;"
      "int answer(void) { return look_up(it[index])(); }");
  if (kind == "offsets" && !reads_code)
    return;
  // The compiler may copy a hidden stub into its caller, unless it is told not to.
  for (const char* inlining : {"-finline", "-fno-inline"}) {
    CAPTURE(kind, use, inlining);
    std::string stubs = kind == "offsets" ? trampolines(true) : compiled_stubs(kind);
    run_job({packaged("stubs.so",
                      cat(loader_code, stubs, "int other(void) { return cudaFree(); }", use),
                      {"-O2", "-fno-builtin", inlining})},
            Expect::unchanged);
    if (kind != "hidden")
      break;
  }
}

TEST_CASE_METHOD(Stubbed, "a stub counts if another file of the package reaches it") {
  std::string stubs = packaged("stubs.so", cat(loader_code, compiled_stubs("default"), calls_free));
  std::string way = GENERATE("int NAME(void); int answer(void) { return NAME(); }",
                             "#include <dlfcn.h>\nint answer(void) {"
                             "return ((int (*)(void))dlsym(0, TEXT))(); }",
                             "int (*look_up(const char*))(void);"
                             "int answer(void) { return look_up(TEXT)(); }");
  CAPTURE(way);
  for (std::string name : {"cudaBindTexture", "cudaDeviceReset"}) {
    std::string later =
        packaged("ops/later.so", way, {stubs, "-DNAME=" + name, cat("-DTEXT=\"", name, '"')});
    run_job({stubs, later}, name == header[1] ? Expect::unchanged : where_code_is_read);
  }
}

TEST_CASE_METHOD(Stubbed,
                 "a helper that holds a stub's name is its own if nothing else reaches it") {
  auto with_helper = [&](const std::string& linkage, const std::string& more) {
    return packaged("stubs.so", cat(loader_code, linkage, R"( Function* find(void) {
        return look_up("cudaBindTexture");
      }
      int cudaBindTexture(void) { return find()(); }
      int cudaFree(void) { return look_up("cudaFree")(); })",
                                    more));
  };
  run_job({with_helper("static", calls_free)}, where_code_is_read);
  run_job({with_helper("static", "int answer(void) { return cudaFree() + find()(); }")},
          Expect::unchanged);
  std::string stubs = with_helper("__attribute__((visibility(\"protected\")))", calls_free);
  run_job(
      {stubs, packaged("later.so", "int (*find(void))(void); int answer(void) { return find()(); }",
                       {stubs})},
      Expect::unchanged);
}

TEST_CASE_METHOD(Stubbed, "a stub counts if it is exported under another name too") {
  std::string stubs =
      packaged("stubs.so", cat(loader_code, compiled_stubs("default"), calls_free,
                               "int bind_it(void) __attribute__((alias(\"cudaBindTexture\")));"));
  run_job({stubs, packaged("later.so", "int bind_it(void); int answer(void) { return bind_it(); }",
                           {stubs})},
          Expect::unchanged);
}

TEST_CASE_METHOD(Stubbed, "stubs are found in a file that leaves the opening to another") {
  std::string loader = packaged("loader.so", loader_code);
  for (const std::string& name : {header[0], header[1]})
    run_job({packaged("stubs.so",
                      cat(compiled_stubs("hidden"), "int answer(void) { return ", name, "(); }"),
                      {loader})},
            name == header[1] ? Expect::unchanged : where_code_is_read);
}

TEST_CASE_METHOD(Stubbed, "every stub counts where the file does not show which are used") {
  std::string code = cat(loader_code, compiled_stubs("hidden"), calls_free);
  run_job({packaged("stubs.so", code, {"-s"})}, Expect::unchanged);
  // Nothing in sight calls any of these, so the callers are elsewhere.
  std::string only_stubs = packaged("stubs.so", loader_code + compiled_stubs("default"));
  std::string caller = program("bin/caller", R"(#include <dlfcn.h>
    int main(int argc, char** argv) {
      return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), argv[2]))() - 7;
    })");
  check_sound(*this, {{caller, only_stubs, header[1]}, {*this / "real"}, {*this / "new"}},
              Expect::unchanged);
}

TEST_CASE("a call through a stub keeps its form, though the program can tell the release") {
  World world;
  skip_if_installed("libcudart.so.11.0");
  const Strings functions{"cudaRuntimeGetVersion", "cudaGraphInstantiate", "cudaFree",
                          "cudaGetLastError"};
  world.install("new/libcudart.so.12",
                returning(0, functions) + returning(0, {"cudaGraphInstantiateWithFlags"}));
  std::string code = loader_code;
  for (const std::string& name : functions)
    code += cat("int ", name, "(void) { return look_up(\"", name, "\")(); }\n");
  code += "int answer(void) { return cudaRuntimeGetVersion(); }"
          "int later(void) { return cudaGraphInstantiate(); }";
  Strings steps{world.library("site-packages/pkg/stubs.so", code, {"-ldl", "-O2", "-fno-inline"}),
                "+answer"};
  CHECK(world.open(steps, rule("auto")).all("redirect").size() == (reads_code ? 1 : 0));
  // Another file may look the function up by itself, and call it in either way.
  world.late_consumer("site-packages/pkg/other.so", "libcudart.so.11.0", {"cudaGraphInstantiate"});
  CHECK(world.open(steps, rule("auto")).one("redirect-refused")["details.unclear_calls"] ==
        "cudaGraphInstantiate");
}
