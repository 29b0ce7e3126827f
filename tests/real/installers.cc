// The commands for uv, Poetry, pixi and conda, run with those tools. The wheels are tiny ones from
// a local folder, and the conda packages are conda-forge's.
#include "tests/causes/python_site.h"
#include "tests/real/real.h"

namespace cudashim::test {
namespace {

// A project whose package `engine` misses cuBLAS, and whose `addon` is for an earlier `base`.
struct Project : PythonSite {
  Project() {
    time_limit = std::chrono::minutes(15);
    // The user's proxy and certificates are needed for conda-forge.
    for (const auto& [name, value] : current_environment())
      if (contains(lower(name), "proxy") || contains(name, "CERT") || contains(name, "CA_BUNDLE"))
        environment[name] = value;
    environment["PATH"] = cat(real("installers/bin"), ':', real("conda-tools/bin"), ':',
                              dir_name(find_program("micromamba")), ":/usr/bin:/bin");
    environment["MAMBA_ALWAYS_YES"] = "true";
    skip_if_installed("libcublas.so.11");
    std::string blas = part("nvidia/cublas/lib/libcublas.so.11", returning(11, {"cublasInit"}));
    publish("nvidia-cublas-cu11", "11.10");
    extension("engine", calling("cublasInit"), {blas, beside("nvidia/cublas/lib")});
    publish("engine", "1.0");
  }
  Record failure(const std::string& imports) const {
    return observed(importing(imports)).all("load-failed").at(0);
  }
  // Poetry takes no flat folder.
  std::string simple_index() const {
    shell("cd index; for file in *.whl; do name=$(echo ${file%%-*} | tr _ -); mkdir -p "
          "../simple/$name;"
          "cp $file ../simple/$name; echo \"<a href='$file'>$file</a>\" "
          ">>../simple/$name/index.html; done");
    return *this / "simple";
  }
};

const std::string project_table =
    "[project]\nname = 'job'\nversion = '1'\nrequires-python = '>=3.9'\n";

// It has addon 1 beside base 2.
void make_uv_project(Project& env) {
  for (int release : {1, 2}) {
    std::string function = cat("_ZN3c102f", release, "Ev");
    std::string base = env.extension("base", returning(release, {"answer", function}));
    env.publish("base", cat(release, ".0"));
    env.extension("addon", calling(function), {base, beside("base")});
    env.publish("addon", cat(release, ".0"), {cat("base==", release, ".0")});
  }
  env.write(
      "my job/pyproject.toml",
      cat(project_table,
          "dependencies = ['engine', 'addon', 'base']\n[tool.uv]\nno-index = true\nfind-links = ['",
          env / "index", "']\n"));
  env.shell("cd 'my job'; uv lock -P addon==1.0; uv sync; uv pip install --no-deps base==2.0");
  env.use(env / "my job/.venv");
}

TEST_CASE("fix --packages records its change in a uv project, and undoes both", "[installers]") {
  Project env;
  make_uv_project(env);
  std::string fix = built("bin/cudashim") + " fix --yes --python 'my job/.venv' ";
  std::string files = "cd 'my job'; cat pyproject.toml uv.lock; uv pip list -q",
              before = env.shell(files);
  env.shell(fix + "--packages");
  CHECK(env.shell("cd 'my job'; uv sync; uv run python -c 'import engine, base, addon'") ==
        "11\n2\n2\n");
  env.shell(fix + "--undo");
  CHECK(env.shell(files) == before);
}

TEST_CASE("uv add cures the job, and a sync keeps that", "[installers]") {
  Project env;
  make_uv_project(env);
  CHECK(env.cured(env.failure("base, addon"), "base, addon") == "2\n2\n");
  CHECK(env.cured(env.failure("engine"), "engine") == "11\n");
  CHECK(env.shell("cd 'my job'; uv sync; uv run python -c 'import engine, base, addon'") ==
        "11\n2\n2\n");
}

TEST_CASE("poetry add cures the job, and a sync keeps that", "[installers]") {
  Project env;
  // Poetry reads an index only through HTTP.
  env.shell(cat(
      "cd ", env.simple_index(),
      "; timeout 300 python3 -u -m http.server -b 127.0.0.1 0 >../served 2>&1 & echo $! >../server;"
      "until grep -q port ../served 2>/dev/null; do sleep 0.1; done"));
  std::string port(trim(env.shell("grep -o 'port [0-9]*' served | cut -c6-")));
  env.environment["NO_PROXY"] = env.environment["no_proxy"] = "127.0.0.1";
  env.environment["POETRY_VIRTUALENVS_IN_PROJECT"] = "true";
  env.environment["POETRY_KEYRING_ENABLED"] = "false";
  env.write("job/pyproject.toml",
            cat(project_table,
                "dependencies = ['engine']\n[tool.poetry]\npackage-mode = false\n"
                "[[tool.poetry.source]]\nname = 'local'\nurl = 'http://127.0.0.1:",
                port, "'\n"));
  env.shell("poetry install -C job");
  env.use(env / "job/.venv");
  CHECK(env.cured(env.failure("engine"), "engine") == "11\n");
  CHECK(
      env.shell(
          "poetry sync -C job >&2; job/.venv/bin/python -c 'import engine'; kill $(cat server)") ==
      "11\n");
}

TEST_CASE("fix --packages changes a conda package, and undoes that", "[installers]") {
  Project env;
  SKIP_UNLESS(!find_program("micromamba").empty(), "no micromamba");
  for (int release : {1, 2}) {
    std::string function = cat("net_", release);
    std::string net =
        env.library(cat("net-", release, "/lib/libnet.so"), returning(release, {function}));
    env.library(cat("vision-", release, "/lib/libvision.so"), calling(function),
                {net, runpath("$ORIGIN")});
  }
  env.write("channel.py", R"(import hashlib, json, os, tarfile
packages = {}
os.makedirs("channels/conda-forge/noarch")
for name, release in [(name, release) for name in ("net", "vision") for release in "12"]:
    folder, file = f"{name}-{release}", f"{name}-{release}.0-0.tar.bz2"
    index = dict(name=name, version=release + ".0", build="0", build_number=0, subdir="noarch",
                 depends=[f"net {release}.*"] * (name == "vision"))
    os.makedirs(folder + "/info")
    json.dump(index, open(folder + "/info/index.json", "w"))
    open(folder + "/info/files", "w").write(f"lib/lib{name}.so\n")
    with tarfile.open("channels/conda-forge/noarch/" + file, "w:bz2") as archive:
        for path in ("info/index.json", "info/files", f"lib/lib{name}.so"):
            archive.add(f"{folder}/{path}", path)
    data = open("channels/conda-forge/noarch/" + file, "rb").read()
    packages[file] = dict(index, size=len(data), sha256=hashlib.sha256(data).hexdigest())
json.dump({"packages": packages}, open("channels/conda-forge/noarch/repodata.json", "w"))
)");
  env.environment["MAMBA_CHANNEL_ALIAS"] = "file://" + env / "channels";
  env.shell(
      "python3 channel.py; micromamba create -p ./env -c conda-forge vision=1;"
      "micromamba remove -p ./env --force net; micromamba create -p ./newer -c conda-forge net=2;"
      "cp newer/lib/* env/lib; cp newer/conda-meta/net-* env/conda-meta");
  std::string fix = built("bin/cudashim") + " fix --yes --python ./env ",
              files = "find env -type f -exec cksum {} + | sort";
  std::string before = env.shell(files);
  env.environment.erase("CUDASHIM_SEARCH_DEFAULTS");
  CHECK(contains(env.shell(fix + "--packages"), "vision 1.0 -> 2.0"));
  CHECK(env.run(env.opening({env / "env/lib/libvision.so", "+answer"})).out == "2\n");
  env.shell(fix + "--undo");
  CHECK(env.shell(files) == before);
}

TEST_CASE("pixi and conda install the real runtime, beside the environment if it has another",
          "[installers]") {
  Project env;
  std::string tool = GENERATE("pixi", "conda", "conda with CUDA 13"),
              prefix = tool == "pixi" ? "job/.pixi/envs/default" : "env";
  CAPTURE(tool);
  SKIP_UNLESS(tool == "pixi" || !find_program("micromamba").empty(), "no micromamba");
  env.shell(tool == "pixi" ? "pixi init -c conda-forge job; pixi add --manifest-path job libzlib"
                           : cat("micromamba create -p ./env -c conda-forge ",
                                 tool == "conda" ? "libzlib" : "cuda-cudart cuda-version=13"));
  std::string before = env.shell(cat("ls ", prefix, "/conda-meta/*cudart* || true"));
  std::string job = env.program(prefix + "/bin/job", source("tests/fixtures/opener.c"));
  Strings steps{
      job,
      env.library(prefix + "/lib/libuser.so",
                  "int cudaRuntimeGetVersion(int*); int answer(void) { int v = 0; "
                  "cudaRuntimeGetVersion(&v); return v / 1000; }",
                  {env.absent("libcudart.so.12", {"cudaRuntimeGetVersion"}), runpath("$ORIGIN")}),
      "+answer"};
  Record record = env.observed(steps).one("load-failed");
  CHECK(env.shell(cat("{ ", record["fixes.0.command"], "; } >&2\n", join(steps, " "))) == "12\n");
  CHECK(env.shell(cat("ls ", prefix, "/conda-meta/*cudart* || true")).starts_with(before));
}

} // namespace
} // namespace cudashim::test
