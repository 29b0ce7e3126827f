// Memory and time of `cudashim report` on the log of a simulated job: 4,096 ranks on 512 hosts.
#include "base/files.h"
#include "base/process.h"

#include <cstdio>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace cudashim;

namespace {

constexpr long ranks = 4096, odd_rank = 1234;
constexpr double memory_target_mib = 100, growth_target = 1.3;

// In a `scattered` log, every record has a process and a name of its own: nothing folds.
std::string record(long index, bool scattered) {
  long rank = index * 2731 % ranks, step = index / ranks;
  std::string head = cat(R"({"schema":1,"time":"2026-01-01T00:00:00.000Z","pid":)",
                         scattered ? index : 1000 + rank % 8, R"(,"ppid":999,"host":"node)",
                         rank / 8, R"(","rank":)", rank, R"(,"program":"/opt/env/bin/python3",)");
  long number = scattered ? index : step;
  if (step % 10 == 1)
    return cat(head, R"("level":"warn","event":"load-failed","name":"libplugin)", number,
               R"(.so.1","requester":"/opt/env/lib/libframework.so","chain":["/opt/env/lib/)"
               R"(libframework.so","/opt/env/bin/python3"],"cause":"not-installed","message":)"
               R"("a plugin was not found; cause: it is not installed; fix: install it"})",
               '\n');
  std::string name = step == 0 ? "libcublas.so.12" : cat("libmodule", number, ".so");
  std::string path = cat(step == 0 && rank == odd_rank ? "/usr/lib/" : "/opt/env/lib/", name);
  return cat(head, R"("level":"trace","event":"load","name":")", name,
             R"(","requester":"/opt/env/bin/python3","target":")", path,
             R"(","message":"python3 loads )", name, " from ", path, "\"}\n");
}

struct Cost {
  double seconds, mib;
};

Cost measure(const std::string& tool, const std::string& format, const std::string& log) {
  Strings arguments{tool, "report", log};
  if (format != "text")
    arguments.push_back("--" + format);
  pid_t child = fork();
  if (child == 0) {
    dup2(open((log + ".out").c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
    execv(tool.c_str(), c_array(arguments).data());
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  std::string start = read_file(log + ".out", 1 << 14).value_or("");
  if (!WIFEXITED(status) || WEXITSTATUS(status) != 1 ||
      !contains(start, format == "json" ? cat("\"odd_ranks\":\"", odd_rank, '"')
                                        : cat("rank ", odd_rank, " used a different libcublas")))
    return {0, 0};
  auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss / 1024.0};
}

} // namespace

int main(int argc, char** argv) {
  std::string folder = "/tmp/cudashim-bench-XXXXXX";
  if (argc != 2 || !mkdtemp(folder.data())) {
    fputs("usage: report-bench CUDASHIM, with room in /tmp\n", stderr);
    return 2;
  }
  bool met = true;
  puts("log        format    records   CPU s  us/record     MiB");
  for (bool scattered : {false, true}) {
    std::string log = cat(folder, scattered ? "/scattered" : "/job");
    Fd file(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    long written = 0;
    double first_rate = 0;
    for (long count : {250000, 500000, 1000000}) {
      for (; written < count; ++written)
        met = write_all(file.get(), record(written, scattered)) && met;
      for (const std::string& format :
           count < 1000000 ? Strings{"text"} : Strings{"text", "json", "markdown", "html"}) {
        Cost cost = measure(argv[1], format, log);
        double rate = cost.seconds / count * 1e6;
        first_rate = first_rate > 0 ? first_rate : rate;
        bool good =
            cost.mib > 0 && cost.mib < memory_target_mib && rate < growth_target * first_rate;
        printf("%-10s %-8s %8ld %7.2f %10.2f %7.1f%s\n", base_name(log).c_str(), format.c_str(),
               count, cost.seconds, rate, cost.mib,
               cost.mib == 0 ? "  WRONG REPORT"
               : good        ? ""
                             : "  OVER TARGET");
        met = met && good;
      }
    }
    unlink(log.c_str());
  }
  remove_tree(folder);
  return met ? 0 : 1;
}
