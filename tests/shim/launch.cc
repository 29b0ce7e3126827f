// Every way to launch a program: seen when it fails, redirected on request, else left alone.
#include "tests/shim/fixtures.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Form {
  std::string function, way;
  bool searches() const {
    return function.ends_with('p') || has({"execvpe", "walk", "system", "popen"}, function);
  }
  bool uses_shell() const { return function == "system" || function == "popen"; }
};

struct Matrix : Sandbox {
  Matrix() {
    environment["PATH"] = cat(root, "/first:", root, "/second:", root, "/third");
    for (const std::string& function : split(trim(run({launcher}).out), ' ')) {
      forms.push_back({function, "fork"});
      if (contains(function, "exec") || function == "walk")
        forms.push_back({function, "vfork"});
    }
    REQUIRE(forms.size() >= 24);
  }

  // Launches third/NAME, by PATH where the function searches it.
  Strings command(const Form& form, const std::string& name, const char* option = "") const {
    return {launcher, form.function, form.way, form.searches() ? name : *this / ("third/" + name),
            option};
  }

  std::string launcher = program("launcher", fixture("launcher"));
  std::vector<Form> forms;
};

constexpr char tool[] = "#!/bin/sh\necho \"ran with $1\"\n";
const std::string python = "/usr/bin/python3";

// What `command` writes to a stderr of that kind, under the shim.
std::string stderr_of(const Sandbox& box, const Strings& command, const std::string& kind) {
  int ends[2] = {-1, -1};
  if (kind == "pipe") {
    REQUIRE(pipe(ends) == 0);
  } else if (kind == "socket") {
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  } else if (kind == "file") {
    ends[1] = open(box.write("stderr", "").c_str(), O_WRONLY);
    ends[0] = open((box / "stderr").c_str(), O_RDONLY);
  } else {
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE(unlockpt(ends[0]) == 0);
    ends[1] = open(ptsname(ends[0]), O_WRONLY | O_NOCTTY);
  }
  Fd reader(ends[0]), writer(ends[1]);
  Strings wrapped{"/bin/bash", "-c", cat("exec \"$@\" 2>&", ends[1]), "bash"};
  wrapped.insert(wrapped.end(), command.begin(), command.end());
  CHECK_CONTAINS(box.preloaded(wrapped).out, "captured 0");
  writer = Fd();
  std::string text;
  char block[4096];
  for (ssize_t got = 0; (got = read(reader.get(), block, sizeof block)) > 0;)
    text.append(block, got);
  return text;
}

} // namespace

TEST_CASE("a failed launch is one record, in every form", "[loader]") {
  Matrix box;
  box.write("third/locked", tool, 0644);
  for (const Form& form : box.forms) {
    for (const std::string name : {"absent", "locked"}) {
      if (form.function == "fexecve" && name == "absent")
        continue;
      INFO(form.function << " after " << form.way << " of " << name);
      Strings command = box.command(form, name, "twice");
      Run plain = box.run(command), run = box.observed(command);
      CHECK(run.out == plain.out);
      CHECK(run.err == plain.err);
      CHECK(run.records.size() == 1);
      Record record = run.one("launch-failed");
      CHECK(base_name(record["name"]) == name);
      CHECK(record["requester"] == box.launcher);
      CHECK(record["cause"] == (name == "absent" ? "not-installed" : "not-executable"));
    }
  }
}

TEST_CASE("a launch that works on a later PATH entry is no record, in every form", "[loader]") {
  Matrix box;
  box.write("second/tool", tool, 0644);
  box.write("third/tool", tool, 0755);
  for (const Form& form : box.forms) {
    INFO(form.function << " after " << form.way);
    Run run = box.observed(box.command(form, "tool"), {{"CUDASHIM_REDIRECT", "tool=/bin/false"}});
    CHECK(run.out == "ran with an argument\nerror 0, status 0\n");
    CHECK(run.log.empty());
    Records traced =
        box.observed(box.command(form, "tool"), {{"CUDASHIM_LOG", "trace"}}).all("launch");
    REQUIRE_FALSE(traced.empty());
    CHECK_CONTAINS(traced[0]["arguments"], "an argument");
    CHECK((form.uses_shell() || traced.size() == 1));
  }
}

TEST_CASE("a tool is redirected in every form", "[loader]") {
  Matrix box;
  std::string target = box.write("else where/tool", tool, 0755);
  for (const Form& form : box.forms) {
    INFO(form.function << " after " << form.way);
    if (form.function == "fexecve")
      box.write("third/tool", "", 0644);
    Run run =
        box.observed(box.command(form, "tool", "twice"), {{"CUDASHIM_REDIRECT", "tool=" + target}});
    CHECK(occurrences(run.out, "ran with an argument\nerror 0, status 0\n") == 2);
    CHECK(run.one("redirect")["target"] == target);
    unlink((box / "third/tool").c_str());
  }
}

TEST_CASE("CUDASHIM_FOLLOW keeps the shim in a cleared environment, in every form", "[loader]") {
  Matrix box;
  box.program("third/child",
              "#include <dlfcn.h>\nint main() { return !!dlopen(\"libgone.so\", 2); }");
  for (const Form& form : box.forms) {
    INFO(form.function << " after " << form.way);
    Strings command = box.command(form, "child", "clear");
    CHECK(box.observed(command, {{"CUDASHIM_FOLLOW", "1"}}).one("load-failed")["name"] ==
          "libgone.so");
    Run unfollowed = box.observed(command);
    CHECK((unfollowed.log + unfollowed.err).empty());
  }
}

TEST_CASE("the bare name reaches a child that has its own library path, in every form") {
  Matrix box;
  box.program("third/child",
              "#include <dlfcn.h>\nint main() { return !!dlopen(\"libgone.so\", 2); }");
  Environment bare{{"LD_PRELOAD", "libcudashim.so"}, {"LD_LIBRARY_PATH", built("lib/cudashim")}};
  for (const Form& form : box.forms) {
    INFO(form.function << " after " << form.way);
    Run run = box.run(box.command(form, "child", "own-path"), bare);
    CHECK(run.out == "error 0, status 0\n");
    CHECK_CONTAINS(run.err, "libgone.so");
    CHECK_LACKS(run.err, "ld.so:");
  }
}

TEST_CASE("the bare name is replaced only for a child that would not find it") {
  Sandbox box;
  std::string folder = built("lib/cudashim"), path = folder + "/libcudashim.so";
  std::string other = box.library("libother.so", "int other;");
  std::string given = cat("libcudashim.so ", other, ":libcudashim.so");
  auto childs = [&](const std::string& own_path, const std::string& change) {
    Run run = box.run({"/usr/bin/env", change, "/usr/bin/printenv", "LD_PRELOAD"},
                      {{"LD_PRELOAD", given}, {"LD_LIBRARY_PATH", own_path}});
    CHECK(run.err.empty());
    return std::string(trim(run.out));
  };
  CHECK(childs(folder, "A=1") == given);
  CHECK(childs(folder, "LD_LIBRARY_PATH=/none:" + folder) == given);
  CHECK(childs(folder, "LD_LIBRARY_PATH=" + built("lib")) == given);
  CHECK(childs(folder, "LD_LIBRARY_PATH=/none") == cat(path, ' ', other, ':', path));
  CHECK(childs("/none:" + folder + "//", "-uLD_LIBRARY_PATH") == cat(path, ' ', other, ':', path));
  Run named_again =
      box.run({"/usr/bin/env", "LD_PRELOAD=libcudashim.so", "/bin/true"}, {{"LD_PRELOAD", path}});
  CHECK(named_again.err.empty());
  box.link(folder, "near");
  CHECK_CONTAINS(childs("near", "-C/"), "/near/libcudashim.so " + other);
}

TEST_CASE("a program that changes its library path keeps the shim for its shells") {
  Sandbox box;
  std::string job = box.program("job", R"c(#include <errno.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      #include <wordexp.h>
      int main(int count, char** words) {
        static char* const constant[] = {"LD_PRELOAD=libcudashim.so", 0};
        errno = 77;
        switch (words[1][0]) {
          case 's': setenv("LD_LIBRARY_PATH", "/none", 1); break;
          case 'p': putenv("LD_LIBRARY_PATH=/none"); break;
          case 'u': unsetenv("LD_LIBRARY_PATH"); break;
          case 'o': setenv("LD_LIBRARY_PATH_2", "/none", 1); break;
          case 'c': environ = (char**)constant; return system("exit 3") >> 8;
        }
        int kept = errno == 77, refused = setenv(0, "", 1) + unsetenv("a=b");
        wordexp_t found;
        wordexp("$(echo $LD_PRELOAD)", &found, WRDE_SHOWERR);
        printf("%d %d %d %s", kept, refused, system(":"), found.we_wordv[0]);
      })c",
                                {"-w"});
  std::string folder = built("lib/cudashim");
  Environment bare{{"LD_PRELOAD", "libcudashim.so"}, {"LD_LIBRARY_PATH", folder}};
  for (const char* way : {"setenv", "putenv", "unsetenv"}) {
    Run run = box.run({job, way}, bare);
    CHECK(run.out + run.err == cat("1 -2 0 ", folder, "/libcudashim.so"));
  }
  CHECK(box.run({job, "other"}, bare).out == "1 -2 0 libcudashim.so");
  CHECK(box.run({job, "constant"}, bare).status == 3);
}

TEST_CASE("system does not read a list that another thread's setenv has freed") {
  Sandbox box;
  // It stands behind the shim. Its setenv leaves the old list full of garbage for a while, as
  // realloc does, and its system is quick.
  std::string libc = box.compile("libother.so", R"(#include <string.h>
      #include <unistd.h>
      extern char** environ;
      static char* lists[2][3] = {{"A=1", "PATH=/bin"}};
      int system(const char* command) { return 0; }
      int setenv(const char* name, const char* value, int replace) {
        int old = environ == lists[1];
        memset(lists[old], 1, sizeof lists[old]);
        usleep(100);
        memcpy(lists[!old], (char*[]){"A=1", "PATH=/bin", 0}, sizeof lists[old]);
        environ = lists[!old];
        return 0;
      })",
                                 {"-shared", "-fPIC"});
  std::string job = box.program("job", R"(#include <pthread.h>
      #include <stdlib.h>
      #include <unistd.h>
      void* change(void* unused) {
        for (int round = 0; round < 500; ++round, usleep(50))
          setenv("A", "1", 1);
        _exit(0);
      }
      int main(void) {
        pthread_t thread;
        for (pthread_create(&thread, 0, change, 0);;)
          system("ls");
      })",
                                {"-pthread", "-w"});
  CHECK(box.run({job}, {{"LD_PRELOAD", cat(shim_path(), ':', libc)}}).status == 0);
}

TEST_CASE("CUDASHIM_FOLLOW keeps other preloads in their order, and a child's own settings") {
  Sandbox box;
  std::string others = cat(box.library("libb.so", "int b;"), ' ', box.library("liba.so", "int a;"));
  Run run = box.preloaded(
      {"/usr/bin/env", "-i", "LD_PRELOAD=" + others, "CUDASHIM_LOG=off", "/usr/bin/env"},
      {{"CUDASHIM_FOLLOW", "1"}, {"CUDASHIM_LOG", "warn"}});
  CHECK_CONTAINS(run.out, cat("LD_PRELOAD=", others, ':', shim_path(), '\n'));
  CHECK_CONTAINS(run.out, "CUDASHIM_LOG=off\n");
  CHECK_LACKS(run.out, "CUDASHIM_LOG=warn");
  CHECK_LACKS(run.out, "HOME=");
}

TEST_CASE("CUDASHIM_FOLLOW gives way where it would spoil the launch") {
  Sandbox box;
  Environment follow{{"CUDASHIM_FOLLOW", "1"}, {"CUDASHIM_LOG", "off"}};
  std::string filler = box.program("filler", R"(
    #include <spawn.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/resource.h>
    #include <sys/wait.h>
    static char text[1 << 17];
    int main(void) {
      setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 19, 1 << 19}); // The lists get a quarter.
      int size = sizeof text - 1, child;
      memset(text, 'x', size);
      while (posix_spawn(&child, "/bin/true", 0, 0, (char*[]){"true", text, 0}, (char*[]){0}))
        text[--size] = 0;
      printf("%d %d", size, wait(0) > 0);
    })");
  CHECK(box.preloaded({filler}, follow).out == box.run({filler}).out);

  follow["LD_PRELOAD"] = box.copy(shim_path(), "libcudashim.so");
  Run unreachable = box.run({box.program("remover", R"(
    #include <unistd.h>
    int main(void) { return unlink("libcudashim.so") + execle("/bin/true", "true", NULL, NULL); })")},
                            follow);
  CHECK(unreachable.status == 0);
  CHECK(unreachable.err.empty());
}

TEST_CASE("a child's record passes its captured stderr, to any stderr of the user's", "[loader]") {
  Matrix box;
  std::vector<Strings> commands{box.command({"walk", "vfork"}, "absent", "capture"),
                                box.command({"execvp", "fork"}, "absent", "capture")};
  if (is_executable(python))
    commands.push_back({python, "-c", R"(import subprocess
try: subprocess.run(["absent"], capture_output=True)
except FileNotFoundError:
    print("captured", subprocess.run("absent", shell=True, capture_output=True).stderr.count(b"cudashim")))"});
  for (const Strings& command : commands) {
    for (const char* kind : {"terminal", "pipe", "file", "socket"}) {
      INFO(join(command, " ") << " with a " << kind);
      std::string text = stderr_of(box, command, kind);
      CHECK(occurrences(text, "cudashim[") == 1);
      CHECK_CONTAINS(text, "] absent ");
    }
  }
}

TEST_CASE("CPython's launches are seen and redirected") {
  SKIP_UNLESS(is_executable(python), "no " + python);
  Sandbox box;
  box.environment["PATH"] = "/absent:/usr/bin::/bin:/usr/bin/";
  std::string target = box.write("off/tool", tool, 0755);
  for (const char* call :
       {"s.run(A)", "s.run(A, close_fds=False)", "s.run(A, preexec_fn=os.getpid)",
        "s.run('tool x', shell=True)", "s.run(A, env={'PATH': '/a:/b'})", "s.run(A, env={})",
        "os.system('tool x')", "os.execvp('tool', A)",
        "os.waitpid(os.posix_spawnp('tool', A, os.environ), 0)"}) {
    INFO(call);
    Strings command{python, "-Sc", cat("import os, subprocess as s; A = ['tool', 'x']; ", call)};
    Run run = box.observed(command);
    CHECK(run.one("launch-failed")["name"] == "tool");
    CHECK(run.err == box.run(command).err);
    CHECK(box.observed(command, {{"CUDASHIM_REDIRECT", "tool=" + target}}).out == "ran with x\n");
  }
}

TEST_CASE("a shell's missing command is one record, and a healthy command is none") {
  Sandbox box;
  box.write("bin/tool", tool, 0755);
  for (const char* shell : {"/bin/sh", "/bin/bash"}) {
    for (const char* command : {"absent", "A=1 absent x 2>&1 >/dev/null", "exec absent",
                                "'absent' \"a;b\"", "./absent", " absent \n"}) {
      INFO(shell << " -c " << command);
      Run plain = box.run({shell, "-c", command});
      // The shell is started by a parent without the shim, by one with it, and by `cudashim run`.
      for (const Run& run : {box.observed({shell, "-c", command}),
                             box.observed({"/usr/bin/env", shell, "-c", command}),
                             box.cudashim({"run", "--", shell, "-c", command})}) {
        CHECK(base_name(run.one("launch-failed")["name"]) == "absent");
        CHECK(run.status == 127);
        CHECK(run.err == plain.err);
      }
    }
    for (const char* command :
         {"command -v absent", "exit 127", "cd /", "f() { :; }; f", "PATH=bin tool", "A=1",
          "absent() { :; }", "", "# absent", "! false", "X=true; $X", "cd bin && ./tool"}) {
      INFO(shell << " -c " << command);
      Run plain = box.run({shell, "-c", command}),
          run = box.observed({"/usr/bin/env", shell, "-c", command});
      CHECK(run.log.empty());
      CHECK(cat(run.status, run.out, run.err) == cat(plain.status, plain.out, plain.err));
    }
  }
}

TEST_CASE("a command that the shell would find by other means is left alone") {
  Sandbox box;
  box.write("bin/tool", tool, 0755);
  box.write("home/.profile", cat("PATH=", box / "bin", '\n'));
  std::string moving = box.program("moving", R"(
    #include <spawn.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int count, char** words) {
      posix_spawn_file_actions_t actions;
      posix_spawn_file_actions_init(&actions);
    #if __GLIBC_PREREQ(2, 29)
      posix_spawn_file_actions_addchdir_np(&actions, "bin");
    #else
      chdir("bin");
    #endif
      return posix_spawn(&count, words[1], &actions, 0, words + 1, environ) || wait(0) < 0;
    })");
  for (const Strings& command :
       {Strings{"/bin/bash", "-c", "exec -l /bin/bash -c 'tool x'"},
        Strings{"/usr/bin/env", "bash", "-c", "+e", "bin/tool x"},
        Strings{"/usr/bin/env", "bash", "-c", "PATH+=:bin tool x"},
        Strings{moving, "/bin/sh", "-c", "./tool x"},
        Strings{"/usr/bin/env", "PATH=/bin:.", moving, "/bin/sh", "-c", "tool x"}}) {
    INFO(join(command, " "));
    Run run = box.observed(command, {{"CUDASHIM_REDIRECT", "tool=/bin/false"}});
    CHECK(run.out.ends_with("ran with x\n"));
    CHECK_LACKS(run.log, "tool");
    CHECK_LACKS(run.log, "+e");
  }
  CHECK(box.observed({moving, "/bin/sh", "-c", "./absent"}).records.size() == 1);
}

TEST_CASE("the older posix_spawn still runs a script that has no #! line", "[loader]") {
  SKIP_UNLESS(on_x86, "glibc has no older posix_spawn on this processor");
  Matrix box;
  box.write("third/tool", "echo ran\n", 0755);
  for (const char* function : {"old_spawn", "posix_spawn", "execvp", "execv"}) {
    INFO(function);
    Strings command = box.command({function, "fork"}, "tool");
    Run run = box.observed(command);
    CHECK(run.out == box.run(command).out);
    CHECK(contains(run.out, "ran") == !has({"posix_spawn", "execv"}, function));
  }
}

TEST_CASE("an exec in a signal handler takes no heap and no lock of the loader's") {
  Matrix box;
  std::string strict = box.compile("libstrict.so", fixture("strict"), {"-shared"});
  box.launcher = box.program("launcher", fixture("launcher"), {strict});
  box.write("third/locked", "", 0644);
  for (const Form& form : box.forms) {
    if (form.way != "vfork")
      continue;
    INFO(form.function);
    Strings command = box.command({form.function, "handler"}, "locked", "clear");
    Environment all{{"CUDASHIM_LOG", "trace"}, {"CUDASHIM_FOLLOW", "1"}};
    Run run = box.observed(command, all);
    CHECK(run.status == EACCES);
    CHECK(run.all("launch-failed").size() == 1);
    all["CUDASHIM_REDIRECT"] = "locked=/bin/echo";
    CHECK(box.observed(command, all).out == "an argument\n");
  }
}
