#include "loader/system.h"
#include "tests/commands/real_loader.h"
#include "tests/support/checks.h"

#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

constexpr char empty_main[] = "int main(void) { return 0; }";

std::string rpath(const std::string& folders) {
  return "-Wl,--disable-new-dtags,-rpath," + folders;
}
std::string runpath(const std::string& folders) {
  return "-Wl,--enable-new-dtags,-rpath," + folders;
}

Record why(const Sandbox& box, Strings arguments, const Environment& extra = {}) {
  arguments.insert(arguments.begin(), {"why", "--json"});
  return parse_document(box.cudashim(arguments, extra).out);
}

// A program that needs lib/libmid.so, which needs libleaf.so. That lies nowhere until it is put.
struct Chain : Sandbox {
  std::string leaf = library("build/libleaf.so", "int leaf;");

  std::string app(Strings flags, Strings mid_flags = {}) const {
    mid_flags.push_back(leaf);
    flags.push_back(library("lib/libmid.so", "int mid;", mid_flags));
    return program("bin/app", empty_main, flags);
  }
  void put(const Strings& folders) const {
    for (const std::string& folder : folders)
      copy(leaf, folder + "/libleaf.so");
  }
  // The folder that both the loader and `why` take it from, or "missing".
  std::string agreed(const std::string& file, const Environment& extra = {}) const {
    Resolved resolved = resolved_by_why(*this, {file}, extra);
    CHECK(resolved == resolved_by_loader(*this, real_path(file), extra).value_or(Resolved{}));
    for (const std::string& path : resolved)
      if (path.ends_with("/libleaf.so"))
        return real_path(dir_name(path)).substr(root.size());
    return resolved.contains("missing libleaf.so") ? "missing" : "not needed";
  }
};

} // namespace

TEST_CASE("why agrees with the loader on a sample of the system's libraries and programs") {
  Sandbox box;
  Strings folders = loader::read_system(arch::interpreter).default_folders;
  for (const std::string& folder : {real_path(folders.at(0)), real_path("/usr/bin")}) {
    Strings files = expand_pattern(folder, "*");
    CHECK(compare_with_loader(box, files, files.size() / 100 + 1).files >= 10);
  }
}

TEST_CASE("an RPATH is passed down, and comes before LD_LIBRARY_PATH") {
  Chain box;
  box.put({"a", "b", "c"});
  Environment path{{"LD_LIBRARY_PATH", box / "c"}};
  std::string own = rpath("$ORIGIN/../lib:$ORIGIN/../a");
  CHECK(box.agreed(box.app({own}), path) == "/a");
  CHECK(box.agreed(box.app({own}, {rpath("${ORIGIN}/../b")}), path) == "/b");
  CHECK(box.agreed(box.app({own}, {rpath("/nowhere")}), path) == "/a");
  CHECK(box.agreed(box.app({own}, {runpath("/nowhere")})) == "missing");
}

TEST_CASE("a RUNPATH is not passed down, and comes after LD_LIBRARY_PATH") {
  Chain box;
  box.put({"a", "b", "c"});
  std::string own = runpath("$ORIGIN/../lib:$ORIGIN/../a");
  std::string app = box.app({own});
  CHECK(box.agreed(app) == "missing");
  CHECK_GOLDEN("not searched: a RUNPATH further up", why(box, {app})["searches.0.not_searched"]);
  app = box.app({own}, {runpath("$ORIGIN/../b//")});
  CHECK(box.agreed(app) == "/b");
  CHECK(box.agreed(box.link(app, "elsewhere/deep/app")) == "/b");
  CHECK(box.agreed(app, {{"LD_LIBRARY_PATH", "/nowhere;c/"}}) == "/c");
  CHECK(box.agreed(app, {{"LD_LIBRARY_PATH", "$ORIGIN/../a"}}) == "/a");
  box.put({"."});
  CHECK(box.agreed(app, {{"LD_LIBRARY_PATH", "/nowhere:"}}).empty());
}

TEST_CASE("$LIB and $PLATFORM have the loader's values") {
  Chain box;
  box.put({"t/lib", "t/lib64", "t/lib/x86_64-linux-gnu", "t/lib/aarch64-linux-gnu", "p/x86_64",
           "p/haswell", "p/aarch64", "$LIBRARY"});
  auto with = [&box](const std::string& folder) {
    return box.agreed(box.app({rpath("$ORIGIN/../lib")}, {runpath("$ORIGIN/../" + folder)}));
  };
  CHECK(with("t/$LIB").starts_with("/t/lib"));
  CHECK(with("p/${PLATFORM}").starts_with("/p/"));
  CHECK(with("$LIBRARY") == "/$LIBRARY");
}

TEST_CASE("the processor's subfolders are tried in the loader's order") {
  Chain box;
  Strings folders{"a", "a/glibc-hwcaps/x86-64-v2", "a/glibc-hwcaps/x86-64-v3",
                  "a/glibc-hwcaps/x86-64-v4", "a/glibc-hwcaps/other"};
  for (const char* thread : {"a", "a/tls"})
    for (const char* below : {"", "/x86_64", "/x86_64/x86_64", "/haswell", "/haswell/x86_64",
                              "/avx512_1", "/haswell/avx512_1/x86_64"})
      folders.push_back(cat(thread, below));
  box.put(folders);
  std::string app = box.app({rpath("$ORIGIN/../lib:$ORIGIN/../a")});
  std::string last;
  for (std::string folder; (folder = box.agreed(app)) != "missing"; last = folder)
    REQUIRE(unlink(cat(box.root, folder, "/libleaf.so").c_str()) == 0);
  CHECK(last == "/a");
}

TEST_CASE("NODEFLIB bars the default folders, through the cache too") {
  Sandbox box;
  std::string library = box.library("liba.so", "int a;", {"-lm", "-Wl,-z,nodefaultlib"});
  Resolved resolved = resolved_by_why(box, {library});
  CHECK(resolved.contains("missing libm.so.6"));
  Resolved expected = resolved_by_loader(box, library).value_or(Resolved{});
  expected.erase(arch::interpreter); // glibc 2.41 lists it even where nothing needs it.
  CHECK(resolved == expected);
  CHECK_GOLDEN("not searched: NODEFLIB", why(box, {library})["searches.0.not_searched"]);
}

TEST_CASE("the search passes over what the loader passes over") {
  Chain box;
  box.put({"good"});
  std::string foreign = read_file(box.leaf, 1 << 20).value_or("");
  foreign.at(18) = EM_S390;
  box.write("foreign/libleaf.so", foreign);
  foreign.at(EI_CLASS) = ELFCLASS32;
  box.write("narrow/libleaf.so", foreign);
  box.link("gone", "dangling/libleaf.so");
  box.link("libleaf.so", "loop/libleaf.so");
  std::string app = box.app({rpath("$ORIGIN/../lib")});
  CHECK(box.agreed(app, {{"LD_LIBRARY_PATH", "foreign:narrow:dangling:good"}}) == "/good");
  CHECK(box.agreed(app, {{"LD_LIBRARY_PATH", "loop:good"}}) == "missing");

  box.write("empty/libleaf.so", "");
  Environment path{{"LD_LIBRARY_PATH", "narrow:empty:good"}};
  CHECK(box.run({app}, path).status == 127);
  Record json = parse_document(box.cudashim({"why", "--json", app}, path).out);
  CHECK(json["findings.0.cause"] == "damaged-file");
  Strings results;
  for (int at = 0; !json[cat("searches.0.places.", at)].empty(); ++at)
    if (std::string place = cat("searches.0.places.", at, '.');
        json[place + "source"] == "LD_LIBRARY_PATH")
      results.push_back(cat(base_name(json[place + "place"]), ": ", json[place + "result"]));
  CHECK_GOLDEN("files that the search passes over or stops at", join(results, "\n"));
  CHECK_LACKS(json["searches.0.places"], "good");
}

TEST_CASE("a name is searched for once, by the first that needs it") {
  Chain box;
  box.put({"a", "b"});
  std::string other = box.library("lib/libother.so", "int other;", {box.leaf, runpath(box / "b")});
  std::string own = runpath("$ORIGIN/../lib");
  CHECK(box.agreed(box.app({own, other}, {runpath(box / "a")})) == "/b");
  // The load fails at libblind, though libmid would find it.
  std::string blind = box.library("lib/libblind.so", "int blind;", {box.leaf});
  std::string app = box.app({own, blind}, {runpath(box / "a")});
  CHECK(box.agreed(app) == "/a");
  CHECK(box.cudashim({"why", app}).status == 1);
}

TEST_CASE("a needed name with $ORIGIN means another file for each library") {
  Sandbox box;
  Strings flags{runpath(cat(box / "a", ':', box / "b"))};
  for (const char* folder : {"a", "b"}) {
    std::string part = box.compile(cat(folder, "/part.so"), "int part;",
                                   {"-shared", "-Wl,-soname,$ORIGIN/part.so"});
    flags.push_back(box.library(cat(folder, "/lib", folder, ".so"), "int whole;", {part}));
  }
  std::string top = box.library("libtop.so", "int top;", flags);
  Resolved resolved = resolved_by_why(box, {top});
  CHECK(resolved.contains(box / "b/part.so"));
  CHECK(resolved == resolved_by_loader(box, top).value_or(Resolved{}));
}

TEST_CASE("why draws the tree, the search, the cause and the fix") {
  Sandbox box;
  std::string cublas = box.library("wheel/libcublas.so.99", "int cublasInit;");
  // These flags keep this machine's C library and default folders out of the text.
  std::string framework = box.library(
      "libfw.so", "int fw;", {cublas, runpath("/no/cuda"), "-nostdlib", "-Wl,-z,nodefaultlib"});
  box.library("ext.so", "int ext;", {framework, runpath("$ORIGIN"), "-nostdlib"});
  Environment search{{"CUDASHIM_SEARCH", box / "wheel"}, {"CUDASHIM_REDIRECT", "auto"}};
  Run run = box.cudashim({"why", "ext.so"}, search);
  CHECK(run.status == 1);
  CHECK(run.err.empty());
  CHECK_GOLDEN("screen: why", run.out);
  CHECK(list_folder(box / "cache").empty());

  Record json = parse_document(box.cudashim({"why", "--json", "ext.so"}, search).out);
  CHECK(json["schema"] == "1");
  CHECK(json["libraries.2.needed_by"] == framework);
  CHECK(json["libraries.2.depth"] == "2");
  CHECK(json["findings.0.cause"] == "not-on-path");
  CHECK(box.cudashim({"why", "ext.so"}, {{"LD_LIBRARY_PATH", box / "wheel"}}).status == 0);
}

TEST_CASE("a library is taken as opened by the Python that it is installed for") {
  Chain box;
  box.put({"env/lib"});
  std::string python =
      box.program("env/bin/python3.9",
                  "#include <dlfcn.h>\nint main(int c, char** v) { return !dlopen(v[1], 2); }",
                  {rpath("$ORIGIN/../lib")});
  std::string module = box.library("env/lib/python3.9/site-packages/m.so", "int m;", {box.leaf});
  CHECK(box.run({python, module}).status == 0);
  CHECK(resolved_by_why(box, {module}).contains(box / "env/bin/../lib/libleaf.so"));
  CHECK(resolved_by_why(box, {"--alone", module}).contains("missing libleaf.so"));
  CHECK(box.cudashim({"why", "libleaf.so"}).status == 1);
  CHECK_FIELDS(why(box, {"libleaf.so", "--python", python}),
               {{"libraries.0.path", box / "env/bin/../lib/libleaf.so"},
                {"libraries.0.found_by", "RPATH of python3.9"}});
}

TEST_CASE("why finds a library that is there and lacks a version or a function") {
  Sandbox box;
  std::string name = "libnvJitLink.so.99";
  std::string good = box.library("good/" + name, "void nvJitLinkNew(void) {}");
  box.library("old/" + name, "void nvJitLinkOld(void) {}");
  box.compile("other/" + name, "void nvJitLinkNew(void) {}",
              {"-shared", "-Wl,-soname," + name,
               "-Wl,--version-script," + box.write("map", "OTHER { global: *; };")});
  std::string app =
      box.program("app", "void nvJitLinkNew(void); int main(void) { nvJitLinkNew(); return 0; }",
                  {good, runpath(box / "good")});
  for (const char* folder : {"good", "old", "other"}) {
    Environment path{{"LD_LIBRARY_PATH", box / folder}};
    bool works = box.run({app}, path).status == 0;
    Run run = box.cudashim({"why", "--json", app}, path);
    CHECK(works == (box / folder == dir_name(good)));
    CHECK(run.status == (works ? 0 : 1));
    CHECK_PRESENCE(parse_document(run.out)["findings"], name, !works);
  }
}

TEST_CASE("why names a shadowing copy and a mixed family, as the log does") {
  Sandbox box;
  std::string good = box.library("wheel/libnvJitLink.so.99", "void nvJitLinkNew(void) {}");
  box.library("old/libnvJitLink.so.99", "void nvJitLinkOld(void) {}");
  std::string user =
      box.library("wheel/libuser.so", "void nvJitLinkNew(void); void* f = nvJitLinkNew;",
                  {good, runpath("$ORIGIN")});
  std::string blas =
      box.library("wheel/libcublas.so.99", "int blas;",
                  {box.library("wheel/libcublasLt.so.99", "int lt;"), runpath("$ORIGIN")});
  box.library("old/libcublasLt.so.99", "int lt;");
  for (const auto& [subject, cause] : {std::pair{user, "shadowed"}, {blas, "mixed-install"}}) {
    Environment path{{"LD_LIBRARY_PATH", box / "old"}};
    Record json = parse_document(box.cudashim({"why", "--json", subject}, path).out);
    CHECK(json["findings.0.cause"] == cause);
    CHECK(json["findings.1"].empty());
    CHECK(box.run({"/bin/sh", "-c", json["findings.0.fixes.0.command"] + "\n\"$0\" why \"$1\"",
                   built("bin/cudashim"), subject},
                  path)
              .status == 0);
  }
}

TEST_CASE("why takes a program's bare name, and a script") {
  Sandbox box;
  CHECK(box.cudashim({"why", "sh"}).out.starts_with(real_path("/bin/sh") + '\n'));
  CHECK(box.cudashim({"why", box.write("job", "#!/bin/sh\n", 0755)}).out ==
        box.cudashim({"why", "sh"}).out);
  std::string ptxas = box.write("cuda/bin/ptxas", "", 0755);
  Run run = box.cudashim({"why", "ptxas"}, {{"CUDASHIM_SEARCH", box / "cuda"}, {"PATH", "/none"}});
  CHECK(run.status == 1);
  CHECK_CONTAINS(run.out, ptxas);
  CHECK_CONTAINS(run.out, cat("export PATH=", dir_name(ptxas), "\"${PATH:+:$PATH}\"\n"));
}

TEST_CASE("why refuses what it cannot follow, and keeps names as text") {
  Sandbox box;
  box.write("train.py", "print(1)\n");
  const Strings cases[] = {{"why"},
                           {"why", "no/such.so"},
                           {"why", "train.py"},
                           {"why", "/usr"},
                           {"why", "sh", "--python", "/usr/lib"}};
  for (const Strings& arguments : cases) {
    Run run = box.cudashim(arguments);
    CHECK(run.status == 2);
    CHECK(run.out.empty());
    CHECK_GOLDEN("refused: " + join(arguments, " "), run.err);
  }
  CHECK_GOLDEN("a file that is cut off",
               why(box, {box.write("libcut.so", "\177ELF\2")})["findings.0.why"]);
  std::string odd = box.compile("odd", "int odd;", {"-shared", "-Wl,-soname,lib\033[2J\xff.so"});
  std::string user = box.library("libuser.so", "int user;", {odd});
  Run run = box.cudashim({"why", user});
  CHECK_CONTAINS(run.out, "- lib\\x1b[2J\\xff.so ");
  CHECK_LACKS(run.out, "\033");
  CHECK(resolved_by_why(box, {user}).contains("missing lib\033[2J\\xff.so"));
}

TEST_CASE("why follows a loop of needs, and refuses a chain beyond its limit") {
  Sandbox box;
  std::string next = box.compile("next", "int next;", {"-shared", "-Wl,-soname,libNEXT.so"});
  std::string bytes =
      read_file(box.compile("link", "int link;", {"-shared", "-s", next, runpath("$ORIGIN")}),
                1 << 20)
          .value_or("");
  size_t at = bytes.find("NEXT");
  for (int index = 1000; index < 1300; ++index)
    box.write(cat("lib", index, ".so"), bytes.replace(at, 4, cat(index < 1299 ? index + 1 : 1290)));
  CHECK(resolved_by_why(box, {"lib1100.so"}) ==
        resolved_by_loader(box, box / "lib1100.so").value_or(Resolved{}));
  Run run = box.cudashim({"why", "lib1000.so"});
  CHECK(run.status == 2);
  CHECK_GOLDEN("refused: a chain that is too deep", run.err);
}
