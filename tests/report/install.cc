// The Jupyter kernel, the manual page and shell completion.
#include "shim/shared/variables.h"
#include "tests/support/checks.h"

namespace cudashim::test {
namespace {

// The indented words that open the lines of a help text: commands and options.
Strings listed_in_help(const Sandbox& box, const Strings& words) {
  Strings names;
  for (const std::string& line : split(box.cudashim(words).out, '\n'))
    if (line.size() > 3 && line.starts_with("  ") && line[2] != ' ' && !line.starts_with("  -h"))
      names.push_back(line.substr(2, line.find_first_of(" .", 2) - 2));
  return names;
}

std::string bash_offers(const Sandbox& box, Strings words) {
  words.insert(words.begin(), {find_program("bash"), "-c",
                               R"sh(eval "$("$0" completion bash)"; COMP_WORDS=(cudashim "$@")
                                    COMP_CWORD=$#; _cudashim; echo "${COMPREPLY[*]}")sh",
                               built("bin/cudashim")});
  Run run = box.run(words);
  return std::string(trim(run.out + run.err));
}

} // namespace

TEST_CASE("the manual page and completions have every command and option") {
  Sandbox box;
  std::string page = box.cudashim({"manual"}).out;
  std::erase(page, '\\');
  std::string zsh = box.cudashim({"completion", "zsh"}).out;
  std::string bash = box.cudashim({"completion", "bash"}).out;
  Strings names = listed_in_help(box, {"--help"});
  std::erase(names, "--version");
  REQUIRE(has(names, "report"));
  for (const std::string& name : names) {
    CHECK_CONTAINS(page, ".SS \"cudashim " + name);
    CHECK_CONTAINS(box.cudashim({name, "--help"}).out, "Example: ");
    CHECK(box.cudashim({"help", name}).out == box.cudashim({name, "--help"}).out);
    for (const std::string& option : listed_in_help(box, {name, "--help"}))
      for (const std::string& text : {page, zsh, bash})
        if (option.starts_with("--"))
          CHECK_CONTAINS(text, option);
  }
}

TEST_CASE("the manual page has every variable") {
  Sandbox box;
  std::string page = box.cudashim({"manual"}).out;
  for (const char* name : variable_names)
    CHECK_CONTAINS(page, cat(variable_prefix, name, "\\fR"));
}

TEST_CASE("the manual page formats without a warning") {
  std::string groff = find_program("groff");
  SKIP_UNLESS(!groff.empty(), "groff is not installed");
  Sandbox box;
  Run run =
      box.run({groff, "-man", "-ww", "-Tascii", "-P-cbou", built("share/man/man1/cudashim.1")});
  CHECK(run.err.empty());
  CHECK_CONTAINS(run.out, "cudashim run [OPTIONS] -- CMD...");
}

TEST_CASE("bash completes commands, options and values") {
  SKIP_UNLESS(!find_program("bash").empty(), "bash is not installed");
  Sandbox box;
  CHECK(bash_offers(box, {"rep"}) == "report");
  CHECK(bash_offers(box, {"report", "--ma"}) == "--markdown");
  CHECK(bash_offers(box, {"run", "--rules", "x", "--log", "t"}) == "trace");
  CHECK(bash_offers(box, {"run", "--", "python", "--lo"}).empty());
  CHECK_CONTAINS(bash_offers(box, {"run", "--log", "off", "--", "mkdi"}), "mkdir");
  CHECK(box.cudashim({"completion", "fish"}).status == 2);
}

TEST_CASE("zsh completes commands, options and values") {
  std::string zsh = find_program("zsh");
  SKIP_UNLESS(!zsh.empty(), "zsh is not installed");
  Sandbox box;
  Run run = box.run({zsh, "-f", "-c", R"sh(
    zmodload zsh/zpty
    zpty shell "$0" -f -i
    zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
    zpty -w shell 'cudashim() { echo "got $*." }'
    zpty -w shell $'cudashim rep\t--ma\t'
    zpty -w shell $'cudashim run --log t\t-- mkdi\t'
    zpty -w shell 'echo the$((1))end'
    zpty -r shell all '*the1end*'
    print -r -- "$all")sh",
                     zsh, built("share/zsh/site-functions")});
  CHECK_CONTAINS(run.out, "got report --markdown.");
  CHECK_CONTAINS(run.out, "got run --log trace -- mkdir");
}

TEST_CASE("kernel writes a specification that works from any folder") {
  Sandbox box;
  std::string python = box.write("env/bin/python3", "#!/bin/sh\n", 0755);
  box.write("my rules", "auto");
  Run run = box.cudashim({"kernel", "--rules", "my rules"}, {{"PATH", "env/bin"}});
  REQUIRE(run.status == 0);
  std::string path = box / "home/.local/share/jupyter/kernels/cudashim/kernel.json";
  CHECK(split(parse_document(read_file(path, 4096).value_or(""))["argv"], '\n') ==
        Strings{built("bin/cudashim"), "run", "--rules", box / "my rules", "--", "env",
                "CUDASHIM_SESSION=", python, "-m", "ipykernel_launcher", "-f",
                "{connection_file}"});
  CHECK(box.cudashim({"kernel", "--python", python}).status == 0);
}

TEST_CASE("kernel offers JupyterLab's debugger if debugpy is there") {
  Sandbox box;
  auto debugger = [&box](const std::string& script) {
    std::string python = box.write("python", "#!/bin/sh\n" + script, 0755);
    REQUIRE(box.cudashim({"kernel", "--python", python, "--prefix", "env"}).status == 0);
    std::string spec = text_in(box / "env/share/jupyter/kernels/cudashim/kernel.json", 4096);
    return parse_document(spec)["metadata.debugger"];
  };
  CHECK(debugger("exit 0") == "true");
  CHECK(debugger("case $2 in *debugpy*) exit 1; esac") == "false");
}

TEST_CASE("kernel refuses what would not start, and overwrites no other kernel") {
  Sandbox box;
  std::string python = box.write("python", "#!/bin/sh\n", 0755);
  auto refusal = [&](Strings words) {
    words.insert(words.begin(), "kernel");
    Run run = box.cudashim(words);
    CHECK(run.status == 2);
    return run.err;
  };
  CHECK_GOLDEN("kernel: no ipykernel", refusal({"--python", "/bin/false"}));
  CHECK_CONTAINS(refusal({"--python", python, "--redirect", "atuo"}), "atuo");
  CHECK_GOLDEN("kernel: a bad name", refusal({"--python", python, "--name", "../x"}));
  std::string other = box.write("env/share/jupyter/kernels/python3/kernel.json", "{}");
  CHECK_GOLDEN("kernel: a name that is taken",
               refusal({"--python", python, "--prefix", "env", "--name", "python3"}));
  CHECK(read_file(other, 10) == "{}");
}

} // namespace cudashim::test
